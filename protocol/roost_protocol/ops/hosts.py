"""Ops on SSH hosts. `id` takes a host's id or its label."""

from roost_protocol.ops.table import Id, Name, Params, Title, op
from roost_protocol.shapes import Host, HostState, HostStatus, Shape


class HostResult(Shape):
    host: Host


@op("host.add", HostResult)
class HostAdd(Params):
    """Remember a host. This does not connect."""

    label: Name
    target: Title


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
