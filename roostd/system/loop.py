"""Readiness callbacks inside trio.

The hot paths (requests, PTY output, hooks) are synchronous from read to write. So one trio task
waits on one selector and calls back for every ready descriptor, which costs a fraction of a task
switch each. Writes made during such a batch are sent together at its end. Whatever has to wait
for something is an ordinary trio task.
"""

import logging
import os
import selectors
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

import trio

from roostd.system.timers import Timer, Timers

log = logging.getLogger(__name__)

READ_BYTES = 64 * 1024
# Other tasks and timers get their turn at least this often.
MAX_BATCH_SECONDS = 0.002


class Loop:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._selector = selectors.DefaultSelector()
        self.batching = False
        self.unflushed: list[Channel] = []
        self.timers = Timers()
        nursery.start_soon(self._run)
        nursery.start_soon(self.timers.run)

    def watch(self, fd: int, events: int, callback: Callable[[int], None]) -> None:
        """Replace what is watched on `fd`."""
        self.forget(fd)
        if events:
            self._selector.register(fd, events, callback)

    def when_readable(self, fd: int, callback: Callable[[], None]) -> None:
        self.watch(fd, selectors.EVENT_READ, lambda _: callback())

    def forget(self, fd: int) -> None:
        with suppress(KeyError):
            self._selector.unregister(fd)

    def spawn(self, task: Callable[[], Awaitable[object]]) -> trio.CancelScope:
        """Run a task whose failure is logged and stops nothing else."""
        scope = trio.CancelScope()

        async def guarded() -> None:
            with scope:
                try:
                    await task()
                except Exception:
                    log.exception("a background task failed")

        self._nursery.start_soon(guarded)
        return scope

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer:
        return self.timers.add(seconds, callback)

    async def _run(self) -> None:
        select = self._selector.select
        while True:
            await trio.lowlevel.wait_readable(self._selector.fileno())  # type: ignore[attr-defined,unused-ignore]
            deadline = monotonic() + MAX_BATCH_SECONDS
            while ready := select(0):
                self.batching = True
                for key, events in ready:
                    try:
                        key.data(events)
                    except Exception:
                        log.exception("a callback failed")
                self.batching = False
                while self.unflushed:
                    self.unflushed.pop().flush_safely()
                if monotonic() > deadline:
                    break


class Debounce:
    """Calls back once, `seconds` after the first of any number of requests."""

    def __init__(self, loop: Loop, seconds: float, callback: Callable[[], object]) -> None:
        self._loop, self._seconds, self._callback = loop, seconds, callback
        self.pending: Timer | None = None

    def request(self) -> None:
        if self.pending is None:
            self.pending = self._loop.call_later(self._seconds, self._fire)

    def postpone(self) -> None:
        """Start the wait afresh."""
        self.cancel()
        self.request()

    def cancel(self) -> None:
        if self.pending:
            self._loop.timers.cancel(self.pending)
            self.pending = None

    def _fire(self) -> None:
        self.pending = None
        self._callback()


def _nothing(*_: object) -> None:
    pass


class Channel:
    """Owns a descriptor. It never blocks: its owner bounds `unsent`, and may pause reading."""

    def __init__(self, loop: Loop, fd: int) -> None:
        os.set_blocking(fd, False)
        self._loop = loop
        self.fd = fd
        self.unsent = bytearray()
        self.on_data: Callable[[bytes], None] = _nothing
        self.on_eof: Callable[[], None] = self.close
        self.on_close: Callable[[], None] = _nothing
        self.on_drained: Callable[[], None] = _nothing
        self.on_blocked: Callable[[], None] = _nothing
        self.on_write_error: Callable[[], None] = self.close
        self._reading = True
        self._at_eof = False
        self._closing = False
        self._blocked = False
        self._events = 0
        self._rewatch()

    @property
    def closed(self) -> bool:
        return self.fd < 0

    def set_reading(self, reading: bool) -> None:
        if reading != self._reading:
            self._reading = reading
            self._rewatch()

    def read_once(self) -> int:
        """Deliver one read, and return its length."""
        if self.fd < 0 or self._at_eof:
            return 0
        try:
            data = os.read(self.fd, READ_BYTES)
        except BlockingIOError:
            return 0
        except OSError:
            data = b""  # A PTY reports its end as EIO.
        if data:
            self.on_data(data)
        else:
            self._at_eof = True
            self._rewatch()
            self.on_eof()
        return len(data)

    def write(self, data: bytes | bytearray) -> None:
        if self.fd < 0 or not data:
            return
        was_empty = not self.unsent
        self.unsent += data
        if was_empty:
            if self._loop.batching:
                self._loop.unflushed.append(self)
            else:
                self._flush()

    def flush_safely(self) -> None:
        try:
            self._flush()
        except Exception:
            log.exception("a callback failed")

    def close_when_sent(self) -> None:
        self._closing = True
        self.set_reading(False)
        if not self.unsent:
            self.close()

    def close(self) -> None:
        if self.fd >= 0:
            self._loop.forget(self.fd)
            os.close(self.fd)
            self.fd = -1
            self.unsent = bytearray()
            self.on_close()

    def _flush(self) -> None:
        if self.fd < 0 or not self.unsent:
            return
        try:
            del self.unsent[: os.write(self.fd, self.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self.unsent.clear()
            self.on_write_error()
        if self._blocked != bool(self.unsent):
            self._blocked = not self._blocked
            self._rewatch()
            if self._blocked:
                self.on_blocked()
        if not self.unsent:
            if self._closing:
                self.close()
            else:
                self.on_drained()

    def _on_ready(self, events: int) -> None:
        if events & selectors.EVENT_WRITE:
            self._flush()
        if events & selectors.EVENT_READ and self._reading:
            self.read_once()

    def _rewatch(self) -> None:
        events = selectors.EVENT_READ if self._reading and not self._at_eof else 0
        events |= selectors.EVENT_WRITE if self._blocked else 0
        if events != self._events and self.fd >= 0:
            self._events = events
            self._loop.watch(self.fd, events, self._on_ready)
