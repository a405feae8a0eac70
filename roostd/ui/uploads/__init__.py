"""Files dropped on a host's tab, and the clipboard's image: upload, then paste the path."""
