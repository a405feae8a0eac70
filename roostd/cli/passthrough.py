"""Shows a tab's output on the user's terminal.

While the two have one size, the bytes pass straight through. Otherwise they would land in the
wrong places, so the part of the screen around the cursor is drawn instead.
"""

import os

from roostd.terminal.queries import QueryFilter
from roostd.terminal.repaint import crop, paint_cells
from roostd.terminal.screen import BRACKETED_PASTE, Screen

FOCUS_REPORTS = 1004
# Always on, so that a window in the background does not count as looking at the tab.
REPORT_FOCUS = b"\x1b[?1004h"
# Undoes whatever modes the tab's program had set.
RESTORE = (
    b"\x18\x1b[?2026l\x1b[<99u\x1b[?1047l\x1b[<99u\x1b[=0u\x1b[>4m\x1b[r"
    b"\x1b[?1;6;9;69;1000;1002;1003;1004;1005;1006;1015;1016;2004;2031l\x1b[?7;25h\x1b[4l\x1b>"
    b"\x1b(B\x0f\x1b[0m\x1b]8;;\x1b\\\x1b[0 q\x1b[999B\r\n"
)
CLEAR = b"\x1b[H\x1b[2J"


def write(data: bytes) -> None:
    while data:
        data = data[os.write(1, data) :]


class Passthrough:
    def __init__(self, cols: int, rows: int) -> None:
        self._screen = Screen(cols, rows)
        self._queries: QueryFilter | None = None  # None while cropping.
        self._in_snapshot = False
        self._stale = False
        # Scroll what the user had on the screen into their history, rather than erase it.
        write(b"\n" * os.get_terminal_size(1).lines + REPORT_FOCUS)

    @property
    def size(self) -> tuple[int, int]:
        return self._screen.cols, self._screen.rows

    @property
    def wants_focus(self) -> bool:
        return self._screen.mode(FOCUS_REPORTS)

    def snapshot(self, data: bytes) -> None:
        if not self._in_snapshot:
            self._screen = Screen(*self.size)
        self._screen.feed(data)
        self._in_snapshot, self._stale = bool(data), True

    def output(self, data: bytes) -> None:
        self._screen.feed(data)
        if self._queries and not self._stale:
            write(self._queries.feed(data).replace(b"\x1b[?1004l", b""))
        else:
            self._stale = True

    def resize(self, cols: int, rows: int) -> None:
        self._screen.resize(cols, rows)
        # A terminal that has just been resized to match has reflowed the same text itself.
        self._stale |= self._queries is None or self.size != tuple(os.get_terminal_size(1))

    def flush(self) -> None:
        if self._stale and not self._in_snapshot:
            self.draw()

    def draw(self) -> None:
        self._stale = False
        cols, rows = os.get_terminal_size(1)
        if self.size == (cols, rows) or not cols:
            self._queries = QueryFilter()
            write(RESTORE + REPORT_FOCUS + CLEAR + self._queries.feed(self._screen.repaint()))
            return
        out = [(RESTORE + REPORT_FOCUS).decode()] if self._queries else []
        self._queries = None
        cursor_x, cursor_y, _, _ = self._screen.cursor()
        top = max(cursor_y - rows + 1, 0)
        for y, row in enumerate(self._screen.cells(top, min(rows, self._screen.rows)), 1):
            out.append(f"\x1b[{y}H\x1b[K")
            paint_cells(crop(row.cells, cols), cols, out)
        paste = "h" if self._screen.mode(BRACKETED_PASTE) else "l"
        out.append(f"\x1b[{cursor_y - top + 1};{cursor_x + 1}H\x1b[?{BRACKETED_PASTE}{paste}")
        write("".join(out).encode())
