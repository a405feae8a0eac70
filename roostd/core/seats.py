"""Agents that have no tab to themselves: each in a tmux pane, or outside any tab.

Such an agent has a seat: a `TabState` with no terminal, whose id is the agent's ref. So the rules
of status, the turns and the features treat it as they do a tab's owner, and listeners get a tab's
events with that id. Clients never do: they get a `Row`. A tab whose tmux client shows a seat's
session shows the most urgent of those agents, and passes their alerts on.
"""

from collections import deque

from msgspec import structs

from roost_protocol import events
from roost_protocol.events import Event
from roost_protocol.shapes import Row, Tab
from roost_protocol.text import plain
from roostd.core import limits
from roostd.core.agent import BUSY, Agent, Session, State, TerminalWord
from roostd.core.changes import WatchProcess
from roostd.core.model import Seat, TabState
from roostd.core.signals.process import take_exit
from roostd.core.status import Status
from roostd.core.workspace import Workspace, is_seat, summary, title_for


def open_seat(workspace: Workspace, seat: Seat, source: str, cwd: str, now: float) -> TabState:
    """Its agent is `starting`, so the hook that is about to claim the seat becomes that agent."""
    agent = Agent(workspace.next_agent_id(), source, "", now, Session(), TerminalWord())
    agent.tab_id, agent.pane = agent.ref, seat.pane.id if seat.pane else ""
    workspace.agents.add(agent)
    workspace.agents.save(agent)
    wire = Tab(
        id=agent.ref,
        project_id="0",
        title=summary(title_for(cwd)) if cwd else source,
        cwd=plain(cwd),
        state="none",
        has_notification=False,
        is_active=False,
        user_titled=False,
        position=0,
        created_at=int(now),
        last_active=int(now),
        hook_active=False,
    )
    place = TabState(wire, 0, 0, runs_shell=False, seat=seat)
    put_seat(workspace, place)
    workspace.save(place)
    workspace.changes.effects.append(WatchProcess(seat.process))
    return place


def put_seat(workspace: Workspace, place: TabState) -> None:
    workspace.seats[place.wire.id] = place
    workspace.evidence[place.wire.id] = deque(maxlen=limits.MAX_EVIDENCE_PER_TAB)


def vacate(status: Status) -> None:
    """Its process has exited."""
    workspace, seat_id = status.workspace, status.wire.id
    for agent in workspace.agents.live_in(seat_id):
        take_exit(status, agent)
    workspace.clear_notification(status.tab)
    workspace.stirred[seat_id] = workspace.vacated[seat_id] = workspace.seats.pop(seat_id)
    workspace.changes.unsaved["seat", seat_id] = None
    workspace.turns.retire(seat_id)
    if len(workspace.vacated) > limits.MAX_VACATED_SEATS:
        oldest = next(iter(workspace.vacated))
        del workspace.vacated[oldest], workspace.evidence[oldest]


def show_in(status: Status, tab_id: str, *, in_view: bool) -> None:
    """tmux has said which tab shows the seat's session, if any does."""
    workspace, seat = status.workspace, status.tab.seat
    if seat is None or (seat.tab_id, seat.in_view) == (tab_id, in_view):
        return
    left, seat.tab_id, seat.in_view = seat.tab_id, tab_id, in_view
    workspace.save(status.tab)
    if left != tab_id:
        status.note(f"tab {tab_id} shows its session" if tab_id else "no tab shows its session")
        _refresh_tab(workspace, left, status.now)
    elif in_view:  # The user has turned to its window.
        workspace.clear_notification(status.tab)


def lose_track(status: Status) -> None:
    """No hook was kept while the daemon was stopped, so what it was doing proves nothing."""
    if (agent := status.agent) and agent.state in BUSY:
        status.move(agent, State.IDLE, seen=True)
        status.end_turn(agent, "interrupted", "the daemon was stopped")
        status.note("its hooks were not kept")


def rows(workspace: Workspace) -> list[Row]:
    return [row for place in workspace.seats.values() if (row := row_of(place))]


def row_of(place: TabState) -> Row | None:
    """None between two sessions."""
    if (seat := place.seat) is None or not place.wire.hook_active:
        return None
    pane = seat.pane.id if seat.pane else None
    fields = structs.asdict(place.wire)
    return Row(**fields, tab=seat.tab_id or None, pane=pane, in_view=seat.in_view)


def for_clients(workspace: Workspace, batch: list[Event], now: float) -> list[Event]:
    """The batch less its seats' events, with their rows. What follows for tabs is a new batch."""
    shown = [event for event in batch if not is_private(event)]
    stirred, workspace.stirred = workspace.stirred, {}
    for seat_id, place in stirred.items():
        row = row_of(place) if seat_id in workspace.seats else None
        data = events.RowChanged(row) if row else events.RowRemoved(seat_id)
        shown.append(Event(data.NAME, data))
        _refresh_tab(workspace, place.seat.tab_id if place.seat else "", now)
    for event in batch:
        match event.data:
            case events.NotificationFired(seat_id) as fired if seat_id in workspace.seats:
                shown.append(Event(events.RowAlerted.NAME, events.RowAlerted(seat_id)))
                seat = workspace.seats[seat_id].seat
                if seat and (tab := workspace.tabs.get(seat.tab_id)):
                    workspace.notify(tab, fired.title, fired.body, now, seat_id)
            case events.NotificationChanged(tab_id, False):
                for place in workspace.seats_in(tab_id):
                    if place.seat and place.seat.in_view:
                        workspace.clear_notification(place)
    return shown


def _refresh_tab(workspace: Workspace, tab_id: str, now: float) -> None:
    if (tab := workspace.tabs.get(tab_id)) is None:
        return
    Status(workspace, tab, tab.wire, now).show()
    if (passed_on := tab.wire.notification) and passed_on.agent:
        if not any(it.wire.has_notification for it in workspace.seats_in(tab_id)):
            workspace.clear_notification(tab)


def is_private(event: Event) -> bool:
    """Whether it is a tab's event about a seat."""
    return is_seat(getattr(getattr(event.data, "turn", event.data), "tab_id", ""))
