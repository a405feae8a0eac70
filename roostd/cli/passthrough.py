"""Shows a tab's output on the user's terminal.

While the two have one size, the bytes pass straight through. Otherwise they would land in the
wrong places, so the part of the screen around the cursor is drawn instead.
"""

import os
import re

from roostd.terminal import copies, osc
from roostd.terminal.queries import QueryFilter
from roostd.terminal.repaint import crop, paint_cells
from roostd.terminal.screen import Screen

FOCUS_REPORTS = 1004
CURSOR_SHOWS, SGR_PIXELS = 25, 1016
# Always on: focus, so that a window in the background does not count as looking at the tab, and
# news of a change between light and dark.
OUR_REPORTS = b"\x1b[?1004h\x1b[?2031h"
# Terminals differ in how these start out, so the terminal keeps its own values for us.
SAVE_OWN_MODES = b"\x1b[?1007;1035;1036;1039s"
RESTORE_OWN_MODES = b"\x1b[?1007;1035;1036;1039r"
# Undoes whatever modes the tab's program had set.
RESTORE = (
    b"\x18\x1b[?2026l\x1b[<99u\x1b[?1047l\x1b[<99u\x1b[=0u\x1b[>4m\x1b[r"
    b"\x1b[?1;6;9;67;69;1000;1002;1003;1004;1005;1006;1015;1016;2004;2031l"
    b"\x1b[?7;25;1007h\x1b[2;4;20l\x1b>\x1b(B\x0f\x1b[0m\x1b]8;;\x1b\\\x1b[0 q\x1b[999B\r\n"
)
CLEAR = b"\x1b[H\x1b[2J"
# The input modes that RESTORE turns off, beyond those that the screen itself lists.
_MORE_INPUT_MODES = (67, SGR_PIXELS)
_ALTERNATE_SCREENS = {47, 1047, 1049}
_ALTERNATE_SCROLL, _KEYPAD = 1007, 66
_ENDS_OUR_REPORTS = re.compile(rb"\x1b\[\?(?:[0-9]+;)*(?:1004|2031)[0-9;]*l|\x1bc")
_MOUSE_REPORT = re.compile(rb"(\x1b\[<[0-9]+;[0-9]+;)([0-9]{1,5})(?=[Mm])")


def write(data: bytes) -> None:
    while data:
        data = data[os.write(1, data) :]


def input_modes(screen: Screen) -> bytes:
    """After RESTORE, this has a terminal send for each key and click what the program expects."""
    dec, kitty_flags, modify_other_keys = screen.input_modes()
    modes = sorted({*dec, *filter(screen.mode, _MORE_INPUT_MODES)} - _ALTERNATE_SCREENS)
    # First, since each screen has its own kitty flags. Only there does the wheel send arrows.
    out = b"\x1b[?1047h" if dec & _ALTERNATE_SCREENS else b""
    out += b"".join(b"\x1b=" if mode == _KEYPAD else b"\x1b[?%dh" % mode for mode in modes)
    out += b"" if _ALTERNATE_SCROLL in dec else b"\x1b[?1007l"
    return out + b"\x1b[=%du" % kitty_flags + b"\x1b[>4;2m" * modify_other_keys


def _keep_our_reports(ending: re.Match[bytes]) -> bytes:
    # Turning focus reports on again makes some terminals send one.
    return b"" if ending[0] in (b"\x1b[?1004l", b"\x1b[?2031l") else ending[0] + OUR_REPORTS


class Passthrough:
    def __init__(self, cols: int, rows: int) -> None:
        self._screen = Screen(cols, rows)
        self._queries: QueryFilter | None = None  # None while cropping.
        self._in_snapshot = False
        self._stale = False
        # The copies in the output that went straight through.
        self._scanner = osc.OscScanner()
        self._passed: list[copies.Copy] = []
        # While cropping: the modes that the terminal was given, and the first row that it shows.
        self._modes, self._top = b"", 0
        # Scroll what the user had on the screen into their history, rather than erase it.
        write(b"\n" * os.get_terminal_size(1).lines + SAVE_OWN_MODES + OUR_REPORTS)

    @property
    def size(self) -> tuple[int, int]:
        return self._screen.cols, self._screen.rows

    @property
    def wants_focus(self) -> bool:
        return self._screen.mode(FOCUS_REPORTS)

    def uncrop(self, keys: bytes) -> bytes:
        """Give mouse reports the tab's own rows."""
        if not self._top or self._screen.mode(SGR_PIXELS):
            return keys
        return _MOUSE_REPORT.sub(lambda it: b"%b%d" % (it[1], int(it[2]) + self._top), keys)

    def snapshot(self, data: bytes) -> None:
        if not self._in_snapshot:
            self._screen = Screen(*self.size)
        self._screen.feed(data)
        self._in_snapshot, self._stale = bool(data), True

    def output(self, data: bytes) -> None:
        self._screen.feed(data)
        if self._queries and not self._stale:
            self._passed = copies.found_in(self._scanner, data) or self._passed
            write(_ENDS_OUR_REPORTS.sub(_keep_our_reports, self._queries.feed(data)))
        else:
            self._stale = True

    def copy(self, copy: osc.Clipboard) -> None:
        if copy in self._passed:
            self._passed.remove(copy)
        else:
            # This may cut a sequence of the program's short, so the screen is drawn again.
            write(b"\x18" + copies.sequence_of(copy))
            self._stale = True

    def resize(self, cols: int, rows: int) -> None:
        self._screen.resize(cols, rows)
        # A terminal that has just been resized to match has reflowed the same text itself.
        self._stale |= self._queries is None or self.size != tuple(os.get_terminal_size(1))

    def flush(self) -> None:
        if self._stale and not self._in_snapshot:
            self.draw()

    def draw(self) -> None:
        self._scanner = osc.OscScanner()
        self._stale = False
        cols, rows = os.get_terminal_size(1)
        if self.size == (cols, rows) or not cols:
            self._queries, self._modes, self._top = QueryFilter(), b"", 0
            write(RESTORE + OUR_REPORTS + CLEAR + self._queries.feed(self._screen.repaint()))
            return
        modes = input_modes(self._screen)
        out = [] if modes == self._modes else [(RESTORE + OUR_REPORTS + modes + CLEAR).decode()]
        self._queries, self._modes = None, modes
        cursor_x, cursor_y, shows, shape = self._screen.cursor()
        top = self._top = max(cursor_y - rows + 1, 0)
        for y, row in enumerate(self._screen.cells(top, min(rows, self._screen.rows)), 1):
            out.append(f"\x1b[{y}H\x1b[K")
            paint_cells(crop(row.cells, cols), cols, out)
        out.append(f"\x1b[{cursor_y - top + 1};{cursor_x + 1}H\x1b[{shape} q")
        out.append(f"\x1b[?{CURSOR_SHOWS}{'h' if shows else 'l'}")
        write("".join(out).encode())
