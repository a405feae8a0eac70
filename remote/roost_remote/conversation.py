"""Requests and replies over one stream to a host's daemon. What comes back is only data."""

from collections import deque
from typing import Any, TypeVar

import trio
from msgspec import DecodeError, Raw, Struct, json

from roost_protocol import RoostError
from roost_protocol.framing import LineSplitter
from roost_protocol.limits import MAX_LINE_BYTES
from roost_protocol.shapes import Error
from roost_protocol.text import one_line
from roost_remote.failures import MAX_REASON_CHARS, Cause, LinkFailure
from roost_remote.mux import STREAM_ERRORS, receive

T = TypeVar("T")


class RawReply(Struct):
    ok: bool
    result: Raw = Raw(b"{}")
    error: Error | None = None


def decode(data: bytes | Raw, shape: type[T]) -> T:
    try:
        return json.decode(data, type=shape)
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise LinkFailure(Cause.PROTOCOL, f"the host sent something unreadable: {error}") from None


class Conversation:
    def __init__(self, stream: trio.abc.Stream, limit: int = MAX_LINE_BYTES) -> None:
        self._stream = stream
        self._splitter = LineSplitter(limit)
        self._lines: deque[bytes | None] = deque()

    async def call(self, op: str, shape: type[T], /, **params: Any) -> T:
        try:
            await self._stream.send_all(
                json.encode({"id": "1", "op": op, "params": params}) + b"\n"
            )
        except STREAM_ERRORS:
            raise _ended() from None
        reply = decode(await self.next_line(), RawReply)
        if not reply.ok:
            error = reply.error or Error("internal", "the host gave no reason")
            raise RoostError(one_line(error.code, 64), one_line(error.message, MAX_REASON_CHARS))
        return decode(reply.result, shape)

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
