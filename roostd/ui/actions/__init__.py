"""What the user can do. Nothing here loads urwid, so that doctor and the manual can read it."""
