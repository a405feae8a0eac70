"""Lay the inbox out: the list beside the item where there is room, and else above it."""

import time
from typing import Any

import urwid

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roost_protocol.text import one_line
from roostd.ui import ages, model
from roostd.ui.inbox import detail
from roostd.ui.inbox.composer import Composer
from roostd.ui.inbox.selection import Entry, Selection
from roostd.ui.layout import Rect
from roostd.ui.theme import Markup
from roostd.ui.widgets import row, text

SIDE_BY_SIDE_COLUMNS = 110
MAX_LIST_COLUMNS = 60
MAX_SUMMARY_CHARS = 200

Hints = list[tuple[str, str]]


class Drawing:
    def __init__(self, title: str, empty: str) -> None:
        self._title, self.empty = title, empty
        # The first line of the item that shows, and how many do.
        self.top, self.page = 0, 1
        # What a click lands on, as last drawn: an entry, or an option's number.
        self.targets: list[tuple[Rect, Entry | int]] = []
        self._first_row = 0
        self._wrapped: tuple[Json, int, list[detail.Styled]] = ({}, 0, [])

    def render(
        self,
        selection: Selection,
        picked: int | None,
        composer: Composer | None,
        hints: Hints,
        width: int,
        height: int,
    ) -> Any:
        self.targets = []
        live = sum(not entry.gone for entry in selection.entries)
        heading = [("bold accent", f" {self._title}"), ("dim", f"  {live}" * bool(live))]
        footer = hint_rows(hints, width, 1 if width >= 80 else 2)
        rows = [row(heading, [("dim", " esc closes ")], "bar")]
        room, entry = max(height - 1 - len(footer), 2), selection.current
        if entry is None:
            rows += filled([urwid.Divider(), *_note(self.empty, width)], room)
        elif width >= SIDE_BY_SIDE_COLUMNS:
            left = min(width * 2 // 5, MAX_LIST_COLUMNS)
            listed = self._list(selection, Rect(0, 1, left, room))
            item = self._item(entry, picked, composer, Rect(left + 1, 1, width - left - 1, room))
            line = urwid.Pile([text([("line", "│")])] * room)
            rows.append(
                urwid.Columns([(left, urwid.Pile(listed)), (1, line), item], focus_column=2)
            )
        else:
            above = min(len(selection.entries), room // 4)
            rows += self._list(selection, Rect(0, 1, width, above))
            area = Rect(0, 1 + above, width, room - above)
            rows.append(self._item(entry, picked, composer, area))
        return urwid.Pile(rows + footer).render((width,), focus=True)

    def _list(self, selection: Selection, area: Rect) -> list[Any]:
        entries = selection.entries
        at = entries.index(selection.current) if selection.current else 0
        first = min(max(self._first_row, at - area.height + 1), at, len(entries) - area.height)
        self._first_row = first = max(first, 0)
        shown = entries[first : first + area.height]
        self.targets += [(Rect(0, y, area.width, 1), it) for y, it in enumerate(shown, area.y)]
        return filled([_summary(it, it is selection.current) for it in shown], area.height)

    def _item(self, entry: Entry, picked: int | None, composer: Composer | None, area: Rect) -> Any:
        width, room = area.width - 2, area.height - 1
        below: list[Any] = []
        for style, line in detail.prose(_notice(entry), width, "bold waiting")[: room // 3]:
            below.append(text([(style, line)]))
        room -= len(below)
        if composer:
            box, rows = composer.widget(width, max(room // 2, 1))
            below, room = [*below, box], room - rows
        options = _option_rows(entry, picked, width, room * 2 // 3)
        room -= len(options)
        for y, (number, _) in enumerate(options, area.y + 1 + room):
            self.targets.append((Rect(area.x, y, area.width, 1), number))
        rows_below = [widget for _, widget in options] + below
        body = urwid.Pile([*self._body(entry, width, room), *rows_below] or [urwid.Divider()])
        return urwid.Pile([_heading(entry.item), urwid.Padding(body, left=1, right=1)])

    def _body(self, entry: Entry, width: int, room: int) -> list[Any]:
        """Ends with a rule, which says how much is out of view."""
        item = (entry.whole or {}) | entry.item
        if self._wrapped[:2] != (item, width):
            self._wrapped = (item, width, detail.lines_of(item, width))
        lines, self.page = self._wrapped[2], max(room - 1, 1)
        self.top = max(min(self.top, len(lines) - self.page), 0)
        shown = lines[self.top : self.top + self.page]
        rows = [text([("dim" if entry.gone else style, line)]) for style, line in shown]
        hidden = len(lines) - self.top - len(shown)
        more = f"↑ {self.top} above " * bool(self.top) + f"↓ {hidden} more: space " * bool(hidden)
        rule = text([("bold accent", more), ("line", "─" * (width - len(more)))])
        return [*filled(rows, self.page), rule][: max(room, 0)]


def _note(words: str, width: int) -> list[Any]:
    return [text([("dim", f" {line}")]) for _, line in detail.prose(words, width - 2)]


def _notice(entry: Entry) -> str:
    if entry.gone and not entry.busy:
        return entry.trouble or "This has closed. ↓ moves on."
    return entry.busy or entry.trouble or "Its host is out of reach." * entry.item["stale"]


def _summary(entry: Entry, selected: bool) -> Any:
    item = entry.item
    style, mark = ("dim", "·") if entry.gone else model.mark_of_item(item)
    host = Ref.parse(item["ref"])
    words = "closed" if entry.gone else "prompt not sent" if "unsent" in item else item["text"]
    left = [
        ("accent", "▎" if selected else " "),
        (style, f"{mark} "),
        ("dim", "" if host.is_local else f"{host.host}:"),
        ("dim" if entry.gone else "bold", one_line(item["title"], 24)),
        ("dim", f"  {one_line(words, MAX_SUMMARY_CHARS)}"),
    ]
    return row(left, [("dim", f" {ages.label(item['at'], time.time())} ")], "selected" * selected)


def _heading(item: Json) -> Any:
    style, mark = model.mark_of_item(item)
    about = one_line(" · ".join(filter(None, (item.get("source"), item.get("project")))), 80)
    left = [(style, f" {mark} "), ("bold", one_line(item["title"], 80)), ("dim", f"  {about}")]
    return row(left, [("accent", f" {one_line(item['ref'], 40)} ")], "bar")


def _option_rows(entry: Entry, picked: int | None, width: int, room: int) -> list[tuple[int, Any]]:
    """Each row with its option's number. If they do not fit, those around the picked one."""
    rows = []
    for option in [] if entry.gone else entry.options:
        number, label = option["number"], option["label"] + " …" * option.get("takes_text", False)
        for at, (_, line) in enumerate(detail.prose(label, width - 4)):
            lead = "    " if at else f"{'›' if number == picked else ' '}{number:<3}"
            widget = row([("bold accent", lead), ("", line)], base="selected" * (number == picked))
            rows.append((number, widget))
    if len(rows) <= room:
        return rows
    at = next((at for at, (number, _) in enumerate(rows) if number == picked), 0)
    first = min(at, len(rows) - room + 1)
    more = (0, text([("dim", f" ←→ for all {len(entry.options)} options")]))
    return [*rows[first : first + max(room - 1, 0)], more][: max(room, 0)]


def hint_rows(hints: Hints, width: int, rows: int) -> list[Any]:
    """As many rows, so that nothing shifts when the hints change, unless some would be lost."""
    lines: list[Markup] = [[]]
    for key, what in hints:
        hint = [("bold", f" {key}"), ("dim", f" {what} ")]
        if sum(len(part) for _, part in [*lines[-1], *hint]) > width:
            lines.append([])
        lines[-1] = [*lines[-1], *hint]
    return filled([text(line) for line in lines], max(rows, len(lines)))


def filled(rows: list[Any], height: int) -> list[Any]:
    return (rows + [urwid.Divider()] * height)[:height]
