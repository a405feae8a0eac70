"""The page of keys, as they are bound now."""

from roostd.ui import keys, model
from roostd.ui.dialogs import Page
from roostd.ui.keymap.keymap import Keymap
from roostd.ui.theme import Markup

STATES = ("failed", "waiting", "limited", "working", "finished", "interrupted", "died")
SHORTHANDS = {"left up down right": "←↑↓→", "1 2 3 4 5 6 7 8 9": "1-9"}


def help_page(keymap: Keymap) -> Page:
    prefix = keys.label(keymap.prefix)
    lines = _lines([*_rows(keymap, prefixed=True), (prefix, "Send the prefix itself")])
    if direct := _rows(keymap, prefixed=False):
        lines += [[], [("bold", "Without the prefix")], *_lines(direct)]
    legend = []
    for state in STATES:
        legend += [(state, f"{model.MARKS[state]} "), ("dim", f"{state}  ")]
    legends = [legend[at : at + 6] for at in range(0, len(legend), 6)]
    return Page(f"Keys: {prefix}, then", [*lines, [], *legends])


def _rows(keymap: Keymap, *, prefixed: bool) -> list[tuple[str, str]]:
    """A family has one row while it has its usual keys."""
    families: dict[str, list[tuple[str, str]]] = {}
    for action in keymap.actions.values():
        if chords := [it for it in keymap.chords_of(action) if it.prefixed == prefixed]:
            row = (keys.label(chords[0].key), action.label)
            families.setdefault(action.family or action.name, []).append(row)
    rows = []
    for family, members in families.items():
        short = SHORTHANDS.get(" ".join(key for key, _ in members))
        rows += [(short, family)] if short else members
    return rows


def _lines(rows: list[tuple[str, str]]) -> list[Markup]:
    width = max(len(key) for key, _ in rows) + 1
    return [[("bold accent", f"{key:>{width}}  "), ("", label)] for key, label in rows]
