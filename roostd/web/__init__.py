"""`roost web`: the page for a phone. A client, which reaches the daemon only over the wire."""
