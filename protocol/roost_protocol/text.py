"""Keep text from programs, agents and hosts from acting on a terminal."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeVar

_SEQUENCE = r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[[0-?]*[ -/]*[@-~]"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_UNSAFE = f"{_SEQUENCE}|{_CONTROL}"
# A character that the next one turns into an emoji, and the joiners and tags within one.
_EMOJI_PARTS = r".\ufe0f\u20e3?|.\u20e3|[\ufe0e\U000e0020-\U000e007f]|(?<!\w)\u200d(?!\w)"
# Symbols, skin tones, icon fonts, and emoji newer than this Python.
_PICTURES = ("So", "Sk", "Co", "Cn")

Named = TypeVar("Named")


def plain(text: str) -> str:
    """Drop escape sequences and control characters, but keep line feeds and tabs."""
    return text if text.isprintable() else re.sub(_UNSAFE, "", text)


def one_line(text: str, limit: int) -> str:
    """Make `text` a single plain line of at most `limit` characters."""
    if not text.isprintable():
        text = re.sub(r"\s*[\n\t\u2028\u2029]\s*", " ", plain(text[: limit * 8])).strip()
    return text if len(text) <= limit else text[: limit - 1] + "…"


def undecorated(title: str) -> str:
    """Agents animate a symbol at the front of their titles."""
    symbol, space, rest = title.partition(" ")
    is_symbol = space and len(symbol) == 1 and not symbol.isalnum() and not symbol.isascii()
    return rest if is_symbol else title


def fold(name: str) -> str:
    """The form in which names are compared: without case or accents."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def answering_to(
    given: str, candidates: Iterable[Named], spellings: Callable[[Named], Iterable[str]]
) -> list[Named]:
    """Those that have this name, or else those that have it once their emoji are left out."""
    if not (wanted := fold(given)):
        return []
    spelled = [(candidate, list(spellings(candidate))) for candidate in candidates]
    return [it for it, names in spelled if wanted in map(fold, names)] or [
        it for it, names in spelled if wanted in map(_fold_without_emoji, names)
    ]


def _fold_without_emoji(name: str) -> str:
    # Part by part, or `box:🧙 Gandalf` would keep a space after its host.
    return ":".join(
        fold("".join(" " if unicodedata.category(c) in _PICTURES else c for c in part))
        for part in re.sub(_EMOJI_PARTS, " ", name).split(":", 1)
    )
