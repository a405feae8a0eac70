"""The web server's connections to the daemon. A refusal or a failure is a `RoostError`."""

from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import trio
from msgspec import DecodeError, json

from roost_protocol.client import LATE, READ_BYTES, Json
from roost_protocol.errors import ConnectionLost, NotRunning, RoostError
from roost_protocol.framing import LineSplitter
from roost_protocol.paths import default_socket
from roost_protocol.ref import LOCAL

CALL_SECONDS = 30.0


class Connection:
    """Use it from one task at a time. Its calls wait for as long as the daemon takes."""

    def __init__(self, stream: trio.SocketStream) -> None:
        self._stream, self._splitter = stream, LineSplitter()
        self._lines: deque[bytes | None] = deque()
        self._unread = b""

    async def call(self, op: str, /, **params: Any) -> Json:
        """Params that are None are left out."""
        given = {name: value for name, value in params.items() if value is not None}
        result: Json = (await self._exchange({"id": "1", "op": op, "params": given}))["result"]
        return result

    async def attach(self, ref: str, **handshake: Any) -> Json:
        """Frames follow the reply: read them with `receive_bytes`."""
        await self._send({"attach": ref, "kinds": ["vt"], **handshake})
        while not self._lines:
            line, end, self._unread = (await self.receive_bytes()).partition(b"\n")
            self._lines += self._splitter.feed(line + end)
        return _accepted(await self.receive())

    async def receive(self) -> Json:
        """The next line, such as a batch of events."""
        while not self._lines:
            self._lines += self._splitter.feed(await self.receive_bytes())
        try:
            return json.decode(self._lines.popleft() or b"", type=Json)
        except (DecodeError, RecursionError, UnicodeError):
            raise ConnectionLost("the daemon sent a line that cannot be read") from None

    async def receive_bytes(self) -> bytes:
        data, self._unread = self._unread, b""
        try:
            data = data or bytes(await self._stream.receive_some(READ_BYTES))
        except trio.BrokenResourceError as error:
            raise ConnectionLost(f"cannot read from the daemon: {error}") from None
        if not data:
            raise ConnectionLost("the daemon closed the connection")
        return data

    async def _exchange(self, message: Json) -> Json:
        await self._send(message)
        return _accepted(await self.receive())

    async def _send(self, message: Json) -> None:
        try:
            await self._stream.send_all(json.encode(message) + b"\n")
        except UnicodeEncodeError:
            raise RoostError("invalid-param", "text must be valid UTF-8") from None
        except trio.BrokenResourceError:
            pass  # A daemon that turns a connection away says why before it closes.


class Daemon:
    def __init__(self, path: str | None = None) -> None:
        self.path = path or default_socket()

    @asynccontextmanager
    async def connect(self, host: str = LOCAL) -> AsyncIterator[Connection]:
        """With a host, the connection leads to that host's own daemon."""
        try:
            stream = await trio.open_unix_socket(self.path)
        except (FileNotFoundError, ConnectionRefusedError):
            raise NotRunning(self.path) from None
        except OSError as error:
            raise ConnectionLost(f"cannot connect to {self.path}: {error}") from None
        try:
            connection = Connection(stream)
            if host != LOCAL:
                await connection.call("host.dial", id=host)
            yield connection
        finally:
            stream.socket.close()

    async def call(self, op: str, seconds: float = CALL_SECONDS, /, **params: Any) -> Json:
        return await self.call_on(LOCAL, op, seconds, **params)

    async def call_on(
        self, host: str, op: str, seconds: float = CALL_SECONDS, /, **params: Any
    ) -> Json:
        """Each call has its own connection, so that one to a slow host holds up no other."""
        with trio.move_on_after(seconds):
            async with self.connect(host) as connection:
                return await connection.call(op, **params)
        raise RoostError("timeout", LATE)


def _accepted(reply: Json) -> Json:
    if not reply.get("ok"):
        refusal = reply.get("error") or {}
        raise RoostError(
            refusal.get("code", "shutting-down"), refusal.get("message", "the daemon stopped")
        )
    return reply
