"""The companions as they run in the daemon. `desk.py` puts each hook before them."""
