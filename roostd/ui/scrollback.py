"""A frozen copy of a tab, to scroll, search and copy from.

Rows are numbered from the top of the screen, so the history's are negative. The view starts from
what the pane shows, and gains the history when the daemon has sent it.
"""

import re

from roostd.terminal.ghostty import Cell, Style
from roostd.terminal.screen import Screen
from roostd.ui.layout import Rect
from roostd.ui.pane import paint_row

Point = tuple[int, int]  # Row, column.

BLANK = Cell("", 1, Style(), "")
MATCH = Style(foreground=0, background=11)
MOVES = {
    "up": (-1, 0),
    "k": (-1, 0),
    "down": (1, 0),
    "j": (1, 0),
    "left": (0, -1),
    "h": (0, -1),
    "right": (0, 1),
    "l": (0, 1),
}
PAGES = {"page up": -1.0, "ctrl u": -0.5, "page down": 1.0, "ctrl f": 1.0, "ctrl d": 0.5}


class Scrollback:
    def __init__(self, ref: str, screen: Screen, rect: Rect, top: int) -> None:
        self.ref, self.rect, self.top = ref, rect, top
        self.screen = Screen.load(screen.save())
        x, y, _, _ = screen.cursor()
        self.cursor: Point = (y, x)
        self.anchor: Point | None = None
        self.query = ""
        self.complete = False
        # Rows that were scrolled past the top before the history came.
        self._owed = 0
        # The last move was to the top, which is further up once the history has come.
        self._wants_top = False

    @property
    def bottom(self) -> int:
        return max(self.screen.rows - self.rect.height, 0)

    def take_history(self, screen: Screen) -> None:
        self.screen, self.complete = screen, True
        self.press("g") if self._wants_top else self.scroll(0)

    def scroll(self, rows: int) -> None:
        self._wants_top = False
        wanted = self.top + self._owed + rows
        self.top = min(max(wanted, -self.screen.history_rows()), self.bottom)
        self._owed = 0 if self.complete else min(wanted - self.top, 0)
        row = min(max(self.cursor[0], self.top), self.top + self.rect.height - 1)
        self.cursor = (min(row, self.screen.rows - 1), self.cursor[1])

    def move_to(self, row: int, column: int) -> None:
        self._wants_top = False
        row = min(max(row, -self.screen.history_rows()), self.screen.rows - 1)
        self.cursor = (row, min(max(column, 0), self.screen.cols - 1))
        self.top = min(max(self.top, row - self.rect.height + 1), row)

    def press(self, key: str) -> None:
        row, column = self.cursor
        if key in MOVES:
            self.move_to(row + MOVES[key][0], column + MOVES[key][1])
        elif key in PAGES:
            self.scroll(int(PAGES[key] * self.rect.height))
        elif key in ("g", "G"):
            self.move_to(-self.screen.history_rows() if key == "g" else self.screen.rows, 0)
            self._owed, self._wants_top = 0, key == "g"
        elif key in ("0", "home", "$", "end"):
            self.move_to(row, 0 if key in ("0", "home") else len(self._cells(row)) - 1)
        elif key in ("v", " "):
            self.anchor = None if self.anchor else self.cursor
        elif key == "V":
            self.anchor = (row, 0)
            self.move_to(row, self.screen.cols)

    def search(self, *, upwards: bool) -> bool:
        """Go to the next match, wrapping round."""
        first = -self.screen.history_rows()
        lines = self.screen.text(first, self.screen.rows - first)
        found = [
            (row, start)
            for row, line in enumerate(lines, first)
            if self.query and self._fold(self.query) in self._fold(line)
            for start, _ in self._matches(self._cells(row))
        ]
        if upwards:
            ahead = [point for point in found if point < self.cursor][-1:] or found[-1:]
        else:
            ahead = [point for point in found if point > self.cursor][:1] or found[:1]
        if ahead:
            self.move_to(*ahead[0])
        return bool(ahead)

    def selected_text(self) -> str:
        """With no selection, the cursor's line."""
        start, end = self._span() or ((self.cursor[0], 0), (self.cursor[0], self.screen.cols))
        pieces = []
        for y, row in enumerate(self.screen.cells(start[0], end[0] - start[0] + 1), start[0]):
            left, right = start[1] if y == start[0] else 0, end[1] + 1 if y == end[0] else None
            text = "".join(cell.text or " " for cell in row.cells[left:right] if cell.width)
            pieces.append(text if row.wrapped and y < end[0] else text.rstrip() + "\n")
        return "".join(pieces).removesuffix("\n")

    def lines(self) -> list[str]:
        count, span = min(self.rect.height, self.screen.rows - self.top), self._span()
        lines = []
        for y, row in enumerate(self.screen.cells(self.top, count), self.top):
            cells = list(row.cells)
            for start, end in self._matches(cells):
                cells[start:end] = [cell._replace(style=MATCH) for cell in cells[start:end]]
            if span and span[0][0] <= y <= span[1][0]:
                cells += [BLANK] * (self.screen.cols - len(cells))
                cells = [
                    _inverted(cell) if span[0] <= (y, x) <= span[1] else cell
                    for x, cell in enumerate(cells)
                ]
            lines.append(paint_row(cells, self.rect))
        return lines + [paint_row([], self.rect)] * (self.rect.height - count)

    def _span(self) -> tuple[Point, Point] | None:
        ends = (self.anchor or self.cursor, self.cursor)
        return (min(ends), max(ends)) if self.anchor else None

    def _cells(self, row: int) -> list[Cell]:
        return self.screen.cells(row, 1)[0].cells

    def _fold(self, text: str) -> str:
        """A query with a capital in it matches case."""
        return text if self.query != self.query.lower() else text.lower()

    def _matches(self, cells: list[Cell]) -> list[tuple[int, int]]:
        """The columns of each match in a row."""
        if not self.query:
            return []
        letters = [
            (x, letter)
            for x, cell in enumerate(cells)
            if cell.width
            for letter in self._fold(cell.text or " ")
        ]
        found = re.finditer(re.escape(self.query), "".join(letter for _, letter in letters))
        return [(letters[it.start()][0], letters[it.end() - 1][0] + 1) for it in found]


def _inverted(cell: Cell) -> Cell:
    style = cell.style._replace(inverse=not cell.style.inverse)
    return cell._replace(text=cell.text or " " * bool(cell.width), style=style)
