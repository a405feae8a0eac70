"""One client's connection: its lines become ops, which run in order."""

import logging
import os
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple

import trio
from msgspec import DecodeError, Struct, ValidationError, json

from roost_protocol import RoostError
from roost_protocol.framing import LineSplitter
from roost_protocol.limits import MAX_LINE_BYTES
from roost_protocol.ops.table import Op, Request
from roost_protocol.shapes import Error, Reply
from roost_protocol.text import one_line
from roostd.daemon import routing
from roostd.daemon.login import LoginSession
from roostd.system import limits
from roostd.system.loop import READ_BYTES, Channel

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

MAX_MESSAGE_CHARS = 2000
# A client whose requests follow its replies this closely is likely to send another.
BUSY_CLIENT_SECONDS = 0.001
UNREADABLE = (DecodeError, UnicodeDecodeError, RecursionError)

encode = json.Encoder().encode
encode_into = json.Encoder().encode_into
decode_request = json.Decoder(Request).decode


class Handler(NamedTuple):
    run: Callable[["Connection", Any], Any]
    decode: Callable[[Any], Any]
    # Decodes a whole line in one pass, if it is a sound request for this op.
    decode_request: Callable[[Any], Any]
    # Its params that may name something on another host.
    routed: tuple[str, ...]
    waits: bool
    op: Op


class Success(Struct, gc=False):
    id: str
    ok: bool
    result: Any


def error_line(request_id: str, error: RoostError) -> bytes:
    message = one_line(error.message, MAX_MESSAGE_CHARS)
    return encode(Reply(request_id, False, error=Error(error.code, message))) + b"\n"


