"""The listening socket, and the limits that hold across all connections."""

import logging
import os
import socket
import struct
import sys
from functools import partial
from pathlib import Path

from roost_protocol import RoostError
from roostd.daemon.server.connection import Connection, Services, error_line
from roostd.system import limits
from roostd.system.loop import Debounce

log = logging.getLogger(__name__)

BACKLOG = 1024
ACCEPTS_PER_TURN = 32
AUDIT_SECONDS = 0.1


class Listener:
    def __init__(self, services: Services, path: Path) -> None:
        self._services, self._loop, self._path = services, services.reactor.loop, path
        self.connections: set[Connection] = set()
        self._audit = Debounce(self._loop, AUDIT_SECONDS, self._shed_buffers)
        self._listener = socket.socket(socket.AF_UNIX)
        # Given up for a moment when descriptors run out, to tell a client so.
        self._spare = os.open(os.devnull, os.O_RDONLY)

    def listen(self) -> None:
        path = self._path
        path.unlink(missing_ok=True)
        self._listener.bind(str(path))
        path.chmod(0o600)
        self._listener.listen(BACKLOG)
        self._listener.setblocking(False)
        self._loop.when_readable(self._listener.fileno(), self._accept)

    def stop_listening(self) -> None:
        self._path.unlink(missing_ok=True)
        self._loop.forget(self._listener.fileno())
        self._listener.close()

    def _accept(self) -> None:
        for _ in range(ACCEPTS_PER_TURN):
            try:
                peer, _ = self._listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError:
                self._refuse_for_lack_of_descriptors()
                return
            pid, uid = _credentials(peer)
            if uid != os.getuid():
                peer.close()
            elif len(self.connections) >= limits.MAX_CONNECTIONS:
                _refuse(peer, f"there are {limits.MAX_CONNECTIONS} connections: close some")
            else:
                connection = Connection(self._services, peer.detach(), pid, self._audit.request)
                connection.cleanups["listener"] = partial(self.connections.discard, connection)
                self.connections.add(connection)

    def _refuse_for_lack_of_descriptors(self) -> None:
        os.close(self._spare)
        try:
            _refuse(
                self._listener.accept()[0],
                "the daemon is out of file descriptors: close some clients or tabs",
            )
        except OSError as error:
            log.warning("cannot accept a connection: %s", error)
        finally:
            self._spare = os.open(os.devnull, os.O_RDONLY)

    def _shed_buffers(self) -> None:
        """Disconnect whoever holds the most, until the total is within its limit."""
        heaviest = sorted(self.connections, key=lambda connection: connection.buffered)
        total = sum(connection.buffered for connection in heaviest)
        while total > limits.MAX_BUFFERED_CLIENT_BYTES:
            connection = heaviest.pop()
            total -= connection.buffered
            connection.channel.close()
        # A stream that is not being read grows with no further sign from its client.
        if any(connection.channel.unsent for connection in heaviest):
            self._audit.request()


def _refuse(peer: socket.socket, message: str) -> None:
    with peer:
        try:
            peer.send(error_line("0", RoostError("busy", message)), socket.MSG_DONTWAIT)
        except OSError:
            return


def _credentials(peer: socket.socket) -> tuple[int, int]:
    """The peer's pid and uid."""
    if sys.platform == "linux":
        pid, uid, _ = struct.unpack(
            "iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        )
    else:
        sol_local, local_peercred, local_peerpid = 0, 1, 2
        _, uid = struct.unpack_from("II", peer.getsockopt(sol_local, local_peercred, 76))
        pid = peer.getsockopt(sol_local, local_peerpid)
    return pid, uid
