"""An item in full, as lines of a given width. Pure. All of an item's text is untrusted."""

import time
from collections.abc import Iterator

import urwid

from roost_protocol.client import Json
from roost_protocol.text import plain
from roost_protocol.times import reset_of
from roostd.system.wording import spelled_out as spelled_out

# A style, and the text of one row.
Styled = tuple[str, str]

DIFF_STYLES = (
    ("+++ ", "bold"),
    ("--- ", "bold"),
    ("@@", "working"),
    ("+", "finished"),
    ("-", "failed"),
)
# Starts a row that only carries on a line of code, so that it cannot pass for a line of its own.
CARRIED_ON = "↪"


def lines_of(item: Json, width: int) -> list[Styled]:
    parts = [part for part in _parts(item, width) if part]
    return [line for part in parts for line in [("", ""), *part]][1:]


def prose(text: str, width: int, style: str = "") -> list[Styled]:
    lines = plain(text).expandtabs(4).splitlines()
    return [(style, row) for line in lines for row in wrap(line, width, at_spaces=True)]


def code(text: str, width: int, style: str = "") -> list[Styled]:
    """Control characters are spelled out: dropping them could hide part of what is approved."""
    rows = []
    for line in text.removesuffix("\n").split("\n") if text else []:
        first, *rest = wrap(spelled_out(line), width - 1, at_spaces=False)
        rows += [(style, first), *((style, CARRIED_ON + row) for row in rest)]
    return rows


def _parts(item: Json, width: int) -> Iterator[list[Styled]]:
    dialog, reply = item.get("dialog", {}), item.get("reply", "")
    if unsent := item.get("unsent"):
        yield prose(f"Your prompt was refused: {unsent['why']}", width, "failed")
        yield prose(unsent["text"], width, "accent")
    # The summary of a reply is only its start.
    if not (reply and item["kind"] in ("done", "found")):
        yield prose(dialog.get("text") or item["text"], width, "bold")
    yield code(dialog.get("command", ""), width, "waiting")
    yield code("\n".join(dialog.get("paths", [])), width, "accent")
    yield [row for line in _edit_lines(dialog) for row in code(line or " ", width, _tint(line))]
    yield prose(dialog.get("detail", ""), width)
    if why := dialog.get("unreadable"):
        yield prose(f"Answer this one in its tab, with g: {why}", width, "dim")
    if limit := item.get("limit"):
        yield prose(reset_of(limit, time.time()) or "", width, "limited")
    if offer := item.get("resume_offer"):
        yield code(offer["command"], width, "waiting")
        yield prose("\n".join(f"Missing: {part}" for part in offer["missing"]), width, "dim")
    yield prose(reply, width)


def _edit_lines(dialog: Json) -> list[str]:
    return str(dialog["edit"]).removesuffix("\n").split("\n") if dialog.get("edit") else []


def _tint(line: str) -> str:
    return next((style for start, style in DIFF_STYLES if line.startswith(start)), "")


def wrap(line: str, width: int, *, at_spaces: bool) -> list[str]:
    rows: list[str] = []
    start = 0
    while True:
        # Measured a piece at a time, or one very long line would take quadratic time.
        piece = line[start : start + 4 * width + 4]
        fits = width if piece.isascii() else urwid.calc_text_pos(piece, 0, len(piece), width)[0]
        if start + fits >= len(line):
            return [*rows, piece]
        space = piece.rfind(" ", 1, fits + 1) if at_spaces else -1
        end = space if space > 0 else max(fits, 1)
        rows.append(piece[:end])
        start += end + (space > 0)
