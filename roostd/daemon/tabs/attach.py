"""A connection that shows one tab: a repaint, then its output, with input coming back."""

import re
from functools import partial
from typing import Any

from msgspec import ValidationError, convert

from roost_protocol import RoostError, attach, timed_input
from roost_protocol.limits import MAX_COLUMNS, MAX_ROWS, SESSION_PROTOCOL
from roost_protocol.ops.tabs import AttachReply, AttachRequest
from roost_protocol.ref import Ref
from roost_protocol.shapes import Error
from roostd.daemon.hosts import routing
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.connection import Connection, encode
from roostd.daemon.tabs.live_tab import LiveTab, Terminals
from roostd.system import limits
from roostd.terminal import copies

# Past this, a viewer that can take a second snapshot skips output until it has caught up.
SKIP_OUTPUT_BYTES = 128 * 1024
# The rest of a copy this long is left out of the output, for a viewer that gets it in frames.
LONG_COPY_BYTES = 16 * 1024
# Focus and mouse reports, and a key's release.
TERMINAL_REPORTS = re.compile(rb"(?:\x1b\[(?:[IO]|<[0-9;]+[Mm]|[0-9:;]+:3[u~A-Z]))*")


class Attaching:
    def __init__(self, terminals: Terminals, fleet: Fleet, session_id: str) -> None:
        self._terminals, self._reactor = terminals, terminals.reactor
        self._fleet, self._session_id = fleet, session_id

    def handshake(self, connection: Connection, message: dict[str, Any]) -> None:
        try:
            request = convert(message, AttachRequest)
            if not (ref := Ref.parse(request.attach)).is_local:
                link = routing.link_for(self._fleet, connection, ref.host)
                first = encode(message | {"attach": ref.name}) + b"\n"
                routing.tunnel(self._reactor.loop, connection, link, first)
                return
            live, epoch = self._admit(request, ref), int(self._session_id[:12], 16)
        except (ValidationError, RoostError) as error:
            problem = (
                error if isinstance(error, RoostError) else RoostError("invalid-param", str(error))
            )
            refusal = {"ok": False, "error": Error(problem.code, problem.message)}
            connection.channel.write(encode(refusal) + b"\n")
            connection.takeover = lambda _: connection.channel.close_when_sent()
            return
        viewer = partial(Viewer, self._reactor, connection, live, request, epoch)
        connection.takeover = lambda unread: viewer().receive(unread)

    def _admit(self, request: AttachRequest, ref: Ref) -> LiveTab:
        if self._reactor.stopping:
            raise RoostError("shutting-down", "the daemon is stopping")
        if request.protocol_version != SESSION_PROTOCOL:
            problem = f"this daemon speaks session protocol {SESSION_PROTOCOL}"
            raise RoostError("not-supported", problem)
        if request.session_id not in (None, self._session_id):
            raise RoostError("session-mismatch", "the daemon has restarted: call session.identify")
        if "vt" not in request.kinds:
            raise RoostError("not-supported", 'the only kind of snapshot here is "vt"')
        tab_id = self._reactor.workspace.tab_id_of(ref.agent_id) if ref.agent_id else ref.name
        return self._terminals.live(tab_id)


