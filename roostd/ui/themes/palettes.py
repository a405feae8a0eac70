"""The themes, and config.conf's changes to them. Pure."""

import re
from difflib import get_close_matches

from roostd.settings import Settings
from roostd.system.config import Line

# One of the 256, or "#rrggbb".
Color = int | str
# For each role, its colour on a dark background and on a light one.
Palette = dict[str, tuple[Color, Color]]

BACKGROUNDS = ("selected", "bar")
# These have another's colour, unless they are given their own.
FOLLOWERS = {"died": "failed", "inactive": "dim"}
ANSI = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
NAMED = {name: at for at, name in enumerate([*ANSI, *(f"bright-{it}" for it in ANSI)])}

THEMES: dict[str, Palette] = {
    "default": {
        "failed": (203, 160),
        "interrupted": (180, 94),
        "waiting": (214, 130),
        "limited": (176, 127),
        "working": (75, 26),
        "finished": (114, 28),
        "dim": (245, 243),
        "line": (239, 250),
        "accent": (141, 91),
        "selected": (237, 254),
        "bar": (235, 255),
    },
    "terminal": {
        "failed": (9, 1),
        "interrupted": (3, 3),
        "waiting": (11, 3),
        "limited": (13, 5),
        "working": (12, 4),
        "finished": (10, 2),
        "dim": (245, 243),
        "line": (8, 7),
        "accent": (14, 6),
        "selected": (237, 254),
        "bar": (235, 255),
    },
    "contrast": {
        "failed": (210, 124),
        "interrupted": (223, 58),
        "waiting": (226, 94),
        "limited": (219, 90),
        "working": (117, 19),
        "finished": (120, 22),
        "dim": (252, 237),
        "line": (247, 241),
        "accent": (51, 54),
        "selected": (239, 252),
        "bar": (234, 255),
    },
    "ember": {
        "failed": ("#ff7a66", "#b02418"),
        "interrupted": ("#cfb088", "#77592e"),
        "waiting": ("#f7c548", "#8a5c00"),
        "limited": ("#e096ad", "#963a62"),
        "working": ("#8cb8ac", "#1d6470"),
        "finished": ("#b4c25e", "#546610"),
        "dim": ("#a89c8a", "#6e6254"),
        "line": ("#564c42", "#cfc0a4"),
        "accent": ("#f59545", "#a34608"),
        "selected": ("#403730", "#eee0c4"),
        "bar": ("#2d2723", "#f7eedb"),
    },
    "fjord": {
        "failed": ("#f08590", "#ad2c3c"),
        "interrupted": ("#d6b394", "#7d5631"),
        "waiting": ("#f0ce84", "#875e00"),
        "limited": ("#c9a2d6", "#7c3f94"),
        "working": ("#88b0ee", "#2556a8"),
        "finished": ("#9ccb9a", "#2a6c38"),
        "dim": ("#96a3b8", "#586679"),
        "line": ("#465267", "#bcc7d8"),
        "accent": ("#7fd0dc", "#0b6a7a"),
        "selected": ("#333e50", "#dbe4f0"),
        "bar": ("#242c39", "#ebf0f7"),
    },
}
ROLES = (*THEMES["default"], *FOLLOWERS)


def read(chosen: Settings) -> tuple[Palette, list[str]]:
    """Also returns what doctor should say."""
    palette, problems = dict(THEMES[chosen.text("ui-theme")]), []
    for line in chosen.file.lines():
        if line.key == "ui-color":
            try:
                palette |= _override(line)
            except ValueError as why:
                problems.append(chosen.about(line, f"is ignored: {why}"))
    return {role: palette[leader] for role, leader in FOLLOWERS.items()} | palette, problems


def code(role: str, color: Color) -> str:
    base = 48 if role in BACKGROUNDS else 38
    if isinstance(color, int):
        return f"{base};5;{color}"
    return "{};2;{};{};{}".format(base, *bytes.fromhex(color[1:]))


def _override(line: Line) -> Palette:
    # Not `line.value`, to which the # of a colour begins a comment.
    value = re.split(r"\s#(?!(?:[0-9a-f]{3}){1,2}\b)", line.text.lower().partition("=")[2])[0]
    role, *words = re.findall(r"""[^\s=:,"'“”]+""", value) or [""]
    if role not in ROLES:
        nearest = get_close_matches(role[:40], ROLES, 1)
        raise ValueError(
            f"did you mean `{nearest[0]}`?" if nearest else f"the roles are {', '.join(ROLES)}"
        )
    colors = [color for word in words if (color := _color(word)) is not None]
    if len(colors) != len(words) or len(colors) not in (1, 2):
        raise ValueError("it takes a role and a colour: #rrggbb, 0 to 255, or a name such as red")
    return {role: (colors[0], colors[-1])}


def _color(word: str) -> Color | None:
    if number := re.fullmatch(r"(?:colou?r)?([0-9]{1,3})", word):
        return int(number[1]) if int(number[1]) < 256 else None
    if re.fullmatch("#[0-9a-f]{3}", word):
        return "#" + "".join(digit * 2 for digit in word[1:])
    if re.fullmatch("#?[0-9a-f]{6}", word):
        return "#" + word[-6:]
    return NAMED.get(re.sub("^bright[-_]?", "bright-", word))
