"""Fit text to a row of cells, for all that is on the screen before a dialog opens. Pure."""

import re

from roostd.terminal.ghostty import graphemes
from roostd.ui.theme import Markup

ELLIPSIS = "…"
# With less room than this for a row's left part, the right one goes.
MIN_LEFT_CELLS = 4
# Columns and rows that a dialog's border and its padding take.
SIDES, ENDS = 4, 2
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def width_of(words: str) -> int:
    return sum(cells for _, cells in _letters(words))


def fitted(left: Markup, right: Markup, width: int) -> Markup:
    """Exactly `width` cells: `left` is cut short or padded, to leave `right` its room."""
    room = width - sum(width_of(words) for _, words in right)
    if room < MIN_LEFT_CELLS:
        right, room = (), width
    letters = [(style, _letters(words)) for style, words in left]
    is_cut = sum(cells for _, part in letters for _, cells in part) > room
    parts, room = [], room - is_cut
    for style, part in letters:
        count, used = _fitting(part, room)
        words, room = "".join(letter for letter, _ in part[:count]), room - used
        parts.append((style, words + ELLIPSIS * (count < len(part))))
        if count < len(part):
            break
    return [*parts, ("", " " * room), *((style, _shown(words)) for style, words in right)]


def wrapped(words: str, width: int) -> list[str]:
    """Rows end at a space, or where there is none, at the edge."""
    rows, rest = [], _letters(words)
    while rest:
        end = max(_fitting(rest, width)[0], 1)
        if end < len(rest):
            end = next((at for at in range(end, 0, -1) if rest[at][0] == " "), end)
        rows.append("".join(letter for letter, _ in rest[:end]).rstrip())
        rest = rest[end:]
        if rest and rest[0][0] == " ":
            del rest[0]
    return rows or [""]


def _shown(words: str) -> str:
    return _CONTROLS.sub("?", words)


def _letters(words: str) -> list[tuple[str, int]]:
    return graphemes(_shown(words))


def _fitting(letters: list[tuple[str, int]], room: int) -> tuple[int, int]:
    """How many of the letters fit, and the cells that those take."""
    used = 0
    for count, (_, cells) in enumerate(letters):
        if used + cells > room:
            return count, used
        used += cells
    return len(letters), used
