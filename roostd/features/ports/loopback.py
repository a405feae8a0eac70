"""The two ends of a forward: a listener on the user's loopback, and a server on the host's."""

import errno
import socket

import trio

from roost_protocol import RoostError
from roostd.system import loopback

CONNECT_SECONDS = 10


def listen(port: int) -> list[socket.socket]:
    try:
        return loopback.listen(port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RoostError("port-taken", f"port {port} is in use here") from None
        problem = f"cannot listen on port {port} here ({error.strerror})"
        raise RoostError("port-taken", problem) from None


async def connect(port: int) -> trio.SocketStream:
    problem = f"nothing listens on port {port} of 127.0.0.1 or ::1"
    for address in loopback.ADDRESSES.values():
        with trio.move_on_after(CONNECT_SECONDS):
            try:
                return await trio.open_tcp_stream(address, port)
            except OSError:
                continue
        problem = f"the server on port {port} accepts no connections"
    raise RoostError("not-found", problem)
