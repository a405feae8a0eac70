"""The UI's event loop, and connections to the daemon that never block it."""

import heapq
import itertools
import selectors
import socket
from collections.abc import Callable
from time import monotonic
from typing import Any

from msgspec import DecodeError, json

from roost_protocol.client import Json
from roost_protocol.limits import MAX_LINE_BYTES

READ_BYTES = 64 * 1024
MAX_UNSENT_BYTES = 32 * 1024 * 1024


class Reactor:
    def __init__(self) -> None:
        # kqueue cannot watch a terminal on macOS.
        self._selector = selectors.SelectSelector()
        self._timers: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._running = True

    def watch(self, fd: int, events: int, callback: Callable[[int], None]) -> None:
        self.forget(fd)
        if events:
            self._selector.register(fd, events, callback)

    def forget(self, fd: int) -> None:
        if fd in self._selector.get_map():
            self._selector.unregister(fd)

    def call_later(self, seconds: float, callback: Callable[[], object]) -> None:
        heapq.heappush(self._timers, (monotonic() + seconds, next(self._order), callback))

    def stop(self) -> None:
        self._running = False

    def run(self) -> None:
        while self._running:
            wait = max(self._timers[0][0] - monotonic(), 0) if self._timers else None
            for key, events in self._selector.select(wait):
                if self._selector.get_map().get(key.fd) is key:
                    key.data(events)
            while self._timers and self._timers[0][0] <= monotonic():
                heapq.heappop(self._timers)[2]()


class Timer:
    """Calls back once, at the earliest time that it was set for."""

    def __init__(self, reactor: Reactor, callback: Callable[[], object]) -> None:
        self._reactor, self._callback = reactor, callback
        self._due: float | None = None

    def set(self, seconds: float) -> None:
        due = monotonic() + seconds
        if self._due is None or due < self._due:
            self._due = due
            self._reactor.call_later(seconds, lambda: self._fire(due))

    def cancel(self) -> None:
        self._due = None

    def _fire(self, due: float) -> None:
        if self._due == due:
            self._due = None
            self._callback()


class Stream:
    """Delivers lines of JSON, or once `on_bytes` is set, bytes. `on_lost` may come at any time."""

    def __init__(
        self,
        reactor: Reactor,
        path: str,
        on_message: Callable[[Json], None],
        on_lost: Callable[[], None],
    ) -> None:
        self.on_bytes: Callable[[bytes], None] | None = None
        self.closed = False
        self._reactor, self._on_message, self._on_lost = reactor, on_message, on_lost
        self._unread, self._unsent = bytearray(), bytearray()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.setblocking(False)
        try:
            self._socket.connect(path)
            self._rewatch()
        except OSError:
            self.close()
            reactor.call_later(0, on_lost)

    def request(self, op: str, request_id: str = "1", /, **params: Any) -> None:
        self.send(json.encode({"id": request_id, "op": op, "params": params}) + b"\n")

    def send(self, data: bytes) -> None:
        if not self.closed and len(self._unsent) < MAX_UNSENT_BYTES:
            was_blocked = bool(self._unsent)
            self._unsent += data
            self._flush()
            if was_blocked != bool(self._unsent):
                self._rewatch()

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self._reactor.forget(self._socket.fileno())
            self._socket.close()

    def _flush(self) -> None:
        try:
            del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # Reading finds out why.

    def _rewatch(self) -> None:
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._unsent else 0)
        self._reactor.watch(self._socket.fileno(), events, self._on_ready)

    def _on_ready(self, events: int) -> None:
        if events & selectors.EVENT_WRITE:
            self._flush()
            self._rewatch()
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
