"""One attached tab: its own emulator, and the rows to draw from it."""

from collections.abc import Callable
from time import monotonic
from typing import Protocol

from msgspec import json

from roost_protocol import RoostError, attach
from roost_protocol.client import Json
from roost_protocol.limits import MAX_COLUMNS, MAX_ROWS
from roost_protocol.ref import Ref
from roost_protocol.timed_input import STALE_SECONDS, Sender, clock
from roostd.system.limits import MAX_SCROLLBACK_ROWS
from roostd.terminal import copies
from roostd.terminal.ghostty import Cell
from roostd.terminal.repaint import crop, paint_cells
from roostd.terminal.screen import InputModes, Screen
from roostd.ui.clipboard.copying import Clipboard
from roostd.ui.daemon_link import DaemonLink
from roostd.ui.layout import Rect
from roostd.ui.outer import Outer
from roostd.ui.reactor import Stream, Timer

REATTACH_SECONDS = 0.5
# Enough to scroll in until the daemon's history has come.
PANE_SCROLLBACK_ROWS = 2000
FOCUS_REPORTS, SYNCHRONIZED_OUTPUT = 1004, 2026
# A program that never ends its synchronized update is drawn anyway after this long.
MAX_HOLD_SECONDS = 0.5


class Surroundings(Protocol):
    link: DaemonLink
    outer: Outer
    clipboard: Clipboard
    # For a tab with an upload under way: what takes its keys meanwhile.
    held_keys: dict[str, Callable[[bytes], None]]
    request_draw: Callable[..., None]
    # The size that this client last gave each tab.
    sizes: dict[str, tuple[int, int]]

    @property
    def pane(self) -> "Pane | None":
        """The focused one."""

    def is_roomy(self) -> bool: ...


class Attachment:
    """An attach connection, decoded into a screen. A snapshot replaces it only once complete."""

    def __init__(
        self,
        link: DaemonLink,
        ref: str,
        on_change: Callable[[bytes | None], None],
        on_lost: Callable[[], None],
        *,
        history: bool = False,
    ) -> None:
        self.screen: Screen | None = None
        self.on_bell: Callable[[], None] = lambda: None
        self.on_dropped: Callable[[], None] = lambda: None
        self.on_copy: Callable[[copies.Copy], None] = lambda _: None
        self._copies = copies.Receiver(framed=True)
        self.typed_in = False
        is_remote = not Ref.parse(ref).is_local
        self._sender = Sender(clock(), timed=is_remote)
        self._loop, self._stall = link.loop, Timer(link.loop, self._check_stall)
        self._on_change, self._on_lost = on_change, on_lost
        self._size = (80, 24)
        self._scrollback = MAX_SCROLLBACK_ROWS if history else PANE_SCROLLBACK_ROWS
        self._incoming: Screen | None = None
        self._frames = attach.FrameSplitter()
        self.stream = Stream(link.loop, link.path, self._on_reply, self._fail)
        handshake = {"attach": ref, "kinds": ["vt"], "repaints": True, "history": history}
        self.stream.send(json.encode(handshake | {"beats": is_remote, "copies": True}) + b"\n")

    def type(self, data: bytes) -> None:
        self._send(self._sender.type(data, clock()))

    def close(self) -> None:
        if self._sender.holding and not self.stream.closed:
            # Keys that were typed just before the pane closed still have their chance.
            self._on_change, self._on_lost = lambda _: None, lambda: None
            self._loop.call_later(STALE_SECONDS, self._fail)
        else:
            self._stall.cancel()
            self.stream.close()

    def _send(self, frames: bytes) -> None:
        if frames:
            self.stream.send(frames)
        if self._sender.take_dropped():
            self.on_dropped()
        if (stalls_at := self._sender.stalls_at) is not None:
            self._stall.set(max(stalls_at - clock(), 0))

    def _check_stall(self) -> None:
        if (stalls_at := self._sender.stalls_at) is None or self.stream.closed:
            return
        if stalls_at > clock():
            self._stall.set(stalls_at - clock())
        else:
            self.on_dropped()

    def _on_reply(self, reply: Json) -> None:
        if reply.get("ok"):
            self._size = _sane(reply["snapshot_cols"], reply["snapshot_rows"])
            self.typed_in = reply.get("typed_in", False)
            self._copies = copies.Receiver(framed=bool(reply.get("copies")))
            self.stream.on_bytes = self._on_bytes
            self._send(self._sender.take_reply(reply.get("beat"), clock()))
        else:
            self._fail()

    def _on_bytes(self, data: bytes) -> None:
        try:
            frames = self._frames.feed(data)
        except RoostError:
            self._fail()
            return
        output = []
        self._sender.heard(clock())
        for kind, payload in frames:
            for copy in self._copies.take(kind, payload):
                self.on_copy(copy)
            if kind == attach.OUTPUT:
                output.append(payload[attach.SEQUENCE.size :])
            elif kind == attach.RESIZED and len(payload) == attach.SIZE_BODY.size:
                self._size = _sane(*attach.SIZE_BODY.unpack(payload)[:2])
            elif kind == attach.BEAT:
                self._send(self._sender.take_beat(payload, clock()))
            elif kind == attach.SNAPSHOT:
                self._show(output)
                self._take_snapshot(payload)
        self._show(output)

    def _show(self, output: list[bytes]) -> None:
        if output and self.screen:
            data = b"".join(output)
            self.screen.feed(data)
            self._on_change(data)
        output.clear()

    def _take_snapshot(self, payload: bytes) -> None:
        self._incoming = self._incoming or Screen(
            *self._size, on_bell=lambda: self.on_bell(), scrollback=self._scrollback
        )
        self._incoming.feed(payload)
        if not payload:
            self.screen, self._incoming = self._incoming, None
            self._on_change(None)

    def _fail(self) -> None:
        self.stream.close()
        if self._sender.unconfirmed:
            self.on_dropped()
        self._on_lost()


