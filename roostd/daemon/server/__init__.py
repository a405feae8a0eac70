"""The socket, its connections, and the table of ops."""
