"""The form that starts an agent: `form` has its keys and looks, and `launcher` does the work."""
