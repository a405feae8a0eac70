"""Each login has a new SSH agent socket. Tabs outlive logins, so they use a link to the latest."""

import os
import socket
from contextlib import suppress

from roost_protocol import paths


def publish(*, known_live: bool = False) -> bool:
    """Point the link at this process's agent, if that lives. Say whether it now leads there."""
    if not (given := os.environ.get("SSH_AUTH_SOCK")):
        return False
    link = paths.agent_link()
    with suppress(OSError):  # Tabs with no agent are better than a command that fails.
        # Resolved, since the user's own link may lead to ours, now or later.
        agent = os.path.realpath(given)
        if agent == os.path.realpath(link):
            return True
        is_ours = os.stat(os.path.dirname(link)).st_uid == os.getuid()
        if is_ours and (known_live or _listens(given)):
            staged = f"{link}.{os.urandom(4).hex()}"
            os.symlink(agent, staged)
            os.replace(staged, link)
            return True
    return False


def _listens(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(path) == 0
