"""Finds the seat of a hook from a tmux pane or from outside any tab, and ends it with its agent.

The hook's own variables and the process table say all of this, so no hook waits for tmux. Which
tab shows a pane is asked later, by the tmux feature.
"""

import time

from msgspec.structs import replace

from roostd.brands import Brand
from roostd.core import limits, seats
from roostd.core.hook import Hook, Origin
from roostd.core.model import Process, Seat, TabState
from roostd.daemon.hooks.spool import NO_TAB, Spooled
from roostd.daemon.reactor import Reactor
from roostd.terminal import origin, processes

# The seat, or one to be opened, or nothing for a hook that is to be dropped.
Seated = tuple[TabState | Seat | None, Origin]


class Seating:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor, self._workspace = reactor, reactor.workspace
        reactor.on_exit.append(self._on_exit)

    def start(self, keeper_pid: int) -> None:
        """Call it before the spool is read."""
        keepers, keeper = self._reactor.table("keeper", Process), processes.identify(keeper_pid)
        for place in list(self._workspace.seats.values()):
            if place.seat:
                self._reactor.watch(place.seat.process)
                if keeper != keepers.get("") and processes.is_alive(place.seat.process):
                    seats.lose_track(self._reactor.status(place, "daemon"))
        if keeper:
            keepers.put("", keeper)

    def find(
        self, entry: Spooled, brand: Brand, hook: Hook, *, strayed: bool = False
    ) -> Seated | None:
        """None if the hook is for the tabs. `strayed` says that they have turned it away."""
        agent = self._workspace.agents.in_session(hook.source, hook.session_id)
        known = self._workspace.seats.get(agent.tab_id) if agent else None
        if not (entry.pane or entry.tab_id == NO_TAB or strayed):
            # An editor that a tab started hands that tab's id on.
            return (known, Origin()) if known and _is_from(known, entry, hook) else None
        if known and _is_from(known, entry, hook):
            return known, Origin()
        source = origin.trace_elsewhere(brand, entry.pid if entry.fresh else None, entry.agent_pid)
        source = replace(source, stranger=bool(known))
        if source.agent is None:
            if not source.gone or strayed:
                return None
            return self._seat_of(entry.agent_pid) or known, source
        pane = origin.pane_of(source, entry.pane, entry.tmux)
        if not (pane or entry.tab_id == NO_TAB or (strayed and origin.has_opted_in(source.agent))):
            return None
        # One that another agent runs goes to that agent's seat, whose rules turn it away.
        for process in (source.agent, *source.ancestors):
            for place in self._workspace.seats.values():
                if place.seat and place.seat.process == process:
                    return place, source
        if hook.may_claim and hook.subagent is None:
            has_room = len(self._workspace.seats) < limits.MAX_SEATS
            return Seat(source.agent, pane) if has_room else None, source
        return known, source

    def open(self, seat: Seat, hook: Hook) -> TabState:
        cwd = hook.cwd or processes.cwd_of(seat.process.pid) or ""
        return seats.open_seat(self._workspace, seat, hook.source, cwd, time.time())

    def _seat_of(self, pid: int) -> TabState | None:
        taken = self._workspace.seats.values()
        return next((it for it in taken if it.seat and it.seat.process.pid == pid), None)

    def _on_exit(self, process: Process) -> None:
        with self._reactor.apply():
            for place in list(self._workspace.seats.values()):
                if place.seat and place.seat.process == process:
                    seats.vacate(self._reactor.status(place))


def _is_from(place: TabState, entry: Spooled, hook: Hook) -> bool:
    """For a hook of the seat's session: whether its process needs no look."""
    pid = place.seat.process.pid if place.seat else 0
    return entry.agent_pid == pid or (entry.agent_pid == 0 and not hook.may_claim)
