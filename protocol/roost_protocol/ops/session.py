"""Ops on the daemon itself."""

from typing import Annotated

from msgspec import Meta

from roost_protocol.ops.table import Count, Id, Name, Params, PathText, op
from roost_protocol.shapes import Shape


class Identity(Shape):
    socket_path: str
    pid: int
    active_project_id: str
    active_tab_id: str
    app_label: str
    app_id: str
    ui_version: str
    protocol_version: int
    ops: list[str] = []
    fields: dict[str, list[str]] = {}
    persist_error: str | None = None


@op("identify", Identity, read_only=True)
class Identify(Params):
    """Name the daemon, the ops that it serves, and the params that each accepts."""

    client_name: Name | None = None
    client_version: Name | None = None


class SessionIdentity(Shape):
    app_version: str
    session_protocol: int
    payload_kinds: list[str]
    libghostty_build: str
    session_id: str
    started_at: str
    ops: list[str] = []
    persist_error: str | None = None


@op("session.identify", SessionIdentity, read_only=True)
class SessionIdentify(Params):
    """Name this run of the daemon. `session_id` is new at every start."""


class Stopped(Shape):
    reaped: list[str]
    killed: list[str]
    abandoned: list[str]


@op("session.stop", Stopped)
class SessionStop(Params):
    """Save the layout, hang up every tab, and exit."""


class Subscribed(Shape):
    revision: int
    session_id: str


@op("events.subscribe", Subscribed, read_only=True)
class EventsSubscribe(Params):
    """Turn the connection into a stream of event batches, optionally resuming one."""

    tab_id_filter: Id = "0"
    from_revision: Count | None = None
    session_id: Name | None = None
    # Add every host's events. Each batch then names its `host`, and the stream cannot resume.
    all_hosts: bool = False


@op("client.mark_remote", read_only=True)
class ClientMarkRemote(Params):
    """Sent by `client-bridge`: this connection is another machine's, and cannot lower hooks."""

    # The bridge's own, for a `session.restart` on this connection.
    python: PathText | None = None


@op("session.restart")
class SessionRestart(Params):
    """Hand the running tabs to a new daemon, from the roostd that `python` has (default: ours)."""

    python: PathText | None = None


Color = Annotated[str, Meta(pattern="^#[0-9a-fA-F]{6}", max_length=7)]


class Colors(Params):
    foreground: Color
    background: Color
    cursor: Color | None = None
    palette: Annotated[list[Color], Meta(max_length=256)] = []


class Themed(Shape):
    tabs: int


@op("session.set_theme", Themed)
class SessionSetTheme(Params):
    """Set the default colours that programs are told of, here and on hosts. Only two are used."""

    osc_colors: Colors
