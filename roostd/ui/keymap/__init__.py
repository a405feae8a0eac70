"""Which key does what: the defaults, and config.conf over them. Nothing here loads urwid."""
