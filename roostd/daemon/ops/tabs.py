"""Ops on tabs and their terminals."""

import time

from roost_protocol import RoostError
from roost_protocol.events import Event, TabShown
from roost_protocol.ops import tabs as ops
from roost_protocol.ops.table import Empty
from roostd.daemon.connection import Connection
from roostd.daemon.fleet import LOCAL
from roostd.daemon.ops.registry import DONE, handler
from roostd.system.loop import READ_BYTES

MAX_RESOLVED_CELLS = 100_000


@handler
def open_tab(connection: Connection, params: ops.TabOpen) -> ops.TabResult:
    return ops.TabResult(connection.daemon.tabs.open(params).wire)


@handler
def close_tab(connection: Connection, params: ops.TabClose) -> Empty:
    connection.daemon.tabs.close(connection.daemon.workspace.tab(params.tab_id))
    return DONE


@handler
def list_tabs(connection: Connection, params: ops.TabList) -> ops.Listing:
    daemon = connection.daemon
    return ops.Listing(list(daemon.workspace.projects.values()), daemon.bus.revision)


@handler
def write(connection: Connection, params: ops.TabWrite) -> Empty:
    connection.daemon.tabs.live(params.tab_id).type(params.data)
    return DONE


@handler
def resize(connection: Connection, params: ops.TabResize) -> Empty:
    connection.daemon.tabs.live(params.tab_id).resize(params.cols, params.rows)
    return DONE


@handler
def dump(connection: Connection, params: ops.TabDump) -> ops.Dump:
    return connection.daemon.tabs.live(params.tab_id).pump.screen.dump(params.scrollback)


@handler
def dump_resolved(connection: Connection, params: ops.TabDumpResolved) -> ops.ResolvedDump:
    screen = connection.daemon.tabs.live(params.tab_id).pump.screen
    if screen.cols * screen.rows > MAX_RESOLVED_CELLS:
        raise RoostError("too-large", f"over {MAX_RESOLVED_CELLS} cells: use tab.dump, or resize")
    return screen.dump_resolved()


@handler
def focus(connection: Connection, params: ops.TabFocus) -> ops.PreviousFocus:
    workspace = connection.daemon.workspace
    tab = workspace.tab(params.tab_id)
    previous = ops.PreviousFocus(workspace.selection.project_id, workspace.selection.tab_id)
    workspace.select(tab.wire)
    workspace.clear_notification(tab)
    tab.wire.last_active = int(time.time())
    if not params.quiet:
        show(connection, ops.UiShow(params.tab_id))
    return previous


@handler
def show(connection: Connection, params: ops.UiShow) -> Empty:
    connection.daemon.fleet.merged.publish([Event(TabShown.NAME, TabShown(params.ref))], LOCAL)
    return DONE


@handler
def set_title(connection: Connection, params: ops.TabSetTitle) -> Empty:
    workspace = connection.daemon.workspace
    workspace.set_title(workspace.tab(params.tab_id), params.title, by_user=True)
    return DONE


@handler
def reorder(connection: Connection, params: ops.TabReorder) -> Empty:
    workspace = connection.daemon.workspace
    workspace.reorder_tabs(workspace.project(params.project_id), params.tab_ids)
    return DONE


@handler
def clear_notification(connection: Connection, params: ops.TabClearNotification) -> ops.Cleared:
    workspace = connection.daemon.workspace
    return ops.Cleared(
        workspace.clear_notification(workspace.tab(params.tab_id), params.generation)
    )


@handler
def notify(connection: Connection, params: ops.NotificationCreate) -> Empty:
    workspace = connection.daemon.workspace
    workspace.notify(workspace.tab(params.tab_id), params.title, params.body, time.time())
    return DONE


@handler
def feed_pty_bytes(connection: Connection, params: ops.TabFeedPtyBytes) -> Empty:
    pump = connection.daemon.tabs.live(params.tab_id).pump
    for start in range(0, len(params.data), READ_BYTES):
        pump.feed(params.data[start : start + READ_BYTES])
    return DONE


@handler
def capture_pty_input(connection: Connection, params: ops.TabCapturePtyInput) -> ops.Captured:
    captured = connection.daemon.tabs.live(params.tab_id).pump.captured
    assert captured is not None
    result = ops.Captured(bytes(captured))
    if params.drain:
        captured.clear()
    return result


@handler
def view(connection: Connection, params: ops.ClientView) -> Empty:
    notifier = connection.daemon.notifier
    notifier.set_view(connection, set(params.tab_ids))
    connection.cleanups["view"] = lambda: notifier.set_view(connection, set())
    return DONE
