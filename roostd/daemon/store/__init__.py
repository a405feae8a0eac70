"""state.db: the file, its formats, and when records reach it."""
