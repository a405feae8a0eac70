"""One client's connection: its lines become ops, which run in order."""

import logging
import os
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from types import CoroutineType
from typing import Any

import trio
from msgspec import Raw, Struct, json

from roost_protocol import RoostError
from roost_protocol.framing import LineSplitter
from roost_protocol.limits import MAX_DECODED_BYTES, MAX_LINE_BYTES
from roost_protocol.ops.table import Params, Request
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.shapes import Error, Reply
from roost_protocol.text import one_line
from roost_protocol.weight import is_too_heavy
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.callers import agent_above
from roostd.daemon.server.ops import UNREADABLE, Handler, OpTable
from roostd.system import limits
from roostd.system.loop import Channel, Debounce

log = logging.getLogger(__name__)

MAX_MESSAGE_CHARS = 2000
# How often a waiting client is checked on, while its socket is not being read.
PROBE_SECONDS = 0.1

encode = json.Encoder().encode
decode_request = json.Decoder(Request).decode


@dataclass(frozen=True)
class Services:
    """What a connection needs of the daemon."""

    reactor: Reactor
    ops: OpTable
    # Runs an op on the host with this label.
    forward: Callable[["Connection", str, Params], Awaitable[object]]
    attach: Callable[["Connection", dict[str, Any]], None]
    log_path: str


class Success(Struct, gc=False):
    id: str
    ok: bool
    result: Any


class Identified(Struct, gc=False):
    id: Raw


def id_in(line: bytes) -> str:
    """Without decoding the rest."""
    try:
        spelled = json.decode(line, type=Identified).id
        return json.decode(spelled, type=str) if len(spelled) <= MAX_MESSAGE_CHARS else "0"
    except UNREADABLE:
        return "0"


def error_line(request_id: str, error: RoostError) -> bytes:
    message = one_line(error.message, MAX_MESSAGE_CHARS)
    return encode(Reply(request_id, False, error=Error(error.code, message))) + b"\n"