class Connection:
    def __init__(self, daemon: "Daemon", fd: int, peer_pid: int) -> None:
        self.daemon = daemon
        self.peer_pid = peer_pid
        # It came through `client-bridge`, from another machine.
        self.remote = False
        self.bridge_python: str | None = None
        self.is_mutating = False
        self.login: LoginSession | None = None
        self.cleanups: dict[str, Callable[[], None]] = {}
        # Set by an op that turns the connection into a stream. It gets the bytes left unread.
        self.takeover: Callable[[bytes], None] | None = None
        self._splitter = LineSplitter()
        self._lines: deque[bytes | None] = deque()
        self._waiting: trio.CancelScope | None = None
        self._usual: Handler | None = None
        self._answered_at = 0.0
        self._first = True
        self._at_eof = False
        self.channel = Channel(daemon.loop, fd)
        self.channel.on_data = self._on_data
        self.channel.on_eof = self._on_eof
        self.channel.on_close = self._on_close
        self.channel.on_blocked = daemon.server.audit.request

    @property
    def buffered(self) -> int:
        return self._splitter.buffered + len(self.channel.unsent)

    def become_remote(self) -> None:
        self.remote = True
        self._first = True  # That was the bridge speaking. The client's first line is yet to come.

    def _on_data(self, data: bytes) -> None:
        self._lines.extend(self._splitter.feed(data))
        if not data.endswith(b"\n"):
            self.daemon.server.audit.request()
        self._work()

    def _on_eof(self) -> None:
        self._at_eof = True
        if unterminated := self._splitter.take_partial():
            self._lines.append(unterminated)
        if self._waiting and not self.is_mutating:
            try:
                os.write(self.channel.fd, b"")  # Fails only if it will not read the reply either.
            except OSError:
                self.channel.close()
        self._work()

    def _on_close(self) -> None:
        self.daemon.server.connections.discard(self)
        if self._waiting and not self.is_mutating:
            self._waiting.cancel()
        while self.cleanups:
            self.cleanups.popitem()[1]()

    def _work(self) -> None:
        lines, channel = self._lines, self.channel
        while lines and self._waiting is None and self.takeover is None:
            if len(channel.unsent) > limits.MAX_UNREAD_REPLY_BYTES:
                channel.on_drained = self._resume
                break
            if not (self._usual and self._handle_usual(self._usual)):
                self._handle(lines.popleft())
        self.daemon.saver.promptly()
        if self.takeover:
            self._become_stream(self.takeover)
        elif self._at_eof and not lines and self._waiting is None:
            channel.close_when_sent()
        else:
            channel.set_reading(not lines)

    def _resume(self) -> None:
        self.channel.on_drained = lambda: None
        self._work()

    def _become_stream(self, takeover: Callable[[bytes], None]) -> None:
        unread = b"".join((line or b"") + b"\n" for line in self._lines)
        self._lines.clear()
        self.channel.on_eof = self.channel.close_when_sent
        self.channel.set_reading(True)
        takeover(unread + self._splitter.take_partial())
        if self._at_eof and not self.channel.closed:
            self.channel.on_eof()

    def _handle_usual(self, handler: Handler) -> bool:
        """The fast path: take the next lines while they repeat the last op. Say if any did."""
        daemon, lines, replies = self.daemon, self._lines, bytearray()
        run, decode, routed = handler.run, handler.decode_request, handler.routed
        changes, began = daemon.changes, monotonic()
        while lines and len(replies) < READ_BYTES and not daemon.stopping:
            try:
                request = decode(lines[0])
            except (*UNREADABLE, TypeError):
                break
            if routed and ":" in request.params.tab_id:
                break
            lines.popleft()
            try:
                encode_into(Success(request.id, True, run(self, request.params)), replies, -1)
                replies += b"\n"
            except Exception as error:
                del replies[replies.rfind(b"\n") + 1 :]
                replies += self._failure(request.id, error)
            if changes.events or changes.effects:
                daemon.commit()
            if self.takeover:
                break
        if replies:
            daemon.commit()
            daemon.loop.expects_more |= began - self._answered_at < BUSY_CLIENT_SECONDS
            self._answered_at = monotonic()
            self.channel.write(replies)
        return bool(replies)

    def _handle(self, line: bytes | None) -> None:
        daemon = self.daemon
        first, self._first = self._first, False
        if line is None:
            too_large = RoostError(
                "frame-too-large", f"a line holds at most {MAX_LINE_BYTES} bytes"
            )
            self.channel.write(error_line("0", too_large))
            return
        try:
            request = decode_request(line)
        except UNREADABLE as error:
            self._handle_other(line, error, first)
            return
        try:
            handler = daemon.server.handlers.get(request.op)
            if handler is None or handler.op.test_only or daemon.stopping:
                handler = self._admit(request.op, handler)
            try:
                params = handler.decode(request.params)
            except UNREADABLE as error:
                params = _decode_again(handler, request, error)
            if any(":" in (getattr(params, name) or "") for name in handler.routed):
                handler = handler._replace(run=routing.forward, waits=True)
            if handler.waits:
                self._wait_for(request.id, handler, params)
                return
            self._usual = handler if handler.routed == ("tab_id",) or not handler.routed else None
            reply = encode(Success(request.id, True, handler.run(self, params))) + b"\n"
        except Exception as error:
            reply = self._failure(request.id, error)
        daemon.commit()
        self.channel.write(reply)

    def _handle_other(self, line: bytes, error: Exception, first: bool) -> None:
        """A line that is no request: an attach handshake, a blank line or a mistake."""
        try:
            message = json.decode(line, type=dict[str, Any])
        except UNREADABLE:
            message = {}
        if first and "attach" in message and "op" not in message:
            from roostd.daemon.attach import handshake  # It needs this module.

            handshake(self, message)
        elif line.strip():
            request_id = message.get("id")
            problem = RoostError("parse-error", f"not a request: {error}")
            self.channel.write(
                error_line(request_id if isinstance(request_id, str) else "0", problem)
            )

    def _admit(self, name: str, handler: Handler | None) -> Handler:
        if handler is None:
            raise RoostError("unknown-op", f"no such op: {name}")
        if handler.op.test_only and not self.daemon.test_mode:
            raise RoostError("not-enabled", f"{name} needs a daemon with ROOST_TEST_MODE=1")
        if self.daemon.stopping and not handler.op.read_only:
            raise RoostError("shutting-down", "the daemon is stopping")
        return handler

    def _wait_for(self, request_id: str, handler: Handler, params: Any) -> None:
        async def finish() -> None:
            try:
                reply = encode(Success(request_id, True, await handler.run(self, params))) + b"\n"
            except Exception as error:
                reply = self._failure(request_id, error)
            self._waiting, self.is_mutating = None, False
            self.daemon.commit_and_save()
            self.channel.write(reply)
            self._work()

        self.is_mutating = not handler.op.abandonable
        self._waiting = self.daemon.loop.spawn(finish)

    def _failure(self, request_id: str, error: Exception) -> bytes:
        if not isinstance(error, RoostError):
            log.error("an op failed", exc_info=error)
            where = self.daemon.state_dir / "roostd.log"
            error = RoostError("internal", f"{type(error).__name__}; the details are in {where}")
        return error_line(request_id, error)


def _decode_again(handler: Handler, request: Request, error: Exception) -> Any:
    """Null params are no params. Anything else that fails to decode is the caller's mistake."""
    if bytes(request.params) == b"null":
        try:
            return handler.decode(b"{}")
        except ValidationError as missing:
            error = missing
    message = str(error)
    if message.startswith("Object contains unknown field"):
        accepted = ", ".join(handler.op.params.__struct_fields__) or "none"
        raise RoostError("unknown-field", f"{message}; {request.op} takes: {accepted}")
    if message.startswith("Object missing required field"):
        raise RoostError("missing-param", message)
    raise RoostError(
        "invalid-param" if isinstance(error, ValidationError) else "parse-error", message
    )
