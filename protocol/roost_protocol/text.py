"""Keep text from programs, agents and hosts from acting on a terminal."""

import re
import unicodedata

_SEQUENCE = r"\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\[[0-?]*[ -/]*[@-~]"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_UNSAFE = f"{_SEQUENCE}|{_CONTROL}"


def plain(text: str) -> str:
    """Drop escape sequences and control characters, but keep line feeds and tabs."""
    return text if text.isprintable() else re.sub(_UNSAFE, "", text)


def one_line(text: str, limit: int) -> str:
    """Make `text` a single plain line of at most `limit` characters."""
    if not text.isprintable():
        text = re.sub(r"\s*[\n\t\u2028\u2029]\s*", " ", plain(text[: limit * 8])).strip()
    return text if len(text) <= limit else text[: limit - 1] + "…"


def fold(name: str) -> str:
    """The form in which names are compared: without case or accents."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())
