"""Ops on session names and their rosters."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from roost_protocol.ops.table import Body, Id, Name, Params, PathText, Title, op
from roost_protocol.shapes import Shape

MAX_ROSTERS = 100
MAX_ROSTER_LINKS = 1000
MAX_SHARED_NAMES = 10_000


class NamedSession(Struct):
    name: str
    state: Literal["drafted", "resting", "benched"]
    source: str
    session_id: str
    tab_id: str
    roster: str
    project: str
    task: str
    seen_at: float


class NamedSessions(Shape):
    enabled: bool
    sessions: list[NamedSession]
    # The names in use on connected hosts and clients.
    elsewhere: list[str]


@op("names.list", NamedSessions, read_only=True)
class NamesList(Params):
    """List the sessions that hold a name, or with `benched` also those that once did."""

    benched: bool = False


class Roster(Struct):
    name: str
    origin: Literal["built-in", "imported", "client"]
    members: list[str]
    is_default: bool
    projects: list[str]


class RosterList(Shape):
    rosters: list[Roster]


@op("names.rosters", RosterList, read_only=True)
class NamesRosters(Params):
    """List the rosters."""


@op("names.import", Roster)
class NamesImport(Params):
    """Make or replace a roster, from text with one name a line."""

    roster: Name
    text: Body


@op("names.remove")
class NamesRemove(Params):
    """Delete an imported roster, and the links to it."""

    roster: Name


@op("names.default", Roster)
class NamesDefault(Params):
    """Choose the roster for projects that have no link."""

    roster: Name


class RosterLink(Shape):
    project: str
    roster: str | None


@op("names.link", RosterLink)
class NamesLink(Params):
    """Link a roster to the project that `cwd` is in, or with no roster unlink it."""

    cwd: PathText
    roster: Name | None = None


@op("names.bench", NamedSession)
class NamesBench(Params):
    """Free a name."""

    name: Name


@op("names.task", NamedSession)
class NamesTask(Params):
    """Set the task of a session, given by its id or name, or else by its tab."""

    task: Title
    session: Name | None = None
    tab_id: Id | None = None


class NameTally(Struct):
    member: str
    drafts: int = 0
    last_drafted_at: float = 0.0


class NameStats(Shape):
    members: list[NameTally]
    sessions: list[NamedSession]


@op("names.stats", NameStats, read_only=True)
class NamesStats(Params):
    """Count each member's drafts, and list the sessions with their tasks."""


@op("names.share")
class NamesShare(Params):
    """From a client: its rosters, and the names in use elsewhere. It replaces its last share."""

    client: Name
    rosters: Annotated[dict[Name, list[Name]], Meta(max_length=MAX_ROSTERS)] = {}
    default: Name = ""
    links: Annotated[dict[PathText, Name], Meta(max_length=MAX_ROSTER_LINKS)] = {}
    taken: Annotated[list[Name], Meta(max_length=MAX_SHARED_NAMES)] = []
