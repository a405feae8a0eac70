"""Colours: the themes, and what the terminal can show. Nothing here loads urwid."""
