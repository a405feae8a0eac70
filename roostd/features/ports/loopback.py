"""Listening and connecting on this machine's loopback, and nowhere else."""

import errno
import socket
import sys
from contextlib import ExitStack

import trio

from roost_protocol import RoostError

# `localhost` may mean either, to a browser or to a server.
ADDRESSES = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}
CONNECT_SECONDS = 10
BACKLOG = 512
_NO_SUCH_FAMILY = (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL, errno.EPROTONOSUPPORT)


def listen(port: int) -> list[socket.socket]:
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
                if error.errno == errno.EADDRINUSE:
                    raise RoostError("port-taken", f"port {port} is in use here") from None
                problem = f"cannot listen on port {port} here ({error.strerror})"
                raise RoostError("port-taken", problem) from None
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


async def connect(port: int) -> trio.SocketStream:
    problem = f"nothing listens on port {port} of 127.0.0.1 or ::1"
    for address in ADDRESSES.values():
        with trio.move_on_after(CONNECT_SECONDS):
            try:
                return await trio.open_tcp_stream(address, port)
            except OSError:
                continue
        problem = f"the server on port {port} accepts no connections"
    raise RoostError("not-found", problem)
