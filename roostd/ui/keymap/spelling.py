"""Keys as people write them: ctrl-a, C-a, Alt+Left, F5, ^A. Pure."""

import re

from roostd.ui import keys
from roostd.ui.alphabets import shifted, to_latin
from roostd.ui.keys import ALT, CTRL, SHIFT, SUPER

MODIFIERS = {
    **dict.fromkeys(("ctrl", "control", "ctl", "c"), CTRL),
    **dict.fromkeys(("alt", "meta", "option", "opt", "m", "a"), ALT),
    **dict.fromkeys(("shift", "s"), SHIFT),
    **dict.fromkeys(("super", "cmd", "command", "win"), SUPER),
}
_PLAIN = ("up", "down", "left", "right", "home", "end", "insert", "delete", "tab", "enter", "esc")
NAMES = {
    **{name: name for name in (*_PLAIN, "backspace", *(f"f{n}" for n in range(1, 13)))},
    **dict.fromkeys(("pageup", "pgup", "ppage"), "page up"),
    **dict.fromkeys(("pagedown", "pgdn", "pgdown", "npage"), "page down"),
    "return": "enter",
    "escape": "esc",
    "del": "delete",
    "ins": "insert",
    "bspace": "backspace",
    "←": "left",
    "↑": "up",
    "↓": "down",
    "→": "right",
    "btab": "shift tab",
    "space": " ",
    "hash": "#",
    "minus": "-",
    "plus": "+",
    "equal": "=",
    "comma": ",",
    "period": ".",
    "slash": "/",
    "backslash": "\\",
    "semicolon": ";",
    "quote": "'",
}
_MODIFIER = re.compile(rf"({'|'.join(MODIFIERS)})[-+](?=.)|(\^)(?=.)", re.IGNORECASE)
# With Ctrl, these have a byte of their own.
_CONTROL_BYTES = " abcdefghjklnopqrstuvwxyz\\]^_"
_TAKEN_FOR = {"i": "tab", "m": "enter", "[": "esc", "/": "ctrl-_", "@": "ctrl-space"}


def parse(text: str) -> str | None:
    """The key's name as `Key.latin` has it."""
    held = 0
    while found := _MODIFIER.match(text):
        held, text = held | MODIFIERS[(found[1] or "ctrl").lower()], text[found.end() :]
    base = NAMES.get(text) or NAMES.get(re.sub("[-_]", "", text.lower()), text)
    if len(base) != 1:
        return keys.name_of(base, held) if base in NAMES.values() else None
    if not base.isprintable():
        return None
    base = to_latin(base)
    if held & SHIFT:
        base = shifted(base)
    elif held & (CTRL | SUPER):
        base = base.lower()  # Ctrl+A is how ctrl-a is printed on menus.
    return keys.name_of(base, held & ~SHIFT)


def why_unsendable(name: str) -> str | None:
    """Why a terminal with no extended keys cannot send it."""
    found = re.fullmatch(r"(super )?(shift )?(meta )?(ctrl )?(.+)", name)
    assert found is not None
    has_super, shift, _, ctrl, base = found.groups()
    if has_super:
        return "terminals keep Super and Cmd to themselves"
    if ctrl and base in _TAKEN_FOR:
        return f"terminals send it as {_TAKEN_FOR[base]}"
    if ctrl and len(base) == 1 and base not in _CONTROL_BYTES:
        return f"terminals cannot send Ctrl with {'Shift and a letter' if base.isupper() else base}"
    if base in ("enter", "esc", "backspace", "tab") and (ctrl or (shift and base != "tab")):
        return f"terminals send it as a plain {base}"
    return None
