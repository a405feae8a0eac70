"""Accepts connections, and gives each to Hypercorn's trio worker.

Hypercorn's own `serve` has no limit on connections or on a stalled send, and an error in one
connection ends them all.
"""

import errno
import logging
import socket
from contextlib import suppress
from typing import Any

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.protocol.h11 import H11Protocol
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

from roost_protocol import RoostError
from roostd.system import loopback

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 128
MAX_HEADER_BYTES = 64 * 1024
# For a request's headers, and between requests.
IDLE_SECONDS = 20
SEND_SECONDS = 30
SEND_BYTES = 64 * 1024


def listen(port: int) -> list[socket.socket]:
    try:
        return loopback.listen(port)
    except OSError as error:
        why = "is taken" if error.errno == errno.EADDRINUSE else f"cannot be used ({error})"
        fix = "choose another with --port, or with web-port in config.conf"
        raise RoostError("port-taken", f"port {port} {why}; {fix}") from None


class Connection:
    """A stream, as much of one as Hypercorn uses, which gives up on a peer that does not read."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream, self.socket = stream, stream.socket
        self.send_eof, self.aclose = stream.send_eof, stream.aclose
        self.context = WorkerContext(None)
        self.scope = trio.CancelScope()
        self.is_paired = False

    async def receive_some(self, max_bytes: int) -> bytes:
        data = b""
        with suppress(trio.BrokenResourceError, trio.ClosedResourceError):
            data = await self._stream.receive_some(max_bytes)
        if not data:
            # Or Hypercorn 0.18 keeps a connection that has ended until its idle time is up.
            await self.context.terminated.set()
        return data

    async def send_all(self, data: bytes) -> None:
        for start in range(0, len(data), SEND_BYTES):
            with trio.move_on_after(SEND_SECONDS) as patience:
                await self._stream.send_all(data[start : start + SEND_BYTES])
            if patience.cancelled_caught:
                self.drop()
                raise trio.BrokenResourceError

    def drop(self) -> None:
        self.socket.close()
        self.scope.cancel()


async def _stay_with_http1(self: H11Protocol, event: object) -> None:
    """Hypercorn 0.18 never ends an HTTP/2 answer whose client has gone, and has no switch for it.

    No browser speaks HTTP/2 without TLS, which is the proxy's job.
    """


async def serve(app: Any, sockets: list[socket.socket]) -> None:
    config = Config()
    config.errorlog = log
    config.include_server_header = False
    config.keep_alive_timeout = IDLE_SECONDS
    config.h11_max_incomplete_size = MAX_HEADER_BYTES
    H11Protocol._check_protocol = _stay_with_http1  # type: ignore[method-assign]
    connections: list[Connection] = []

    async def handle(stream: trio.SocketStream) -> None:
        if len(connections) >= MAX_CONNECTIONS:
            # Strangers make room, so that they cannot keep a paired device out by sitting there.
            if not (stranger := next((it for it in connections if not it.is_paired), None)):
                return
            connections.remove(stranger)
            stranger.drop()
        connection: Any = Connection(stream)
        connections.append(connection)
        context, state = connection.context, ConnectionState({"connection": connection})
        try:
            with connection.scope:
                await TCPServer(ASGIWrapper(app), config, context, state, connection).run()
        except Exception as error:
            log.debug("a connection failed: %r", error)
        finally:
            with suppress(ValueError):
                connections.remove(connection)

    listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(it)) for it in sockets]
    await trio.serve_listeners(handle, listeners)
