"""Many streams over one, so that a host costs one SSH channel and one login.

Only the client opens streams. Each stream has a window, so one that floods or stalls holds up no
other. The client pings, which finds a silent link on any transport.

A frame is a kind byte, a u32 stream number and a u32 count, little-endian. `count` bytes follow
DATA; for CREDIT it is how many more the receiver will take.
"""

import struct
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum

import trio

from roost_remote.failures import Cause, LinkFailure

HEADER = struct.Struct("<BII")
WINDOW_BYTES = 256 * 1024
MAX_DATA_BYTES = 32 * 1024
MAX_STREAMS = 512
MAX_UNSENT_BYTES = 16 * 1024 * 1024
# Past this, each stream adds one frame to a write, so that many busy ones cannot fill the queue.
FAIR_SHARE_BYTES = 256 * 1024
PING_SECONDS = 5.0
PONG_SECONDS = 7.0
# The host's end gives up later, so that a laptop that naps for a moment keeps its link.
HOST_SILENCE_SECONDS = 60.0

STREAM_ERRORS = (trio.BrokenResourceError, trio.ClosedResourceError, OSError)


class Kind(IntEnum):
    OPEN = 1
    DATA = 2
    CREDIT = 3
    CLOSE = 4
    PING = 5
    PONG = 6


class MuxStream(trio.abc.Stream):
    def __init__(self, mux: "Mux", number: int) -> None:
        self._mux = mux
        self._number = number
        self._inbox = bytearray()
        self._credit = WINDOW_BYTES
        self._uncredited = 0
        self._ended = False
        self._last_write = -1
        self._changed = trio.lowlevel.ParkingLot()

    async def send_all(self, data: bytes | bytearray | memoryview) -> None:
        rest = memoryview(data)
        while rest:
            await self.wait_send_all_might_not_block()
            if self._ended:
                raise trio.BrokenResourceError
            count = min(len(rest), self._credit, MAX_DATA_BYTES)
            self._credit -= count
            self._last_write = self._mux.writes
            self._mux.send(Kind.DATA, self._number, count, bytes(rest[:count]))
            rest = rest[count:]

    async def wait_send_all_might_not_block(self) -> None:
        await trio.lowlevel.checkpoint_if_cancelled()
        if self._last_write == self._mux.writes and not self._ended:
            await self._mux.wait_for_room()
        while not self._credit and not self._ended:
            await self._changed.park()

    async def receive_some(self, max_bytes: int | None = None) -> bytes:
        if self._inbox or self._ended:
            await trio.lowlevel.checkpoint()
        while not self._inbox and not self._ended:
            await self._changed.park()
        data = bytes(self._inbox[: max_bytes or MAX_DATA_BYTES])
        del self._inbox[: len(data)]
        self._uncredited += len(data)
        if self._uncredited > WINDOW_BYTES // 4 and not self._ended:
            self._mux.send(Kind.CREDIT, self._number, self._uncredited)
            self._uncredited = 0
        return data

    async def aclose(self) -> None:
        if self._mux.streams.pop(self._number, None):
            self._mux.send(Kind.CLOSE, self._number)
        self.take(Kind.CLOSE, 0, b"")

    def take(self, kind: int, count: int, data: bytes) -> None:
        if kind == Kind.DATA:
            self._inbox += data
            if len(self._inbox) > WINDOW_BYTES:
                raise LinkFailure(Cause.PROTOCOL, "the host sent more than it was asked for")
        elif kind == Kind.CREDIT:
            self._credit = min(self._credit + count, WINDOW_BYTES)
        else:
            self._ended = True
        self._changed.unpark_all()


