"""Phrases that several commands and the UI print."""

import socket


def ago(seconds: float) -> str:
    """A duration in its largest unit, such as `5m`."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"


def client_name() -> str:
    """What a host records as having asked for its hooks."""
    import getpass  # Slow, and rarely needed.

    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):
        return socket.gethostname()
