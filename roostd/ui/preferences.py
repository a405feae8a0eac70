"""The user's keys and colours, as the UI and doctor both read them. It does not load urwid."""

from typing import NamedTuple

from roostd.settings import MAX_PROBLEMS, Settings
from roostd.ui.actions.table import ACTIONS
from roostd.ui.keymap import bindings
from roostd.ui.keymap.keymap import Keymap
from roostd.ui.themes import palettes


class Preferences(NamedTuple):
    keymap: Keymap
    palette: palettes.Palette
    # By the name of doctor's check.
    problems: dict[str, list[str]]


def read(chosen: Settings) -> Preferences:
    keymap, of_keys = bindings.read(ACTIONS, chosen)
    palette, of_colors = palettes.read(chosen)
    return Preferences(keymap, palette, {"keys": _capped(of_keys), "colors": _capped(of_colors)})


def _capped(problems: list[str]) -> list[str]:
    more = len(problems) - MAX_PROBLEMS
    return problems[:MAX_PROBLEMS] + [f"{more} more lines have problems"] * (more > 0)
