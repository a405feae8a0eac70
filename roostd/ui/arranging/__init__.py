"""What the keys do to tasks: going between them, and splitting, closing and reopening tabs."""
