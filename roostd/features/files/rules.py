"""Which uploads go, and when there is no room. Pure.

A restart is no reason: agents outlive the daemon, and may not have read their files yet.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from roost_protocol import RoostError

MAX_STORED_BYTES = 512 * 1024 * 1024
MAX_STORED_FILES = 2000
KEEP_SECONDS = 7 * 24 * 3600
# An upload this new never makes way for another.
FRESH_SECONDS = 3600
# An unfinished upload that has got no part for this long was given up.
ABANDONED_SECONDS = 600


class Stored(NamedTuple):
    id: str
    tab_id: str
    # For an unfinished one, the size that it will have.
    size: int
    at: float
    is_whole: bool = True


def to_evict(
    stored: Iterable[Stored], open_tabs: Collection[str], now: float, incoming: int | None = None
) -> list[Stored]:
    """With `incoming`, also what must go for a file of that size. If it cannot fit, none goes."""
    going: list[Stored] = []
    staying: list[Stored] = []
    for it in stored:
        is_old = now - it.at > (KEEP_SECONDS if it.is_whole else ABANDONED_SECONDS)
        is_in_use = it.is_whole and it.tab_id in open_tabs
        (going if is_old and not is_in_use else staying).append(it)
    if incoming is None:
        return going
    size, count = sum(it.size for it in staying) + incoming, len(staying) + 1
    spare = [it for it in staying if now - it.at > FRESH_SECONDS]
    spare.sort(key=lambda it: (it.tab_id in open_tabs, it.at), reverse=True)
    while size > MAX_STORED_BYTES or count > MAX_STORED_FILES:
        if not spare:
            limit = f"{MAX_STORED_BYTES >> 20} MiB or {MAX_STORED_FILES} files"
            raise RoostError("store-full", f"the last hour's uploads fill the store ({limit})")
        going.append(spare.pop())
        size, count = size - going[-1].size, count - 1
    return going