class Connection:
    def __init__(
        self, services: Services, fd: int, peer_pid: int, audit: Callable[[], None]
    ) -> None:
        """`audit` is called when its buffers may have grown."""
        self._services, self._reactor, self._audit = services, services.reactor, audit
        self.peer_pid = peer_pid
        # It came through `client-bridge`, from another machine.
        self.remote = False
        # The daemon at the other end of its tunnel says that it is an agent's.
        self._is_agents = False
        self.bridge_python: str | None = None
        self.is_mutating = False
        self.cleanups: dict[str, Callable[[], object]] = {}
        # Set by an op that turns the connection into a stream. It gets the bytes left unread.
        self.takeover: Callable[[bytes], None] | None = None
        self._splitter = LineSplitter()
        self._lines: deque[bytes | None] = deque()
        self._waiting: trio.CancelScope | None = None
        self._next_probe = Debounce(services.reactor.loop, PROBE_SECONDS, self._probe)
        self._arrived = 0.0
        self._first = True
        self._at_eof = False
        self.channel = Channel(services.reactor.loop, fd)
        self.channel.on_data = self._on_data
        self.channel.on_eof = self._on_eof
        self.channel.on_close = self._on_close
        self.channel.on_blocked = audit

    @property
    def buffered(self) -> int:
        return self._splitter.buffered + len(self.channel.unsent)

    def become_remote(self) -> None:
        self.remote = True
        self._first = True  # That was the bridge speaking. The client's first line is yet to come.

    def become_agents(self) -> None:
        self._is_agents = self._first = True

    def agent_above(self) -> str | None:
        """Words for the agent that this client runs under, if it does."""
        if self._is_agents:
            return "an agent"
        return agent_above(self._reactor.workspace, self.peer_pid)

    async def run(self, params: Params) -> object:
        """Carry out another op for this client, as a step of the one that it asked for."""
        if (handler := self._services.ops.handlers.get(params.NAME)) is None:
            raise RoostError("unknown-op", f"no such op: {params.NAME}")
        with self._reactor.apply(getattr(params, "tab_id", "")):
            result = handler.run(params, *(self,) * handler.takes_caller)
        return await result if isinstance(result, CoroutineType) else result

    def _on_data(self, data: bytes) -> None:
        self._arrived = monotonic()
        self._lines.extend(self._splitter.feed(data))
        if not data.endswith(b"\n"):
            self._audit()
        self._work()

    def _on_eof(self) -> None:
        self._at_eof = True
        if unterminated := self._splitter.take_partial():
            self._lines.append(unterminated)
        self._work()

    def _probe(self) -> None:
        """Give up the wait of a client that has gone.

        No read will tell: reading has paused behind pipelined requests, or ended at a half-close.
        """
        if self._waiting is None or self.is_mutating:
            return
        try:
            os.write(self.channel.fd, b"")  # Fails only if it will not read the reply either.
        except BlockingIOError:
            pass
        except OSError:
            self._waiting.cancel()  # The channel may have closed before this wait began.
            self.channel.close()
            return
        self._next_probe.request()

    def _on_close(self) -> None:
        self._next_probe.cancel()
        self._splitter = LineSplitter()  # Or half a large line would wait for the collector.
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
            channel.write(self._answer(lines.popleft()))
        if self.takeover:
            self._become_stream(self.takeover)
        elif self._at_eof and not lines and self._waiting is None:
            channel.close_when_sent()
        else:
            channel.set_reading(not lines)
            if lines or self._at_eof or channel.closed:
                self._probe()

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

    def _answer(self, line: bytes | None) -> bytes:
        """The reply, or nothing if there is none or it comes later."""
        first, self._first = self._first, False
        if line is None:
            problem = f"a line holds at most {MAX_LINE_BYTES} bytes"
            return error_line("0", RoostError("frame-too-large", problem))
        if is_too_heavy(line):
            problem = f"it unpacks to over {MAX_DECODED_BYTES} bytes: use fewer or shorter values"
            return error_line(id_in(line), RoostError("frame-too-large", problem))
        try:
            request = decode_request(line)
        except UNREADABLE as error:
            return self._answer_other(line, error, first)
        try:
            handler, params = self._services.ops.read(request)
            if self._reactor.stopping and not handler.op.read_only:
                raise RoostError("shutting-down", "the daemon is stopping")
            if handler.op.users_only and (agent := self.agent_above()):
                problem = f"only the user may do this, and the caller runs under {agent}"
                raise RoostError("forbidden", f"{problem}: ask the user")
            if (host := self._localise(handler, params)) != LOCAL:
                result = self._services.forward(self, host, params)
            else:
                with self._reactor.apply(getattr(params, "tab_id", ""), arrived=self._arrived):
                    result = handler.run(params, *(self,) * handler.takes_caller)
                    if not isinstance(result, CoroutineType):
                        return encode(Success(request.id, True, result)) + b"\n"
        except Exception as error:
            return self._failure(request.id, error)
        self.is_mutating = not handler.op.abandonable
        self._waiting = self._reactor.loop.spawn(partial(self._finish, request.id, result))
        return b""

    def _localise(self, handler: Handler, params: Any) -> str:
        """Return the host that the params' refs name, and leave the refs as it knows them."""
        hosts: set[str] = set()
        for name in handler.ref_fields:
            if isinstance(given := getattr(params, name), list):
                setattr(params, name, list(map(partial(self._bare, handler, hosts), given)))
            elif given and not given.isdecimal():
                setattr(params, name, self._bare(handler, hosts, given))
        if len(hosts) > 1:
            raise RoostError("invalid-param", "the ids must all be on one host")
        return hosts.pop() if hosts else LOCAL

    def _bare(self, handler: Handler, hosts: set[str], text: str) -> str:
        """The ref without its host, which is added to `hosts`."""
        ref = Ref.parse(text)
        if not ref.is_local:
            hosts.add(ref.host.casefold())
        elif ref.agent_id and not handler.op.about_agents:
            return self._reactor.workspace.tab_id_of(ref.agent_id)
        return ref.name

    def _answer_other(self, line: bytes, error: Exception, first: bool) -> bytes:
        """A line that is no request: an attach handshake, a blank line or a mistake."""
        try:
            message = json.decode(line, type=dict[str, Any])
        except UNREADABLE:
            message = {}
        if first and "attach" in message and "op" not in message:
            self._services.attach(self, message)
        elif line.strip():
            request_id = message.get("id")
            problem = RoostError("parse-error", f"not a request: {str(error)[:MAX_MESSAGE_CHARS]}")
            return error_line(request_id if isinstance(request_id, str) else "0", problem)
        return b""

    async def _finish(self, request_id: str, result: Awaitable[object]) -> None:
        try:
            reply = encode(Success(request_id, True, await result)) + b"\n"
        except Exception as error:
            reply = self._failure(request_id, error)
        self._waiting, self.is_mutating = None, False
        self.channel.write(reply)
        self._work()

    def _failure(self, request_id: str, error: Exception) -> bytes:
        if limits.is_out_of_descriptors(error):
            error = RoostError("busy", limits.NO_DESCRIPTORS)
        elif not isinstance(error, RoostError):
            log.error("an op failed", exc_info=error)
            where = self._services.log_path
            error = RoostError("internal", f"{type(error).__name__}; the details are in {where}")
        return error_line(request_id, error)
