"""Listening on this machine's loopback, and nowhere else."""

import errno
import socket
import sys
from contextlib import ExitStack, suppress

# `localhost` may mean either, to a browser or to a server.
ADDRESSES = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
BACKLOG = 512
MAX_PICKS = 10
_NO_SUCH_FAMILY = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL, errno.EPROTONOSUPPORT)


def listen(port: int) -> list[socket.socket]:
    """Port 0 is any free one. The kernel picks that for 127.0.0.1, so ::1 may have it in use."""
    for _ in range(MAX_PICKS - 1 if port == 0 else 0):
        with suppress(OSError):
            return _listen_on_both(port)
    return _listen_on_both(port)


def _listen_on_both(port: int) -> list[socket.socket]:
    """On both addresses or on neither, or `localhost` could reach two different servers."""
    listeners = []
    with ExitStack() as undo:
        for family, address in ADDRESSES.items():
            try:
                if sys.platform != "linux":
                    # BSD would let us listen in front of a server that has every address.
                    _bound(family, "", port).close()
                listener = undo.enter_context(_bound(family, address, port))
                listener.listen(BACKLOG)
            except OSError as error:
                if family == socket.AF_INET6 and error.errno in _NO_SUCH_FAMILY:
                    continue
                raise
            listeners.append(listener)
            port = listener.getsockname()[1]
        undo.pop_all()
    return listeners


def _bound(family: int, address: str, port: int) -> socket.socket:
    with ExitStack() as undo:
        bound = undo.enter_context(socket.socket(family))
        # The last daemon's connections may still be in TIME_WAIT.
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((address, port))
        undo.pop_all()
    return bound
