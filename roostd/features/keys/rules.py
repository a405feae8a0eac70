"""The bytes that a terminal would send for a key."""

from roost_protocol.ops.keys import Key

_ARROWS = {"up": "A", "down": "B", "right": "C", "left": "D"}
_PLAIN = {"enter": "\r", "esc": "\x1b", "tab": "\t", "shift-tab": "\x1b[Z", "space": " "}
_PLAIN |= {"backspace": "\x7f", "ctrl-c": "\x03"}
# The kitty keyboard protocol: two of its flags, and the keys that each gives a code.
_DISAMBIGUATE, _ALL_KEYS = 1, 8
_AMBIGUOUS = {"esc": "27", "shift-tab": "9;2", "ctrl-c": "99;5"}
_CODES = _AMBIGUOUS | {"enter": "13", "tab": "9", "space": "32", "backspace": "127"}


def bytes_of(key: Key, *, application_arrows: bool, kitty_flags: int) -> bytes:
    if letter := _ARROWS.get(key):
        return (("\x1bO" if application_arrows and not kitty_flags else "\x1b[") + letter).encode()
    codes = _CODES if kitty_flags & _ALL_KEYS else _AMBIGUOUS if kitty_flags & _DISAMBIGUATE else {}
    return (f"\x1b[{codes[key]}u" if key in codes else _PLAIN[key]).encode()
