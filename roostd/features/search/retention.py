"""Which turns are past keeping. Pure. `core/limits.py` has the limits for each tab."""

from collections.abc import Iterable, Iterator, Mapping

from roost_protocol.shapes import Turn
from roostd.core.turns import key_of

MAX_TURNS = 20_000
MAX_STORED_REPLY_BYTES = 64 * 1024 * 1024
DAY_SECONDS = 24 * 3600


def expired(
    turns: Iterable[Turn], sizes: Mapping[str, int], days: float, now: float
) -> Iterator[Turn]:
    """`sizes` are those of the replies, by key. With 0 `days`, age is no reason."""
    ended = sorted((it for it in turns if it.outcome), key=lambda it: -(it.ended_at or 0))
    total = 0
    for count, turn in enumerate(ended, start=1):
        total += sizes.get(key_of(turn.tab_id, turn.number), 0)
        is_old = 0 < days * DAY_SECONDS < now - (turn.ended_at or 0)
        if is_old or count > MAX_TURNS or total > MAX_STORED_REPLY_BYTES:
            yield turn
