"""Copying, by the user and by programs, and the last copy."""
