"""Colours for the chrome, and turning urwid's widgets into styled text."""

import os
from collections.abc import Sequence
from typing import Any, Literal

import urwid

from roostd.terminal.screen import is_light

urwid.set_encoding("utf-8")

# Of the 256 that every terminal has: on a dark background, and on a light one.
FOREGROUNDS = {
    "failed": (203, 160),
    "died": (203, 160),
    "interrupted": (180, 94),
    "waiting": (214, 130),
    "limited": (176, 127),
    "working": (75, 26),
    "finished": (114, 28),
    "inactive": (245, 243),
    "dim": (245, 243),
    "line": (239, 250),
    "accent": (141, 91),
}
BACKGROUNDS = {"selected": (237, 254), "bar": (235, 255)}

# Each part is the words of its style, such as "bold waiting", and its text.
Markup = Sequence[tuple[str, str]]


class Theme:
    def __init__(self) -> None:
        # COLORFGBG stands in until the terminal has answered, and for one that never does.
        self.light = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
        self._colorless = bool(os.environ.get("NO_COLOR"))

    def match(self, background: str) -> None:
        self.light = is_light(background)

    def sgr(self, style: object) -> str:
        codes = ["0"]
        # urwid stacks a style over those of the widgets around it. The innermost says it all.
        for word in str(getattr(style, "layers", [style])[0]).split():
            if word == "bold":
                codes.append("1")
            elif self._colorless:
                codes += {"selected": ["7"], "dim": ["2"]}.get(word, [])
            elif word in FOREGROUNDS:
                codes.append(f"38;5;{FOREGROUNDS[word][self.light]}")
            elif word in BACKGROUNDS:
                codes.append(f"48;5;{BACKGROUNDS[word][self.light]}")
        return f"\x1b[{';'.join(codes)}m"

    def lines(self, canvas: Any) -> list[str]:
        return [
            "".join(self.sgr(style) + text.decode() for style, _, text in row) + "\x1b[0m"
            for row in canvas.content()
        ]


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
