"""Which option the user means, which one a screen's colours mark, and whether all are drawn."""

import re
from collections import Counter
from collections.abc import Sequence

from roost_protocol import RoostError
from roost_protocol.shapes import Option
from roost_protocol.text import fold
from roostd.brands.menu import Menu
from roostd.terminal.ghostty import Style

_KEY_HINT = re.compile(r" \((?:\w|esc|tab|enter)\b[\w ]*\)$")
_MOVES_ONLY = re.compile(
    # Arrows, focus reports, the mouse's motion and wheel, and a key's release.
    rb"(?:\x1b[\[O][\d;:]*[A-DIO]|\x1b\[<(?:35|6[4-7]);\d+;\d+[Mm]|\x1b\[[\d:]*;\d+:3[\d;:]*[u~])*+"
)


def option_named(given: str, options: Sequence[Option]) -> Option:
    """By its number, else its label, else the first words of only one label."""
    wanted = fold(given)
    labels = [(it, fold(it.label)) for it in options]
    found = (
        [it for it in options if str(it.number) == wanted]
        or [it for it, label in labels if wanted in (label, _KEY_HINT.sub("", label))]
        or [it for it, label in labels if wanted and re.match(rf"{re.escape(wanted)}\b", label)]
    )
    if len(found) == 1:
        return found[0]
    problem = "fits several options" if found else "is not an option"
    listed = "; ".join(f"{it.number}. {it.label}" for it in found or options)
    raise RoostError("invalid-param", f"{given!r} {problem}. Give one of: {listed}")


def highlighted(labels: Sequence[Style], around: Style) -> int | None:
    """The one label that stands out. `around` is the commonest style beside them."""
    counts = Counter(labels)
    for marks in (
        [(it.background, it.inverse) != (around.background, around.inverse) for it in labels],
        [len(labels) > 2 and len(counts) == 2 and counts[it] == 1 for it in labels],
        [it.bold for it in labels],
    ):
        if sum(marks) == 1:
            return marks.index(True)
    return None


def may_answer(keys: bytes) -> bool:
    return not _MOVES_ONLY.fullmatch(keys)


def is_half_drawn(whole: Menu, now: Menu) -> bool:
    """Partway through a redraw, the lowest list is the menu's own start, or plain text above it."""
    if now.question == whole.question:
        drawn, labels = ("\n".join(it.label for it in menu.choices) for menu in (now, whole))
        return labels.startswith(drawn)
    # A colour or a number does not make a list a menu: tips and replies have them too.
    is_plain_text = now.pointed is None and not now.choices[0].key.isalpha()
    return is_plain_text and now.choices[-1].row < whole.choices[0].row
