"""Ops on the daemon itself."""

import os

from roost_protocol import RoostError
from roost_protocol.limits import PROTOCOL_VERSION, SESSION_PROTOCOL
from roost_protocol.ops import session as ops
from roost_protocol.ops.table import Empty
from roostd import __version__
from roostd.daemon import shutdown
from roostd.daemon.connection import Connection
from roostd.daemon.ops.registry import DONE, HANDLERS, handler
from roostd.terminal.screen import BUILD


def served_ops(connection: Connection) -> list[str]:
    test_mode = connection.daemon.test_mode
    return [name for name, entry in HANDLERS.items() if test_mode or not entry.op.test_only]


@handler
def identify(connection: Connection, params: ops.Identify) -> ops.Identity:
    daemon, served = connection.daemon, served_ops(connection)
    return ops.Identity(
        socket_path=str(daemon.socket_path),
        pid=os.getpid(),
        active_project_id=daemon.workspace.selection.project_id,
        active_tab_id=daemon.workspace.selection.tab_id,
        app_label="roostd",
        app_id="roostd.daemon",
        ui_version=__version__,
        protocol_version=PROTOCOL_VERSION,
        ops=served,
        fields={name: list(HANDLERS[name].op.params.__struct_fields__) for name in served},
        persist_error=daemon.saver.error,
    )


@handler
def identify_session(connection: Connection, params: ops.SessionIdentify) -> ops.SessionIdentity:
    daemon = connection.daemon
    return ops.SessionIdentity(
        app_version=__version__,
        session_protocol=SESSION_PROTOCOL,
        payload_kinds=["vt"],
        libghostty_build=BUILD,
        session_id=daemon.session_id,
        started_at=daemon.started_at,
        ops=served_ops(connection),
        persist_error=daemon.saver.error,
    )


@handler
async def stop(connection: Connection, params: ops.SessionStop) -> ops.Stopped:
    return await shutdown.stop(connection.daemon, connection)


@handler
def mark_remote(connection: Connection, params: ops.ClientMarkRemote) -> Empty:
    connection.become_remote()
    connection.bridge_python = params.python
    return DONE


@handler
def subscribe(connection: Connection, params: ops.EventsSubscribe) -> ops.Subscribed:
    daemon, channel = connection.daemon, connection.channel
    bus = daemon.fleet.merged if params.all_hosts else daemon.bus
    if params.all_hosts and params.from_revision is not None:
        raise RoostError("invalid-param", "a stream of all hosts cannot resume: call fleet.list")
    if daemon.stopping:
        raise RoostError("shutting-down", "the daemon is stopping")
    if params.tab_id_filter != "0":
        raise RoostError("invalid-param", 'tab_id_filter must be "0": filter in the client')
    if params.from_revision is not None and params.session_id is None:
        raise RoostError("invalid-param", "from_revision needs the session_id that it is from")
    if params.session_id not in (None, daemon.session_id):
        raise RoostError("session-mismatch", "the daemon has restarted: subscribe afresh")
    revision = bus.revision if params.from_revision is None else params.from_revision
    missed = bus.since(revision)
    caught_up_to = bus.revision

    def stream(unread: bytes) -> None:
        channel.on_data = lambda _: None
        channel.write(missed + bus.since(caught_up_to))
        if not channel.closed:
            bus.subscribe(channel)
            connection.cleanups["events"] = lambda: bus.unsubscribe(channel)

    connection.takeover = stream
    return ops.Subscribed(revision, daemon.session_id)


@handler
async def restart(connection: Connection, params: ops.SessionRestart) -> Empty:
    await shutdown.restart(connection.daemon, connection, params.python or connection.bridge_python)
    return DONE


@handler
def set_theme(connection: Connection, params: ops.SessionSetTheme) -> ops.Themed:
    daemon = connection.daemon
    daemon.tabs.colors = daemon.changes.unsaved["colors", ""] = params.osc_colors
    for live in daemon.tabs.running.values():
        live.pump.set_colors(params.osc_colors.foreground, params.osc_colors.background)
    if not connection.remote:
        for link in daemon.fleet.links.values():
            daemon.fleet.share_colors(link)
    return ops.Themed(len(daemon.tabs.running))
