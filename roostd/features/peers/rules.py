"""What sessions hold, where they overlap, and what to tell one about another."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from roost_protocol.ops.peers import PeerStatus
from roost_protocol.text import one_line
from roostd.core.model import Process

# After this long, a silent session is stale and an edit is no longer news.
RECENT_SECONDS = 30 * 60
MAX_TOUCHES = 200
MAX_CLAIMS = 100
MAX_TOLD = 500
MAX_PATH_SHOWN = 200
MAX_INTENT_CHARS = 300

Hold = Literal["claim", "touch"]


class Spot(Struct, frozen=True, array_like=True):
    """A file or directory, the same in every worktree. With no repository, `path` is absolute."""

    repository: str
    # Empty for the whole repository.
    path: str

    def and_parents(self) -> Iterator["Spot"]:
        parts = self.path.split("/") if self.path else []
        for length in range(len(parts), -1, -1):
            yield Spot(self.repository, "/".join(parts[:length]))

    def covers(self, other: "Spot") -> bool:
        return self.repository == other.repository and (
            not self.path or f"{other.path}/".startswith(f"{self.path}/")
        )

    @property
    def shown(self) -> str:
        return one_line(self.path or ".", MAX_PATH_SHOWN)


class Peer(Struct, omit_defaults=True):
    """One session's record in the store."""

    id: str
    agent: str
    seen_at: float
    # Empty for an agent that no hook has told us of.
    tab_id: str = ""
    process: Process | None = None
    directory: str = ""
    repository: str = ""
    checkout: str = ""
    branch: str = ""
    intent: str = ""
    phase: str = ""
    slug: str = ""
    claims: list[Spot] = []
    # With the time of the last edit, oldest first.
    touches: list[tuple[Spot, float]] = []
    # The other sessions and paths that it has been warned of.
    told: list[tuple[str, Spot]] = []
    closed: Literal["completed", "abandoned"] | None = None
    closed_at: float | None = None
    result: str = ""

    def status(self, now: float, *, running: bool) -> PeerStatus:
        if self.closed:
            return self.closed
        if not running:
            return "dormant"
        return "stale" if now - self.seen_at > RECENT_SECONDS else "active"

    def touch(self, spots: list[Spot], now: float) -> None:
        fresh = dict.fromkeys(spots, now)
        older = [touch for touch in self.touches if touch[0] not in fresh]
        self.touches = [*older, *fresh.items()][-MAX_TOUCHES:]

    def holdings(self, now: float) -> dict[Spot, Hold]:
        held: dict[Spot, Hold] = dict.fromkeys(self.claims, "claim")
        for spot, when in self.touches:
            if now - when < RECENT_SECONDS:
                held.setdefault(spot, "touch")
        return held

    def close(self, status: Literal["completed", "abandoned"], result: str, now: float) -> None:
        self.closed, self.result, self.closed_at, self.claims = status, result, now, []

    def reopen(self) -> None:
        self.closed, self.result, self.closed_at = None, "", None

    def is_news(self, other: "Peer", spot: Spot) -> bool:
        """True once for each session and path."""
        if (other.id, spot) in self.told:
            return False
        self.told = [*self.told, (other.id, spot)][-MAX_TOLD:]
        return True


def meetings(spot: Spot, held: dict[Spot, Hold]) -> list[tuple[Spot, Hold]]:
    """What is held at, above or beneath `spot`."""
    return [(it, how) for it, how in held.items() if it.covers(spot) or spot.covers(it)]


def shared(ours: dict[Spot, Hold], theirs: dict[Spot, Hold]) -> list[Spot]:
    """The narrower of each pair of holdings that meet."""
    found = (
        spot
        for inner, outer in ((ours, theirs), (theirs, ours))
        for spot in inner
        if any(parent in outer for parent in spot.and_parents())
    )
    return list(dict.fromkeys(found))


def warning(spot: Spot, other: Peer, label: str, theirs: Spot, how: Hold, now: float) -> str:
    if how == "claim":
        why = f"has claimed {'it' if theirs == spot else theirs.shown}"
    else:
        minutes = int(now - dict(other.touches)[theirs]) // 60
        why = f"edited it {f'{minutes} min ago' if minutes else 'just now'}"
    branch = f" on branch {other.branch}" if other.branch else ""
    intent = f' It describes its work as: "{other.intent}".' if other.intent else ""
    return (
        f"Another agent is also working on {spot.shown}: {label}{branch} {why}.{intent} "
        "Nothing is blocked; take care not to undo its work."
    )
