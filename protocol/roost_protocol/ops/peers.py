"""Ops by which agents see each other's work. `roost mcp` offers them as tools."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from roost_protocol.ops.table import Name, Params, PathText, Title, op

MAX_PATHS = 100

PeerStatus = Literal["active", "stale", "dormant", "completed", "abandoned"]
OverStatus = Literal["dormant", "completed", "abandoned"]
Paths = Annotated[list[PathText], Meta(max_length=MAX_PATHS)]


class PeerCaller(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """What a client knows of the agent it speaks for. The daemon adds the client's ancestry."""

    cwd: PathText
    session_id: Name = ""
    # The id that the agent's program sent with the call, which may be a subagent's.
    thread_id: Name = ""


class PeerView(Struct):
    """One session. Paths are relative to their repository, and `files` has the newest first."""

    session_id: str
    label: str
    agent: str
    tab: str | None
    status: PeerStatus
    repo: str
    branch: str
    intent: str
    phase: str
    slug: str
    claims: list[str]
    files: list[str]
    claim_count: int
    touch_count: int
    idle_seconds: int
    result: str
    closed_at: float | None


class PeerConflict(Struct):
    """`asked` meets `theirs`, which that session has claimed, has just edited, or is on."""

    kind: Literal["claim", "touch", "branch"]
    asked: str
    theirs: str
    session_id: str
    label: str
    status: PeerStatus
    intent: str
    slug: str
    idle_seconds: int


class PeerOverlap(Struct):
    labels: list[str]
    paths: list[str]


class PeerListing(Struct):
    """`active` holds the stale too, and `recent` the closed. The caller is in `you` alone."""

    you: PeerView | None
    active: list[PeerView]
    dormant: list[PeerView]
    recent: list[PeerView]
    counts: dict[str, int]
    overlaps: list[PeerOverlap]


@op("peers.list", PeerListing)
class PeersList(Params):
    """List the sessions by status, and the paths that they share."""

    caller: PeerCaller | None = None


class PeerVerdict(Struct):
    clear: bool
    conflicts: list[PeerConflict]


@op("peers.check", PeerVerdict)
class PeersCheck(Params):
    """Find the live sessions that hold these files or directories, or are on these branches."""

    caller: PeerCaller
    paths: Paths = []
    branches: Annotated[list[Name], Meta(max_length=MAX_PATHS)] = []


@op("peers.announce", PeerView)
class PeersAnnounce(Params):
    """Merge the given fields into the caller's session, reopening it if it was closed."""

    caller: PeerCaller
    intent: Title | None = None
    repo: PathText | None = None
    branch: Name | None = None
    phase: Name | None = None
    slug: Name | None = None
    files: Paths = []


class PeerClaims(Struct):
    claims: list[str]
    warnings: list[PeerConflict]


@op("peers.claim", PeerClaims)
class PeersClaim(Params):
    """Add, release or clear the caller's claims. A claim warns others, and blocks nothing."""

    caller: PeerCaller
    action: Literal["claim", "release", "clear"] = "claim"
    paths: Paths = []


@op("peers.close", PeerView)
class PeersClose(Params):
    """End the caller's session with a result or a reason, and clear its claims."""

    caller: PeerCaller
    status: Literal["completed", "abandoned"] = "completed"
    result: Title = ""


class PeersPruned(Struct):
    dry_run: bool
    candidates: list[PeerView]
    deleted: int


@op("peers.cleanup", PeersPruned)
class PeersCleanup(Params):
    """Forget old sessions that are over. It only lists them unless `dry_run` is false."""

    dry_run: bool = True
    older_than_days: Annotated[float, Meta(ge=0)] = 7
    statuses: list[OverStatus] | None = None
