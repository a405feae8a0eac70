"""Requests and replies over one stream to a host's daemon. What comes back is only data."""

import codecs
from collections import deque
from typing import Any, TypeVar

import trio
from msgspec import DecodeError, Raw, Struct, json

from roost_protocol import RoostError
from roost_protocol.framing import LineSplitter
from roost_protocol.limits import MAX_LINE_BYTES
from roost_protocol.shapes import Error
from roost_protocol.text import one_line
from roost_protocol.weight import is_too_heavy
from roost_remote.failures import MAX_REASON_CHARS, Cause, LinkFailure
from roost_remote.mux import STREAM_ERRORS, receive

T = TypeVar("T")

CHECKED_BYTES = 64 * 1024


class RawReply(Struct):
    ok: bool
    result: Raw = Raw(b"{}")
    error: Raw = Raw(b"null")


def decode(data: bytes | Raw, shape: type[T]) -> T:
    if is_too_heavy(bytes(data)):
        raise LinkFailure(Cause.PROTOCOL, "the host sent more than any daemon holds")
    return _decode(data, shape)


def _decode(data: bytes | Raw, shape: type[T]) -> T:
    try:
        if not (isinstance(data, bytes) and data.isascii()):
            _check_utf8(memoryview(data))
        return json.decode(data, type=shape)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise LinkFailure(Cause.PROTOCOL, f"the host sent something unreadable: {error}") from None


def _check_utf8(data: memoryview) -> None:
    """The decoder does not look at the text in what it leaves raw."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    for start in range(0, len(data), CHECKED_BYTES):
        decoder.decode(data[start : start + CHECKED_BYTES])


class Conversation:
    def __init__(self, stream: trio.abc.Stream, limit: int = MAX_LINE_BYTES) -> None:
        self._stream = stream
        self._splitter = LineSplitter(limit)
        self._lines: deque[bytes | None] = deque()

    async def call(self, op: str, shape: type[T], /, **params: Any) -> T:
        return decode(await self.call_raw(op, **params), shape)

    async def call_raw(self, op: str, /, **params: Any) -> Raw:
        """The result is well-formed JSON, which can be passed on at no more than its own size."""
        try:
            await self._stream.send_all(
                json.encode({"id": "1", "op": op, "params": params}) + b"\n"
            )
        except STREAM_ERRORS:
            raise _ended() from None
        reply = _decode(await self.next_line(), RawReply)
        if not reply.ok:
            error = Error("internal", "the host gave no reason")
            if reply.error != Raw(b"null"):
                error = decode(reply.error, Error)
            raise RoostError(one_line(error.code, 64), one_line(error.message, MAX_REASON_CHARS))
        return reply.result

    async def next_line(self) -> bytes:
        while not self._lines:
            if not (data := await receive(self._stream)):
                raise _ended()
            self._lines.extend(self._splitter.feed(data))
        if (line := self._lines.popleft()) is None:
            raise LinkFailure(Cause.PROTOCOL, "the host sent an oversized line")
        return line


def _ended() -> LinkFailure:
    return LinkFailure(Cause.NO_SESSION, "the host's daemon is not answering")
