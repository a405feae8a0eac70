"""The `roost` and `roostctl` commands. They reach a running daemon only over the wire."""
