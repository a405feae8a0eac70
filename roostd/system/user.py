"""Who and where the user is."""

import os
import socket


def current_or_home() -> str:
    """A client may outlive the directory that it was started in."""
    try:
        return os.getcwd()
    except OSError:
        return os.path.expanduser("~")


def client_name() -> str:
    """What a host records as having asked for its hooks."""
    import getpass  # Slow, and rarely needed.

    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):
        return socket.gethostname()
