"""Ops on the ports that tabs listen on, and on forwards from hosts."""

from typing import Annotated

from msgspec import Meta

from roost_protocol.ops.table import Id, Params, op
from roost_protocol.shapes import Listening, Shape

Port = Annotated[int, Meta(ge=1, le=65535)]


class Forward(Shape):
    host: str
    port: int
    local_port: int
    connections: int
    # Why it cannot carry a connection now, or why the last one failed.
    trouble: str | None = None


class TabPort(Listening, kw_only=True):
    host: str
    # The tab's ref, such as `3` or `box:3`.
    tab: str
    title: str


class UnaskedHost(Shape):
    host: str
    reason: str


class Ports(Shape):
    ports: list[TabPort]
    forwards: list[Forward]
    unasked: list[UnaskedHost]


@op("ports.list", Ports, read_only=True)
class PortsList(Params):
    """Look afresh at what each tab listens on, here and on every host."""


class Forwards(Shape):
    forwards: list[Forward]


@op("forward.list", Forwards, read_only=True)
class ForwardList(Params):
    """List the forwards. Like the two below, it is refused to another machine."""


class Forwarded(Shape):
    forward: Forward


@op("forward.open", Forwarded)
class ForwardOpen(Params):
    """Listen on loopback here, until `forward.close`, for a port on a host's loopback."""

    host: Id
    port: Port
    # By default the same as `port`. 0 takes any free one.
    local_port: Annotated[int, Meta(ge=0, le=65535)] | None = None


@op("forward.close", Forwarded)
class ForwardClose(Params):
    """Stop a forward, and end its connections."""

    local_port: Port


@op("port.dial", abandonable=True)
class PortDial(Params):
    """Sent by a forward: turn this connection into one to a port on this machine's loopback."""

    port: Port
