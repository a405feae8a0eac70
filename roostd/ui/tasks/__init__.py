"""Tasks: tabs that share the screen, and are shown, left and remembered together."""
