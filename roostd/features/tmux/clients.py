"""Which tab shows each seat's pane: the one that runs a client attached to the pane's session.

No client comes, goes or switches without drawing in its tab. So tmux is asked only after output
in such a tab, and when a seat is new.
"""

from functools import partial

from roost_protocol import events
from roost_protocol.ref import LOCAL
from roostd.core import seats
from roostd.core.model import Pane, Process, TabState
from roostd.daemon.feature import Context, LiveTab
from roostd.system.loop import Debounce
from roostd.terminal import processes, tmux

# After output that no key and no new program explains, such as a spinner.
UNHURRIED_SECONDS = 2.0


class Clients:
    def __init__(self, context: Context) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._running = context.terminals.running
        # The servers that are being asked, and whether to ask again afterwards.
        self._asking: dict[Process, bool] = {}
        self._met: set[str] = set()
        # By tab: its foreground job, and the time of its last key, at its last output.
        self._last_seen: dict[str, tuple[int, float | None]] = {}
        self._later = Debounce(self._reactor.loop, UNHURRIED_SECONDS, self._ask_all)
        context.terminals.on_settled.append(self._on_settled)
        context.terminals.on_jump.append(self._jump)
        context.on_started(self._ask_all)
        self._reactor.listen(events.RowChanged, self._on_row)
        self._reactor.listen(events.RowRemoved, lambda it, host: self._met.discard(it.row_id))
        self._reactor.listen(events.TabClosed, self._on_closed)

    def _on_row(self, changed: events.RowChanged, host: str) -> None:
        if host == LOCAL and changed.row.id not in self._met:
            self._met.add(changed.row.id)
            self._ask_all()

    def _on_closed(self, closed: events.TabClosed, host: str) -> None:
        if host == LOCAL and closed.tab_id in self._last_seen:
            del self._last_seen[closed.tab_id]
            self._ask_all()  # Another tab may show the same session.

    def _on_settled(self, live: LiveTab) -> None:
        if not self._panes():
            return
        now = (live.pump.foreground(), live.typed_at)
        before, self._last_seen[live.id] = self._last_seen.get(live.id), now
        if self._workspace.seats_in(live.id) or tmux.is_client(live.foreground_command()):
            self._later.request() if now == before else self._ask_all()
        elif before is None or before[0] != now[0]:
            self._ask_all()  # A script that has the terminal may have started a client,
            self._later.request()  # or be about to.

    def _jump(self, place: TabState) -> None:
        if place.seat and (pane := place.seat.pane):
            select = (["select-window", "-t", pane.id], ["select-pane", "-t", pane.id])
            self._reactor.loop.spawn(partial(tmux.run, pane, *select))

    def _panes(self) -> dict[str, Pane]:
        taken = self._workspace.seats.items()
        return {key: it.seat.pane for key, it in taken if it.seat and it.seat.pane}

    def _ask_all(self) -> None:
        self._later.cancel()
        for server, pane in {pane.server: pane for pane in self._panes().values()}.items():
            if server not in self._asking:
                self._reactor.loop.spawn(partial(self._ask, pane))
            self._asking[server] = True

    async def _ask(self, pane: Pane) -> None:
        try:
            while self._asking[pane.server]:
                self._asking[pane.server] = False
                if (showings := await tmux.showings(pane)) is not None:
                    with self._reactor.apply():
                        if not self._reactor.stopping:
                            self._place(pane.server, showings)
        finally:
            del self._asking[pane.server]

    def _place(self, server: Process, showings: list[tmux.Showing]) -> None:
        tab_of = {pid: self._tab_of(pid) for pid in {it.client_pid for it in showings}}
        for seat_id, pane in self._panes().items():
            place = self._workspace.seats[seat_id]
            if pane.server != server or place.seat is None:
                continue
            in_view = {
                tab_id: it.in_view
                for it in showings
                if it.pane_id == pane.id and (tab_id := tab_of[it.client_pid])
            }
            # Of two tabs that show it, it stays with the one that it has.
            tab_id = place.seat.tab_id if place.seat.tab_id in in_view else next(iter(in_view), "")
            status = self._reactor.status(place, "tmux")
            seats.show_in(status, tab_id, in_view=in_view.get(tab_id, False))

    def _tab_of(self, client_pid: int) -> str:
        pids = {process.pid for process in processes.lineage(client_pid)}
        inside = (it for it in self._running.values() if it.tab.child and it.tab.child.pid in pids)
        return next((live.id for live in inside), "")
