"""Timers, and connections to the daemon that never block the UI's event loop."""

import socket
from asyncio import AbstractEventLoop, TimerHandle
from collections.abc import Callable
from time import monotonic
from typing import Any

from msgspec import DecodeError, json

from roost_protocol.client import Json
from roost_protocol.limits import MAX_LINE_BYTES

READ_BYTES = 64 * 1024
MAX_UNSENT_BYTES = 32 * 1024 * 1024


class Timer:
    """Calls back once, at the earliest time that it was set for."""

    def __init__(self, loop: AbstractEventLoop, callback: Callable[[], object]) -> None:
        self._loop, self._callback = loop, callback
        self._pending: TimerHandle | None = None
        self._due = 0.0

    def set(self, seconds: float) -> None:
        due = monotonic() + seconds
        if self._pending is None or due < self._due:
            self.cancel()
            self._due, self._pending = due, self._loop.call_later(seconds, self._fire)

    def cancel(self) -> None:
        if self._pending:
            self._pending.cancel()
            self._pending = None

    def _fire(self) -> None:
        self._pending = None
        self._callback()


class Stream:
    """Delivers lines of JSON, or once `on_bytes` is set, bytes. `on_lost` may come at any time."""

    def __init__(
        self,
        loop: AbstractEventLoop,
        path: str,
        on_message: Callable[[Json], None],
        on_lost: Callable[[], None],
    ) -> None:
        self.on_bytes: Callable[[bytes], None] | None = None
        self.closed = False
        self._loop, self._on_message, self._on_lost = loop, on_message, on_lost
        self._unread, self._unsent = bytearray(), bytearray()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)
        try:
            self._socket.connect(path)
            loop.add_reader(self._socket, self._read)
        except OSError:
            self.close()
            loop.call_later(0, on_lost)

    def request(self, op: str, request_id: str = "1", /, **params: Any) -> None:
        self.send(json.encode({"id": request_id, "op": op, "params": params}) + b"\n")

    def send(self, data: bytes) -> None:
        if not self.closed and len(self._unsent) < MAX_UNSENT_BYTES:
            self._unsent += data
            self._flush()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._loop.remove_reader(self._socket)
            self._loop.remove_writer(self._socket)
            self._socket.close()

    def _flush(self) -> None:
        try:
            del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # Reading finds out why.
        if self._unsent:
            self._loop.add_writer(self._socket, self._flush)
        else:
            self._loop.remove_writer(self._socket)

    def _read(self) -> None:
        try:
            if not (data := self._socket.recv(READ_BYTES)):
                raise ConnectionResetError
            self._take(data)
        except BlockingIOError:
            pass
        except (ConnectionError, DecodeError):
            self.close()
            self._on_lost()

    def _take(self, data: bytes) -> None:
        unread = self._unread
        unread += data
        while self.on_bytes is None and not self.closed and (end := unread.find(b"\n")) >= 0:
            line = unread[:end]
            del unread[: end + 1]
            self._on_message(json.decode(line, type=dict))
        if len(unread) > MAX_LINE_BYTES:
            raise ConnectionResetError
        if self.on_bytes and not self.closed:
            self._unread = bytearray()
            self.on_bytes(bytes(unread))
