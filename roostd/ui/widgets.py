"""The urwid widgets that dialogs are made of. Loading urwid is slow, so only dialogs do it."""

from typing import Any, Literal

import urwid

from roostd.ui.theme import Markup

urwid.set_encoding("utf-8")


def text(markup: Markup, base: str = "", wrap: Literal["ellipsis", "space"] = "ellipsis") -> Any:
    parts: Any = [(f"{base} {style}", part) for style, part in markup if part]
    return urwid.Text(parts or "", wrap=wrap)


def width_of(markup: Markup) -> int:
    return sum(urwid.calc_width(part, 0, len(part)) for _, part in markup)


def row(left: Markup, right: Markup = (), base: str = "") -> Any:
    """One line: `left` is cut short to leave `right` its room."""
    columns: list[Any] = [text(left, base)]
    if width := width_of(right):
        columns.append((width, text(right, base)))
    return urwid.AttrMap(urwid.Columns(columns, min_width=4), {None: base})
