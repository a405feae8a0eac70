"""The listening socket, and the limits that hold across all connections."""

import logging
import os
import socket
import struct
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from roost_protocol import RoostError
from roostd.daemon.server.connection import Connection, Services, error_line
from roostd.system import limits
from roostd.system.loop import Debounce
from roostd.terminal.keeper import listen_at

log = logging.getLogger(__name__)

SPARE_DESCRIPTORS = 4
SPARE_SECONDS = 1.0
OPS_ON_SPARES = ("tab.close", "project.delete", "session.stop", "fleet.list", "session.identify")
ACCEPTS_PER_TURN = 32
AUDIT_SECONDS = 0.1


class Listener:
    def __init__(self, services: Services, path: Path) -> None:
        self._services, self._loop, self._path = services, services.reactor.loop, path
        self.connections: set[Connection] = set()
        self._audit = Debounce(self._loop, AUDIT_SECONDS, self._shed_buffers)
        self._listener: socket.socket | None = None
        # Given up when descriptors run out, so that a client can still close something.
        self._spares: list[int] = []
        self._hold_spares()

    def listen(self) -> None:
        """Call it again if the socket may have been deleted."""
        if self._listener is None or not self._path.is_socket():
            listener = listen_at(str(self._path))
            self._close_listener()
            self._listener = listener
            listener.setblocking(False)
            self._loop.when_readable(listener.fileno(), partial(self._accept, listener))

    def stop_listening(self) -> None:
        self._path.unlink(missing_ok=True)
        self._close_listener()

    def _close_listener(self) -> None:
        if self._listener:
            self._loop.forget(self._listener.fileno())
            self._listener.close()

    def _accept(self, listener: socket.socket) -> None:
        for _ in range(ACCEPTS_PER_TURN):
            try:
                peer, _ = listener.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError:
                self._accept_on_spares(listener)
                return
            self._admit(peer, self._services)

    def _admit(self, peer: socket.socket, services: Services) -> Connection | None:
        pid, uid = _credentials(peer)
        if uid != os.getuid():
            peer.close()
        elif len(self.connections) >= limits.MAX_CONNECTIONS:
            _refuse(peer, f"there are {limits.MAX_CONNECTIONS} connections: close some")
        else:
            connection = Connection(services, peer.detach(), pid, self._audit.request)
            connection.cleanups["listener"] = partial(self.connections.discard, connection)
            self.connections.add(connection)
            return connection
        return None

    def _accept_on_spares(self, listener: socket.socket) -> None:
        """Serve one client briefly, and only with what frees descriptors. Others wait for it."""

        def take_spares_back() -> None:
            self._hold_spares()
            if listener is self._listener and listener.fileno() >= 0:
                self._loop.when_readable(listener.fileno(), partial(self._accept, listener))

        while self._spares:
            os.close(self._spares.pop())
        self._loop.forget(listener.fileno())
        services = replace(self._services, ops=self._services.ops.limited_to(OPS_ON_SPARES))
        with suppress(OSError):
            if connection := self._admit(listener.accept()[0], services):
                connection.cleanups["spares"] = take_spares_back
                self._loop.call_later(SPARE_SECONDS, connection.channel.close)
                return
        self._loop.call_later(AUDIT_SECONDS, take_spares_back)

    def _hold_spares(self) -> None:
        with suppress(OSError):
            while len(self._spares) < SPARE_DESCRIPTORS:
                self._spares.append(os.open(os.devnull, os.O_RDONLY))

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
