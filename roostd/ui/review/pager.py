"""A cursor and a window on lines that each take some rows. Pure.

Only the lines near the window are ever measured, so the length of the whole costs nothing.
"""

from collections.abc import Callable

# A line, and one of its rows.
Position = tuple[int, int]


class Pager:
    def __init__(self, count: int, height_of: Callable[[int], int]) -> None:
        self._count, self._height_of = count, height_of
        self.cursor: Position = (0, 0)
        self.top: Position = (0, 0)
        self.page = 1

    @property
    def line(self) -> int:
        return self.cursor[0]

    def step(self, by: int) -> bool:
        """To the next line, or through one that is too tall to see at once. False at the end."""
        before = self.cursor
        if self._height_of(self.line) > self.page:
            self.cursor = self._walk(before, by)
        elif 0 <= self.line + by < self._count:
            self.cursor = (self.line + by, 0)
        return self.cursor != before

    def scroll(self, rows: int) -> bool:
        before = self.cursor
        self.top, self.cursor = self._walk(self.top, rows), self._walk(before, rows)
        return self.cursor != before

    def jump(self, line: int, rows_above: int | None = None) -> None:
        self.cursor = (max(min(line, self._count - 1), 0), 0)
        self.top = self._walk(self.cursor, -(self.page // 4 if rows_above is None else rows_above))

    def window(self, page: int) -> list[Position]:
        """The rows to show. They hold the cursor, and all of its line if that fits."""
        self.page = page
        self.cursor, self.top = self._walk(self.cursor, 0), self._walk(self.top, 0)
        first = last = self.cursor
        if (height := self._height_of(self.line)) <= page:
            first, last = (self.line, 0), (self.line, height - 1)
        end = (self._count - 1, self._height_of(self._count - 1) - 1)
        self.top = min(max(self.top, self._walk(last, 1 - page)), first, self._walk(end, 1 - page))
        shown = [self.top]
        while len(shown) < page and shown[-1] != end:
            shown.append(self._walk(shown[-1], 1))
        return shown

    def _walk(self, start: Position, rows: int) -> Position:
        line, row = start[0], min(start[1], self._height_of(start[0]) - 1) + rows
        while row < 0 and line > 0:
            line -= 1
            row += self._height_of(line)
        while row >= self._height_of(line) and line < self._count - 1:
            row -= self._height_of(line)
            line += 1
        return line, max(min(row, self._height_of(line) - 1), 0)
