"""Which ssh-agent a login uses. A daemon outlives the user's logins, and so their agents."""

import os
import socket
from contextlib import suppress

from roost_protocol import paths


def is_listening(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        try:
            probe.connect(path)
        except OSError as error:
            return isinstance(error, BlockingIOError)  # Its queue is full.
    return True


def choose_agent(lent: str | None, lent_at: float) -> str | None:
    """The newer of the live ones. None leaves it to the daemon's own environment."""
    if lent and not is_listening(lent):
        lent = None
    link = paths.agent_link()
    with suppress(OSError):
        if (not lent or os.lstat(link).st_mtime > lent_at) and is_listening(link):
            # Not the link: two daemons that forward theirs to each other would make a circle.
            return os.path.realpath(link)
    return lent