class Viewer:
    def __init__(
        self,
        reactor: Reactor,
        client: Connection,
        live: LiveTab,
        request: AttachRequest,
        epoch: int,
    ) -> None:
        self._reactor, self._live = reactor, live
        self._channel = channel = client.channel
        self._repaints, self._history = request.repaints, request.history
        self._splitter = attach.FrameSplitter()
        self._behind = False
        self._takes_copies = request.copies and request.repaints
        self._skipping_copy = False
        # Only the newest for each target waits for a viewer that is behind.
        self._copies: dict[str, copies.Copy] = {}
        self._gate = timed_input.Gate(timed_input.clock()) if request.beats else None
        if request.focus and request.cols and request.rows:
            with reactor.apply(live.id):
                live.resize(request.cols, request.rows)
        pump = live.pump
        reply = AttachReply(
            ok=True,
            kind="vt",
            mode="snapshot",
            seq=pump.sequence,
            server_epoch=epoch,
            tab_generation=1,
            snapshot_cols=pump.screen.cols,
            snapshot_rows=pump.screen.rows,
            copies=self._takes_copies,
            typed_in=live.tab.typed_in,
            beat=timed_input.clock() if request.beats else None,
        )
        channel.write(encode(reply) + b"\n" + attach.MAGIC + self._snapshot())
        self._allowance = len(channel.unsent) + limits.MAX_UNREAD_STREAM_BYTES
        pump.viewers.append(self)
        client.cleanups["attach"] = lambda: pump.viewers.remove(self)
        channel.on_data = self.receive
        channel.on_drained = self._catch_up

    def receive(self, data: bytes) -> None:
        if gate := self._gate:
            gate.heard(len(data), timed_input.clock())
        try:
            for kind, payload in self._splitter.feed(data):
                if gate and kind == attach.TIMED_INPUT and len(payload) >= timed_input.STAMP.size:
                    kind, payload = attach.INPUT, gate.admit(payload)
                    self._channel.write(gate.beat(timed_input.clock()))
                    if len(self._channel.unsent) > self._allowance:
                        self._channel.close()
                    if not payload:
                        continue
                with self._reactor.apply(self._live.id, can_wait=kind == attach.INPUT):
                    if not self._live.closed:
                        self._take(kind, payload)
        except RoostError as error:
            self._channel.write(
                attach.frame(attach.ERROR, encode(Error(error.code, error.message)))
            )
            self._channel.close_when_sent()

    def _take(self, kind: int, payload: bytes) -> None:
        if kind == attach.INPUT:
            self._live.type(payload)
            if not TERMINAL_REPORTS.fullmatch(payload):
                self._live.note_key()
        elif kind == attach.RESIZE and len(payload) == attach.SIZE_BODY.size:
            cols, rows, _, _ = attach.SIZE_BODY.unpack(payload)
            if cols and rows:
                self._live.resize(min(cols, MAX_COLUMNS), min(rows, MAX_ROWS))
        else:
            raise RoostError("parse-error", f"a client cannot send this frame ({kind:#x})")

    def show(self, sequence: int, data: bytes) -> None:
        unsent = len(self._channel.unsent)
        if self._takes_copies and self._skips_copy():
            return
        if self._behind or (self._repaints and unsent > SKIP_OUTPUT_BYTES):
            self._behind = True
        elif unsent > self._allowance:
            self._channel.close()
        else:
            self._channel.write(attach.frame(attach.OUTPUT, attach.SEQUENCE.pack(sequence) + data))

    def _skips_copy(self) -> bool:
        """A snapshot replaces the read in which a long copy is noticed, and that of its end."""
        length, was_skipping = self._live.pump.unfinished_copy, self._skipping_copy
        self._skipping_copy = length > (0 if was_skipping else LONG_COPY_BYTES)
        if self._skipping_copy != was_skipping:
            self._behind = True
            if not self._channel.unsent:
                self._catch_up()
        return self._skipping_copy or was_skipping

    def copied(self, copy: copies.Copy) -> None:
        if self._takes_copies:
            self._copies[getattr(copy, "target", "")] = copy
            if len(self._channel.unsent) <= SKIP_OUTPUT_BYTES:
                self._send_copies()

    def _send_copies(self) -> None:
        waiting, self._copies = self._copies, {}
        if waiting:
            self._channel.write(b"".join(map(copies.frames_of, waiting.values())))

    def resized(self, cols: int, rows: int) -> None:
        if self._repaints and not self._history:
            # It has no history to reflow, so its rows would come out differently from ours.
            self._behind = True
            if not self._channel.unsent:
                self._catch_up()
        elif self._repaints and not self._behind:
            self._channel.write(attach.size_frame(attach.RESIZED, cols, rows))

    def ended(self, sequence: int, code: int) -> None:
        self._catch_up()
        self._channel.write(attach.frame(attach.EXIT, attach.EXIT_BODY.pack(sequence, code)))
        self._channel.close_when_sent()

    def _catch_up(self) -> None:
        if self._behind:
            self._behind = False
            screen = self._live.pump.screen
            self._channel.write(
                attach.size_frame(attach.RESIZED, screen.cols, screen.rows) + self._snapshot()
            )
        self._send_copies()

    def _snapshot(self) -> bytes:
        # After a snapshot, the rest of a copy would be taken for text.
        self._skipping_copy = self._takes_copies and self._live.pump.unfinished_copy > 0
        repaint = self._live.pump.screen.repaint(history=self._history)
        return attach.frames(attach.SNAPSHOT, repaint) + attach.frame(attach.SNAPSHOT)
