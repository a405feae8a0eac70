"""A manifest's `[input_box]`: how to find the box that has the cursor, and read what is in it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from roostd.brands import tables


class View(NamedTuple):
    """A screen's rows, and its cursor."""

    rows: Sequence[str]
    row: int
    column: int
    cursor_shows: bool = True
    # What follows the cursor on its row is dimmed, as a placeholder or a suggestion is.
    faint_after_cursor: bool = False


class Box(NamedTuple):
    rows: range
    text: str


class InputBox(tables.Table, frozen=True):
    """Regular expressions, each matched at the start of a row."""

    # The margins of its first row and of the others.
    first: str
    rest: str
    # The rows on either side of it.
    above: str = ""
    below: str = "$"
    placeholder: str = "(?!)"
    # For an agent whose menus look like its box, but hide the cursor.
    needs_cursor: bool = False

    def find(self, view: View) -> Box | None:
        if self.needs_cursor and not view.cursor_shows:
            return None
        rows = [*view.rows, ""]  # Also the row above the first.
        top, end = view.row, view.row + 1
        while not ((margin := re.match(self.first, rows[top])) and self._opens(rows[top - 1])):
            if top == 0 or not re.match(self.rest, rows[top]):
                return None
            top -= 1
        while not re.match(self.below, rows[end]):
            if end == len(view.rows) or not re.match(self.rest, rows[end]):
                return None
            end += 1
        others = (re.sub(f"^(?:{self.rest})", "", row) for row in rows[top + 1 : end])
        text = "\n".join([rows[top][margin.end() :], *others]).strip()
        at_start = view.row == top and view.column <= margin.end()
        is_hint = at_start and (view.faint_after_cursor or re.match(self.placeholder, text))
        return Box(range(top, end), "" if is_hint else text)

    def _opens(self, row: str) -> bool:
        return re.match(self.above, row) is not None
