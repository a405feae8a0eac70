"""Colours for the chrome, and turning urwid's widgets into styled text."""

import os
from collections.abc import Sequence
from typing import Any

from roostd.terminal.screen import is_light
from roostd.ui.themes.palettes import Palette, code

# Each part is the words of its style, such as "bold waiting", and its text.
Markup = Sequence[tuple[str, str]]


class Theme:
    def __init__(self, palette: Palette, appearance: str = "auto") -> None:
        self._palette, self._follows = palette, appearance == "auto"
        # COLORFGBG stands in until the terminal has answered, and for one that never does.
        guess = os.environ.get("COLORFGBG", "").rpartition(";")[2] in ("7", "15")
        self.light = guess if self._follows else appearance == "light"
        self._colorless = bool(os.environ.get("NO_COLOR"))

    def match(self, background: str) -> None:
        if self._follows:
            self.light = is_light(background)

    def sgr(self, style: object) -> str:
        codes = ["0"]
        # urwid stacks a style over those of the widgets around it. The innermost says it all.
        for word in str(getattr(style, "layers", [style])[0]).split():
            if word == "bold":
                codes.append("1")
            elif self._colorless:
                codes += {"selected": ["7"], "dim": ["2"]}.get(word, [])
            elif word in self._palette:
                codes.append(code(word, self._palette[word][self.light]))
        return f"\x1b[{';'.join(codes)}m"

    def lines(self, canvas: Any) -> list[str]:
        return [
            "".join(self.sgr(style) + text.decode() for style, _, text in row) + "\x1b[0m"
            for row in canvas.content()
        ]