class Pane:
    def __init__(self, around: Surroundings, ref: str, rect: Rect) -> None:
        self.ref, self.rect = ref, rect
        self.screen: Screen | None = None
        self.cursor: tuple[int, int] | None = None
        # A hidden cursor has a place too: an input method opens its window there.
        self.cursor_shows = False
        self.cursor_shape = 0
        # The first of the tab's rows that is shown, when it has more than fit.
        self.top = 0
        self._around = around
        self._rows: dict[int, str] = {}
        self._changed = self._focused = self._has_typed = False
        self._held_since: float | None = None
        self._retry = Timer(around.link.loop, self._attach)
        self._attach()

    @property
    def live(self) -> bool:
        return self._attachment.screen is not None and not self._attachment.stream.closed

    @property
    def size(self) -> tuple[int, int]:
        return max(self.rect.width, 1), max(self.rect.height, 1)

    @property
    def tab_size(self) -> tuple[int, int]:
        return (self.screen.cols, self.screen.rows) if self.screen else self.size

    def modes(self) -> InputModes:
        return self.screen.input_modes() if self.screen else InputModes()

    def move_to(self, rect: Rect) -> None:
        if rect != self.rect:
            self.rect = rect
            self._rows.clear()
            if self._owns_size() or self._may_adopt():
                self._take_size()

    def type(self, data: bytes) -> None:
        self._around.held_keys.get(self.ref, self.type_now)(data)

    def type_now(self, data: bytes) -> None:
        """Keys that come while the tab is out of reach are dropped, never saved up."""
        self._has_typed = True
        if data and self._attachment.stream.closed:
            self._say_dropped()
        elif data:
            self._take_size()
            self.report(data)

    def fit(self) -> None:
        if not self._attachment.stream.closed:
            self._take_size()

    def report(self, data: bytes) -> None:
        """Send what is not typing, and so takes no size."""
        if not self._attachment.stream.closed:
            self._attachment.type(data)

    def set_focus(self, focused: bool) -> None:
        if focused != self._focused and self.screen and self.screen.mode(FOCUS_REPORTS):
            self.report(b"\x1b[I" if focused else b"\x1b[O")
        self._focused = focused

    def close(self) -> None:
        self.set_focus(False)
        self._retry.cancel()
        self._attachment.close()

    def lines(self) -> list[str]:
        if self.screen and (self._changed or not self._rows) and not self._is_held(self.screen):
            self._redraw(self.screen)
        blank = paint_row([], self.rect)
        return [self._rows.get(self.top + y, blank) for y in range(self.rect.height)]

    def _attach(self) -> None:
        self._attachment = Attachment(self._around.link, self.ref, self._on_change, self._on_lost)
        self._attachment.on_bell = self._ring
        self._attachment.on_copy = self._copy
        self._attachment.on_dropped = self._say_dropped
        self._asked = (0, 0)

    def _say_dropped(self) -> None:
        if self._has_typed:
            self._around.link.say_now(f"Keys dropped: tab {self.ref} was out of reach")

    def _copy(self, copy: copies.Copy) -> None:
        self._around.clipboard.take_from_program(self.ref, copy, focused=self is self._around.pane)

    def _ring(self) -> None:
        if self is self._around.pane:
            self._around.outer.write("\a")

    def _on_lost(self) -> None:
        self._retry.set(REATTACH_SECONDS)
        self._around.request_draw()

    def _on_change(self, output: bytes | None) -> None:
        self._changed = True
        if output is None:
            first, self.screen = self.screen is None, self._attachment.screen
            self._rows.clear()
            self._asked = (0, 0)
            if first and self._focused:
                self._focused = False  # Only now is it known whether the program wants to hear.
                self.set_focus(True)
            if first and (self._owns_size() or self._may_adopt()):
                self._take_size()
        self._around.request_draw()

    def _owns_size(self) -> bool:
        given = self._around.sizes.get(self.ref)
        return self.screen is not None and given in (self.tab_size, self._asked)

    def _may_adopt(self) -> bool:
        return self.live and not self._attachment.typed_in and self._around.is_roomy()

    def _take_size(self) -> None:
        self._around.sizes[self.ref] = self.size
        if self.size != (self._asked if any(self._asked) else self.screen and self.tab_size):
            self._asked = self.size
            self._attachment.stream.send(attach.size_frame(attach.RESIZE, *self.size))

    def _is_held(self, screen: Screen) -> bool:
        if not screen.mode(SYNCHRONIZED_OUTPUT) or not self._rows:
            self._held_since = None
            return False
        self._held_since = self._held_since or monotonic()
        if (left := self._held_since + MAX_HOLD_SECONDS - monotonic()) > 0:
            self._around.request_draw(left)
        return left > 0

    def _redraw(self, screen: Screen) -> None:
        self._changed = False
        for y, row in screen.changed_rows(everything=not self._rows):
            self._rows[y] = paint_row(row.cells, self.rect)
        x, y, visible, self.cursor_shape = screen.cursor()
        last = y
        if not visible and screen.rows > self.rect.height:
            lines = screen.text(0, screen.rows)
            last = max((at for at, line in enumerate(lines) if line), default=0)
        self.top = max(last - self.rect.height + 1, 0)
        width, height = self.size
        self.cursor = (min(x, width - 1), min(max(y - self.top, 0), height - 1))
        self.cursor_shows = visible and x < width


def paint_row(cells: list[Cell], rect: Rect) -> str:
    out = [f"\x1b[0m\x1b[{rect.width}X"]
    paint_cells(crop(cells, rect.width), rect.width, out, rect.x)
    return "".join(out)


def _sane(cols: int, rows: int) -> tuple[int, int]:
    """A host chooses these, and we allocate for them."""
    return min(max(cols, 1), MAX_COLUMNS), min(max(rows, 1), MAX_ROWS)
