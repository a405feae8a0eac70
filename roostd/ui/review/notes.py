"""Notes, the lines that they belong to, and the prompt that they make. Pure.

A line's number changes with every edit above it, so a note remembers the line's text and its
neighbours'. Where that text is gone the note has no line, rather than a wrong one.
"""

from collections.abc import Sequence

from msgspec import Struct

from roost_protocol.text import one_line
from roostd.ui.inbox.detail import spelled_out
from roostd.ui.review.patch import CODE_SIGNS, Line

MAX_QUOTE_CHARS = 300
NEIGHBOURS = 2
# How far to look for neighbours, past the lines of the diff's other side.
MAX_REACH_LINES = 50
# A shorter line, such as `}`, is known only by its neighbours.
DISTINCTIVE_CHARS = 12
OPENING = "I reviewed your changes. Please address these notes."


class Spot(Struct, frozen=True):
    """A line of a diff, in terms that outlast that diff. With no number, the whole file."""

    number: int = 0
    text: str = ""
    removed: bool = False
    # The text of the lines around it, by their distance.
    around: dict[int, str] = {}
    # No other line had its text.
    unique: bool = False


class Note(Struct, frozen=True):
    id: str
    path: str
    spot: Spot
    words: str


def spot_at(lines: Sequence[Line], at: int) -> Spot:
    line = lines[at]
    if line.sign not in CODE_SIGNS:
        return Spot()
    key = _key(line)
    twins = sum(other.text.startswith(key[0]) and _key(other) == key for other in lines)
    return Spot(line.number, key[0], key[1], _around(lines, at), twins == 1)


def find(lines: Sequence[Line], spots: Sequence[Spot]) -> list[int | None]:
    """Where each spot now is."""
    candidates: dict[tuple[str, bool], list[int]] = {(it.text, it.removed): [] for it in spots}
    for at, line in enumerate(lines if spots else ()):
        if line.number and (same := candidates.get(_key(line))) is not None:
            same.append(at)
    return [_best(lines, it, candidates[it.text, it.removed]) for it in spots]


def prompt_of(notes: Sequence[Note]) -> str:
    parts = [OPENING]
    for note in sorted(notes, key=lambda note: (note.path, note.spot.number)):
        spot, where = note.spot, spelled_out(note.path)
        if spot.number:
            where += f":{spot.number}" + " (a line that was removed)" * spot.removed
            where += f"\n> {one_line(spelled_out(spot.text), MAX_QUOTE_CHARS)}"
        parts.append(f"{where}\n{note.words.strip()}")
    return "\n\n".join(parts)


def _key(line: Line) -> tuple[str, bool]:
    """A line that one turn added is context in the next, and is still the same line."""
    return line.text.removesuffix("\r")[:MAX_QUOTE_CHARS], line.sign == "-"


def _around(lines: Sequence[Line], at: int) -> dict[int, str]:
    other_side, around = "+" if lines[at].sign == "-" else "-", {}
    for way in (-1, 1):
        distance = 0
        for near in range(at + way, at + way * MAX_REACH_LINES, way):
            if abs(distance) == NEIGHBOURS or not (0 <= near < len(lines) and lines[near].number):
                break
            if lines[near].sign != other_side:
                distance += way
                around[distance] = _key(lines[near])[0]
    return around


def _best(lines: Sequence[Line], spot: Spot, candidates: list[int]) -> int | None:
    if not spot.number:
        return None
    if spot.unique and len(candidates) == 1 and len(spot.text.strip()) >= DISTINCTIVE_CHARS:
        return candidates[0]
    # Blank lines are everywhere, and prove nothing.
    wanted = {pair for pair in spot.around.items() if pair[1].strip()}
    best, most = None, 0
    for at in sorted(candidates, key=lambda at: abs(lines[at].number - spot.number)):
        around = _around(lines, at)
        if around == spot.around:
            return at
        if (shared := len(wanted & around.items())) > most:
            best, most = at, shared
    return best
