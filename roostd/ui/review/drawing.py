"""Lay a review out: the files beside the diff where there is room, and else above it."""

from collections import Counter
from typing import Any, NamedTuple

import urwid

from roost_protocol.client import Json
from roostd.ui import model
from roostd.ui.inbox import detail
from roostd.ui.inbox.drawing import SIDE_BY_SIDE_COLUMNS, filled
from roostd.ui.layout import Rect
from roostd.ui.review.notes import Note
from roostd.ui.review.sheet import ABSENT, Sheet
from roostd.ui.theme import Markup
from roostd.ui.widgets import row, text, width_of

MAX_LIST_COLUMNS = 50
MAX_LIST_ROWS_ABOVE = 6
LETTERS = {
    "added": ("finished", "A"),
    "modified": ("working", "M"),
    "deleted": ("failed", "D"),
    "renamed": ("limited", "R"),
    ABSENT: ("dim", "·"),
}


class Target(NamedTuple):
    """What a click lands on: a file of the list, or a line of the sheet."""

    rect: Rect
    is_file: bool
    at: int


class Drawing:
    def __init__(self) -> None:
        self.targets: list[Target] = []
        self._first_file = 0

    def rows(
        self, files: list[Json], at: int, sheet: Sheet, notes: list[Note], area: Rect
    ) -> list[Any]:
        self.targets = []
        noted = Counter(note.path for note in notes)
        place = f"{at + 1}/{len(files)}"
        if area.width >= SIDE_BY_SIDE_COLUMNS:
            left = min(area.width // 4, MAX_LIST_COLUMNS)
            listed = self._list(files, at, noted, area._replace(width=left))
            shown = self._sheet(
                sheet, place, area._replace(x=left + 1, width=area.width - left - 1)
            )
            line = urwid.Pile([text([("line", "│")])] * area.height)
            return [urwid.Columns([(left, urwid.Pile(listed)), (1, line), urwid.Pile(shown)])]
        above = min(len(files), area.height // 4, MAX_LIST_ROWS_ABOVE)
        below = area._replace(y=area.y + above, height=area.height - above)
        listed = self._list(files, at, noted, area._replace(height=above))
        return listed + self._sheet(sheet, place, below)

    def _list(self, files: list[Json], at: int, noted: Counter[str], area: Rect) -> list[Any]:
        first = min(max(self._first_file, at - area.height + 1), at, len(files) - area.height)
        self._first_file = first = max(first, 0)
        rows: list[Any] = []
        for index, file in enumerate(files[first : first + area.height], first):
            self.targets.append(Target(area._replace(y=area.y + len(rows), height=1), True, index))
            style, letter = LETTERS.get(file["status"], ("dim", "?"))
            count = noted[file["path"]] + noted[file.get("old_path", "")]
            size = [("dim", " binary")] if file.get("binary") else model.size_of(file)
            right = [("bold waiting", f" ✎{count}" * bool(count)), *size, ("", " ")]
            name = _end_of(file["path"], area.width - 3 - width_of(right))
            edge = ("accent", "▎" if index == at else " ")
            rows.append(
                row([edge, (style, f"{letter} "), ("", name)], right, "selected" * (index == at))
            )
        return filled(rows, area.height)

    def _sheet(self, sheet: Sheet, place: str, area: Rect) -> list[Any]:
        sheet.fit(area.width - 1)
        pager, rows = sheet.pager, list[Any]()
        window = pager.window(max(area.height - 1, 1))
        for y, (line, part) in enumerate(window, area.y + 1):
            self.targets.append(Target(area._replace(y=y, height=1), False, line))
            parts = sheet.rows(line)[part]
            if line == pager.line:
                rows.append(row([("accent", "▎"), *parts], base="selected"))
            else:
                rows.append(text([("", " "), *parts]))
        seen = 100 * (window[-1][0] + 1) // len(sheet.lines)
        right: Markup = [("dim", f" {seen}% "), ("accent", f" {place} ")]
        name = _end_of(sheet.path, area.width - 1 - width_of(right))
        return filled([row([("bold", f" {name}")], right, "bar"), *rows], area.height)


def _end_of(path: str, width: int) -> str:
    """A path's end says more than its start."""
    shown = detail.spelled_out(path)
    if width_of([("", shown)]) <= width:
        return shown
    shown = shown[-max(width, 1) :]
    while shown and width_of([("", shown)]) >= width:
        shown = shown[1:]
    return f"…{shown}"