class Mux:
    """The client's end, or with `accept` the host's."""

    def __init__(
        self, link: trio.abc.Stream, accept: Callable[[MuxStream], None] | None = None
    ) -> None:
        self.streams: dict[int, MuxStream] = {}
        self.writes = 0
        self._writing = trio.lowlevel.ParkingLot()
        self._link = link
        self._accept = accept
        self._last_number = 0
        self._unsent = bytearray()
        self._has_unsent = trio.Event()
        self._failure: LinkFailure | None = None

    def open(self) -> MuxStream:
        if self._failure or len(self.streams) >= MAX_STREAMS:
            raise self._failure or LinkFailure(Cause.TRANSPORT, "the link has too many streams")
        self._last_number += 1
        stream = self.streams[self._last_number] = MuxStream(self, self._last_number)
        self.send(Kind.OPEN, self._last_number)
        return stream

    def send(self, kind: Kind, number: int = 0, count: int = 0, data: bytes = b"") -> None:
        self._unsent += HEADER.pack(kind, number, count) + data
        self._has_unsent.set()

    async def wait_for_room(self) -> None:
        if len(self._unsent) > FAIR_SHARE_BYTES:
            await self._writing.park()

    async def run(self) -> LinkFailure:
        """Carry the streams until the link fails, and return why it did."""
        self._failure = None
        failure = LinkFailure(Cause.TRANSPORT, "the connection closed")
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._write)
                try:
                    await self._read()
                except LinkFailure as error:
                    failure = error
                nursery.cancel_scope.cancel()
        finally:
            self._failure = failure
            self._writing.unpark_all()
            while self.streams:
                self.streams.popitem()[1].take(Kind.CLOSE, 0, b"")
        return failure

    async def _write(self) -> None:
        with suppress(*STREAM_ERRORS):
            while True:
                await self._has_unsent.wait()
                data, self._unsent, self._has_unsent = self._unsent, bytearray(), trio.Event()
                self.writes += 1
                self._writing.unpark_all()
                await self._link.send_all(data)

    async def _read(self) -> None:
        buffer = bytearray()
        patience = HOST_SILENCE_SECONDS if self._accept else PING_SECONDS
        while True:
            # Moving one deadline costs much less than a new scope for each read.
            with trio.move_on_after(patience) as silence:
                while data := await receive(self._link):
                    silence.relative_deadline = patience
                    self._take_frames(buffer, data)
                return
            if not (data := await self._ping()):
                return
            self._take_frames(buffer, data)

    async def _ping(self) -> bytes:
        """Whatever is heard next will do for an answer."""
        self.send(Kind.PING)
        with trio.move_on_after(PONG_SECONDS):
            return await receive(self._link)
        raise LinkFailure(Cause.TRANSPORT, "the host stopped answering")

    def _take_frames(self, buffer: bytearray, data: bytes) -> None:
        buffer += data
        while len(buffer) >= HEADER.size:
            kind, number, count = HEADER.unpack_from(buffer)
            length = count if kind == Kind.DATA else 0
            if not Kind.OPEN <= kind <= Kind.PONG or length > MAX_DATA_BYTES:
                raise LinkFailure(Cause.PROTOCOL, "the host sent something that is not a frame")
            if len(buffer) < HEADER.size + length:
                break
            self._take(kind, number, count, bytes(buffer[HEADER.size : HEADER.size + length]))
            del buffer[: HEADER.size + length]
        if len(self._unsent) > MAX_UNSENT_BYTES:
            raise LinkFailure(Cause.PROTOCOL, "the host has stopped reading")

    def _take(self, kind: int, number: int, count: int, data: bytes) -> None:
        if kind == Kind.PING:
            self.send(Kind.PONG)
        elif kind == Kind.OPEN:
            if self._accept is None or number in self.streams or len(self.streams) >= MAX_STREAMS:
                raise LinkFailure(Cause.PROTOCOL, "the host tried to open a stream")
            self.streams[number] = MuxStream(self, number)
            self._accept(self.streams[number])
        elif kind != Kind.PONG and (stream := self.streams.get(number)):
            stream.take(kind, count, data)
            if kind == Kind.CLOSE:
                del self.streams[number]


async def receive(stream: trio.abc.Stream) -> bytes:
    """Nothing once the stream has ended, however it did."""
    with suppress(*STREAM_ERRORS):
        return bytes(await stream.receive_some())
    return b""


async def splice(one: trio.abc.Stream, other: trio.abc.Stream) -> None:
    """Copy both ways until either side ends, then close both."""

    async def copy(source: trio.abc.Stream, sink: trio.abc.Stream) -> None:
        with suppress(*STREAM_ERRORS):
            async for data in source:
                try:
                    await sink.send_all(data)
                except STREAM_ERRORS:
                    return  # The other direction still has its last words to deliver.
        nursery.cancel_scope.cancel()

    async with one, other, trio.open_nursery() as nursery:
        nursery.start_soon(copy, one, other)
        nursery.start_soon(copy, other, one)
