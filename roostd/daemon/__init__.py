"""The daemon: its socket, ops, event bus, store and hook intake."""
