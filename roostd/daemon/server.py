"""The listening socket, and the limits that hold across all connections."""

import logging
import os
import socket
import struct
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from roost_protocol import RoostError
from roostd.daemon.connection import Connection, Handler, error_line
from roostd.system import limits
from roostd.system.loop import Debounce

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

BACKLOG = 1024
ACCEPTS_PER_TURN = 32
AUDIT_SECONDS = 0.1
SPOOL_RETRY_SECONDS = 0.25


class Server:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self.connections: set[Connection] = set()
        self.handlers: Mapping[str, Handler] = {}
        self.audit = Debounce(daemon.loop, AUDIT_SECONDS, self._shed_buffers)
        self._listener = socket.socket(socket.AF_UNIX)
        # Given up for a moment when descriptors run out, to tell a client so.
        self._spare = os.open(os.devnull, os.O_RDONLY)

    def listen(self, handlers: Mapping[str, Handler]) -> None:
        self.handlers = handlers
        # Clients can use up the descriptors that reading a hook takes.
        intake = self._daemon.intake
        retry = Debounce(self._daemon.loop, SPOOL_RETRY_SECONDS, intake.drain)
        intake.spool.on_starved = retry.request
        path = self._daemon.socket_path
        path.unlink(missing_ok=True)
        self._listener.bind(str(path))
        path.chmod(0o600)
        self._listener.listen(BACKLOG)
        self._listener.setblocking(False)
        self._daemon.loop.when_readable(self._listener.fileno(), self._accept)

    def stop_listening(self) -> None:
        self._daemon.socket_path.unlink(missing_ok=True)
        self._daemon.loop.forget(self._listener.fileno())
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
                self.connections.add(Connection(self._daemon, peer.detach(), pid))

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
            self.audit.request()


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
