"""A connection that shows one tab: a repaint, then its output, with input coming back."""

import re
from typing import Any

from msgspec import ValidationError, convert

from roost_protocol import RoostError, attach
from roost_protocol.limits import MAX_COLUMNS, MAX_ROWS, SESSION_PROTOCOL
from roost_protocol.ops.tabs import AttachReply, AttachRequest
from roost_protocol.shapes import Error
from roostd.daemon import routing
from roostd.daemon.connection import Connection, encode
from roostd.daemon.live_tab import LiveTab
from roostd.system import limits

# Past this, a viewer that can take a second snapshot skips output until it has caught up.
SKIP_OUTPUT_BYTES = 128 * 1024
# Focus and mouse reports, and a key's release.
TERMINAL_REPORTS = re.compile(rb"(?:\x1b\[(?:[IO]|<[0-9;]+[Mm]|[0-9:;]+:3[u~A-Z]))*")


def handshake(connection: Connection, message: dict[str, Any]) -> None:
    try:
        request = convert(message, AttachRequest)
        label, _, tab_id = request.attach.rpartition(":")
        if label:
            link, line = routing.link_for(connection, label), encode(message | {"attach": tab_id})
            connection.takeover = lambda unread: routing.tunnel(
                connection, link, line + b"\n" + unread
            )
            return
        live = _admit(connection, request)
    except (ValidationError, RoostError) as error:
        problem = (
            error if isinstance(error, RoostError) else RoostError("invalid-param", str(error))
        )
        refusal = {"ok": False, "error": Error(problem.code, problem.message)}
        connection.channel.write(encode(refusal) + b"\n")
        connection.takeover = lambda _: connection.channel.close_when_sent()
        return
    connection.takeover = lambda unread: Viewer(connection, live, request).receive(unread)


def _admit(connection: Connection, request: AttachRequest) -> LiveTab:
    daemon = connection.daemon
    if daemon.stopping:
        raise RoostError("shutting-down", "the daemon is stopping")
    if request.protocol_version != SESSION_PROTOCOL:
        raise RoostError("not-supported", f"this daemon speaks session protocol {SESSION_PROTOCOL}")
    if request.session_id not in (None, daemon.session_id):
        raise RoostError("session-mismatch", "the daemon has restarted: call session.identify")
    if "vt" not in request.kinds:
        raise RoostError("not-supported", 'the only kind of snapshot here is "vt"')
    return daemon.tabs.live(request.attach)


class Viewer:
    def __init__(self, connection: Connection, live: LiveTab, request: AttachRequest) -> None:
        self._live = live
        self._channel = channel = connection.channel
        self._repaints, self._history = request.repaints, request.history
        self._splitter = attach.FrameSplitter()
        self._behind = False
        if request.focus and request.cols and request.rows:
            live.resize(request.cols, request.rows)
        pump = live.pump
        reply = AttachReply(
            ok=True,
            kind="vt",
            mode="snapshot",
            seq=pump.sequence,
            server_epoch=int(connection.daemon.session_id[:12], 16),
            tab_generation=1,
            snapshot_cols=pump.screen.cols,
            snapshot_rows=pump.screen.rows,
            typed_in=live.tab.typed_in,
        )
        channel.write(encode(reply) + b"\n" + attach.MAGIC + self._snapshot())
        self._allowance = len(channel.unsent) + limits.MAX_UNREAD_STREAM_BYTES
        pump.viewers.append(self)
        connection.cleanups["attach"] = lambda: pump.viewers.remove(self)
        channel.on_data = self.receive
        channel.on_drained = self._catch_up

    def receive(self, data: bytes) -> None:
        try:
            for kind, payload in self._splitter.feed(data):
                if self._live.closed:
                    return
                if kind == attach.INPUT:
                    self._live.type(payload)
                    if not TERMINAL_REPORTS.fullmatch(payload):
                        self._live.tab.typed_in = True
                elif kind == attach.RESIZE and len(payload) == attach.SIZE_BODY.size:
                    cols, rows, _, _ = attach.SIZE_BODY.unpack(payload)
                    if cols and rows:
                        self._live.resize(min(cols, MAX_COLUMNS), min(rows, MAX_ROWS))
                else:
                    raise RoostError("parse-error", f"a client cannot send this frame ({kind:#x})")
        except RoostError as error:
            self._channel.write(
                attach.frame(attach.ERROR, encode(Error(error.code, error.message)))
            )
            self._channel.close_when_sent()

    def show(self, sequence: int, data: bytes) -> None:
        unsent = len(self._channel.unsent)
        if self._behind or (self._repaints and unsent > SKIP_OUTPUT_BYTES):
            self._behind = True
        elif unsent > self._allowance:
            self._channel.close()
        else:
            self._channel.write(attach.frame(attach.OUTPUT, attach.SEQUENCE.pack(sequence) + data))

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

    def _snapshot(self) -> bytes:
        repaint = self._live.pump.screen.repaint(history=self._history)
        return attach.frames(attach.SNAPSHOT, repaint) + attach.frame(attach.SNAPSHOT)
