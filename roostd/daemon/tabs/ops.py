"""Ops on tabs and their terminals."""

import time

from roost_protocol import RoostError
from roost_protocol.events import Event, TabShown
from roost_protocol.ops import session
from roost_protocol.ops import tabs as ops
from roost_protocol.ops.table import Empty
from roost_protocol.ref import LOCAL, Ref
from roostd.core import seats
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.server.connection import Connection
from roostd.daemon.server.ops import DONE, handler
from roostd.daemon.tabs.lifetime import Tabs
from roostd.system.loop import READ_BYTES

MAX_RESOLVED_CELLS = 100_000


class TabOps:
    def __init__(self, tabs: Tabs, fleet: Fleet) -> None:
        self._tabs, self._live, self._fleet = tabs, tabs.terminals.live, fleet
        self._reactor, self._workspace = tabs.terminals.reactor, tabs.terminals.reactor.workspace

    @handler
    async def open_tab(self, params: ops.TabOpen) -> ops.TabResult:
        await self._tabs.keeping.wait_ready()
        with self._reactor.apply():
            return ops.TabResult(self._tabs.open(params).wire)

    @handler
    def close_tab(self, params: ops.TabClose) -> Empty:
        self._tabs.close(self._workspace.tab(params.tab_id))
        return DONE

    @handler
    def list_tabs(self, params: ops.TabList) -> ops.Listing:
        projects, rows = list(self._workspace.projects.values()), seats.rows(self._workspace)
        inbox = list(self._workspace.inbox.values())
        return ops.Listing(projects, self._reactor.bus.revision, rows, inbox)

    @handler
    def write(self, params: ops.TabWrite) -> Empty:
        self._live(params.tab_id).type(params.data)
        return DONE

    @handler
    def resize(self, params: ops.TabResize) -> Empty:
        self._live(params.tab_id).resize(params.cols, params.rows)
        return DONE

    @handler
    def dump(self, params: ops.TabDump) -> ops.Dump:
        return self._live(params.tab_id).pump.screen.dump(params.scrollback)

    @handler
    def dump_resolved(self, params: ops.TabDumpResolved) -> ops.ResolvedDump:
        screen = self._live(params.tab_id).pump.screen
        if screen.cols * screen.rows > MAX_RESOLVED_CELLS:
            raise RoostError(
                "too-large", f"over {MAX_RESOLVED_CELLS} cells: use tab.dump, or resize"
            )
        return screen.dump_resolved()

    @handler
    def focus(self, params: ops.TabFocus) -> ops.PreviousFocus:
        tab = self._workspace.tab(self._jump(params.tab_id))
        previous = ops.PreviousFocus(
            self._workspace.selection.project_id, self._workspace.selection.tab_id
        )
        self._workspace.select(tab.wire)
        self._workspace.clear_notification(tab)
        tab.wire.last_active = int(time.time())
        if not params.quiet:
            self.show(ops.UiShow(tab.wire.id))
        return previous

    @handler
    def show(self, params: ops.UiShow) -> Empty:
        ref = Ref.parse(params.ref)
        shown = self._workspace.tab_id_of(ref.agent_id) if ref.is_local and ref.agent_id else ref
        self._reactor.relay(LOCAL, [Event(TabShown.NAME, TabShown(self._jump(str(shown))))])
        return DONE

    def _jump(self, place_id: str) -> str:
        """The tab to show for this place. For a seat, its pane is selected."""
        if (place := self._workspace.seats.get(place_id)) is None or place.seat is None:
            return place_id
        self._workspace.clear_notification(place)
        for listener in self._tabs.terminals.on_jump:
            listener(place)
        return place.seat.tab_id or place_id

    @handler
    def set_title(self, params: ops.TabSetTitle) -> Empty:
        self._workspace.set_title(self._workspace.tab(params.tab_id), params.title, by_user=True)
        return DONE

    @handler
    def reorder(self, params: ops.TabReorder) -> Empty:
        self._workspace.reorder_tabs(self._workspace.project(params.project_id), params.tab_ids)
        return DONE

    @handler
    def clear_notification(self, params: ops.TabClearNotification) -> ops.Cleared:
        return ops.Cleared(
            self._workspace.clear_notification(
                self._workspace.place(params.tab_id), params.generation
            )
        )

    @handler
    def notify(self, params: ops.NotificationCreate) -> Empty:
        self._workspace.give_notice(
            self._workspace.tab(params.tab_id), params.title, params.body, time.time()
        )
        return DONE

    @handler
    def feed_pty_bytes(self, params: ops.TabFeedPtyBytes) -> Empty:
        pump = self._live(params.tab_id).pump
        for start in range(0, len(params.data), READ_BYTES):
            pump.feed(params.data[start : start + READ_BYTES])
        return DONE

    @handler
    def capture_pty_input(self, params: ops.TabCapturePtyInput) -> ops.Captured:
        captured = self._live(params.tab_id).pump.captured
        assert captured is not None
        result = ops.Captured(bytes(captured))
        if params.drain:
            captured.clear()
        return result

    @handler
    def set_theme(self, params: session.SessionSetTheme, caller: Connection) -> session.Themed:
        colors = self._tabs.colors.put("", params.osc_colors)
        for live in self._tabs.running.values():
            live.pump.set_colors(colors.foreground, colors.background)
        for link in [] if caller.remote else self._fleet.links.values():
            self._fleet.share_colors(link)
        return session.Themed(len(self._tabs.running))
