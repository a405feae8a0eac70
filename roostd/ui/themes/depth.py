"""Whether a terminal has true colour, and the nearest of the 256 for one that has not. Pure."""

import re
from collections.abc import Mapping
from functools import lru_cache

Rgb = tuple[int, int, int]

_LEVELS = (0, 95, 135, 175, 215, 255)
# tmux takes true colour, and reduces it by itself for a terminal that needs that.
_TERMS = ("direct", "truecolor", "kitty", "ghostty", "alacritty", "wezterm", "foot", "tmux")
_PROGRAMS = ("iTerm.app", "WezTerm", "ghostty", "vscode", "tmux")
_MARKS = ("TMUX", "WT_SESSION", "VTE_VERSION", "KONSOLE_VERSION", "LC_TERMINAL")
_STYLE = re.compile(r"\x1b\[([\d;:]*8;2;[\d;:]*)m")
# An indexed colour is matched only so that its number is not taken for the start of another.
_COLOR = re.compile(r"(?<![\d:])([345]8);(?:5;\d+|2;(\d+);(\d+);(\d+))")


def has_true_color(env: Mapping[str, str]) -> bool:
    if env.get("STY") and not env.get("TMUX"):
        return False  # GNU screen passes on the variables of the terminal around it.
    return (
        env.get("COLORTERM", "").lower() in ("truecolor", "24bit")
        or any(word in env.get("TERM", "") for word in _TERMS)
        or env.get("TERM_PROGRAM") in _PROGRAMS
        or any(map(env.get, _MARKS))
    )


def nearest(color: Rgb) -> int:
    """Of the cube and the greys. The first 16 are the user's own, so they could be anything."""
    steps = [min(range(6), key=lambda step: abs(_LEVELS[step] - part)) for part in color]
    grey = min(max(round((sum(color) / 3 - 8) / 10), 0), 23)
    to_cube = sum((_LEVELS[step] - part) ** 2 for step, part in zip(steps, color, strict=True))
    to_grey = sum((8 + 10 * grey - part) ** 2 for part in color)
    return 232 + grey if to_grey < to_cube else 16 + 36 * steps[0] + 6 * steps[1] + steps[2]


def to_256(painted: str) -> str:
    """For our own drawing, which spells each colour in one way, and never cuts a sequence."""
    return _STYLE.sub(lambda style: _reduced(style[1]), painted)


@lru_cache(maxsize=4096)
def _reduced(codes: str) -> str:
    def indexed(it: re.Match[str]) -> str:
        return f"{it[1]};5;{nearest((int(it[2]), int(it[3]), int(it[4])))}" if it[2] else it[0]

    return f"\x1b[{_COLOR.sub(indexed, codes)}m"
