"""Ops on SSH hosts. `id` takes a host's id or its label."""

from typing import Literal

from roost_protocol.ops.table import Id, Name, Params, Title, op
from roost_protocol.shapes import Host, HostState, HostStatus, InboxItem, Project, Row, Shape


class HostResult(Shape):
    host: Host


@op("host.add", HostResult)
class HostAdd(Params):
    """Remember a host. This does not connect."""

    label: Name
    target: Title
    transport: Literal["asyncssh", "openssh"] | None = None


@op("host.remove")
class HostRemove(Params):
    """Disconnect and forget a host. Its tabs run on."""

    id: Id


class Hosts(Shape):
    hosts: list[Host]


@op("host.list", Hosts, read_only=True)
class HostList(Params):
    """List the saved hosts."""


class HostMoved(Shape):
    host: Host
    state: HostState


@op("host.connect", HostMoved)
class HostConnect(Params):
    """Start to connect, and answer at once."""

    id: Id
    auth_sock: Title | None = None


@op("host.disconnect", HostMoved)
class HostDisconnect(Params):
    """Drop the link. The host's tabs run on."""

    id: Id


class HostStatuses(Shape):
    hosts: list[HostStatus]


@op("host.status", HostStatuses, read_only=True)
class HostStatusQuery(Params):
    """Describe the link to one host, or to all."""

    id: Id | None = None


class Question(Shape):
    kind: Literal["confirm", "secret", "text", "install"]
    text: str


class LoginStep(Shape):
    """One of a line of progress, a question to answer, or the host as the attempt left it."""

    progress: str | None = None
    question: Question | None = None
    host: HostStatus | None = None


@op("host.login", LoginStep)
class HostLogin(Params):
    """Connect as `host.connect` does, and follow the attempt with `host.login_next`."""

    id: Id
    auth_sock: Title | None = None
    can_ask: bool = False
    reinstall: bool = False


@op("host.login_next", LoginStep, read_only=True)
class HostLoginNext(Params):
    """Answer the last step's question, if it had one ("yes" agrees), and wait for the next step."""

    answer: Title | None = None


@op("host.dial", read_only=True)
class HostDial(Params):
    """After the reply, this connection is one to the host's own daemon."""

    id: Id


class FleetHost(Shape):
    host: HostStatus
    stale: bool
    projects: list[Project]
    rows: list[Row] = []
    inbox: list[InboxItem] = []


class FleetListing(Shape):
    projects: list[Project]
    hosts: list[FleetHost]
    rows: list[Row] = []
    inbox: list[InboxItem] = []


@op("fleet.list", FleetListing, read_only=True)
class FleetList(Params):
    """List our projects, and each host's as last heard. Those of a lost host are `stale`."""
