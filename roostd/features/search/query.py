"""Turns what the user typed into an FTS5 expression, and finds it again in a reply. Pure."""

import re

from roost_protocol import RoostError
from roost_protocol.text import one_line
from roostd.core.words import parts_of, words_of

MAX_TERMS = 32
MIN_PREFIX_CHARS = 2
SNIPPET_CHARS = 160
# A line, or as much of a long one as ends at a space.
_PIECE = re.compile(rf"\S.{{0,{SNIPPET_CHARS - 1}}}(?=\s|$)|\S{{{SNIPPET_CHARS}}}")


class Query:
    """Every term must be there. The words within one, as in `src/app.py`, must be in a row."""

    def __init__(self, text: str) -> None:
        self._terms = [term for term in dict.fromkeys(text.split()) if words_of(term)]
        if not self._terms:
            raise RoostError("invalid-param", "give a word to search for: only words are indexed")
        if len(self._terms) > MAX_TERMS:
            raise RoostError("invalid-param", f"a search takes at most {MAX_TERMS} words")
        self._phrases = [[" ".join(it) for it in _spellings(term)] for term in self._terms]

    @property
    def expression(self) -> str:
        """A word holds no quote, so nothing that was typed is read as syntax."""
        return " AND ".join(
            "(" + " OR ".join(_phrase(words, term) for words in _spellings(term)) + ")"
            for term in self._terms
        )

    def snippet(self, reply: str) -> str:
        """The first piece with the most terms, best at the starts of words."""
        best, most = "", (-1, -1)
        for piece in _PIECE.findall(reply):
            words = " " + " ".join([*words_of(piece), *parts_of(piece)])
            whole = sum(any(f" {it}" in words for it in phrases) for phrases in self._phrases)
            # A term may be cut in two by the end of a piece.
            score = (whole, sum(f" {it[0].split()[0]}" in words for it in self._phrases))
            if score > most:
                best, most = piece, score
            if whole == len(self._phrases):
                break
        return one_line(best, SNIPPET_CHARS)


def _spellings(term: str) -> list[list[str]]:
    """`readAll` finds `read_all` too."""
    words, parts = words_of(term), parts_of(term)
    return [words, parts] if parts != words and "".join(parts) == "".join(words) else [words]


def _phrase(words: list[str], term: str) -> str:
    is_prefix = (term[-1].isalnum() or term[-1] == "*") and len(words[-1]) >= MIN_PREFIX_CHARS
    return f'"{" ".join(words)}"' + "*" * is_prefix
