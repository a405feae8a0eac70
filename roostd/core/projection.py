"""What clients see of an agent: its tab's wire fields, and its row in `agent.list`."""

from roost_protocol import shapes
from roost_protocol.events import AgentReportChanged, EventData, HookActiveChanged, StateChanged
from roost_protocol.shapes import Lifecycle, Ownership, ShellState, Tab
from roostd.core.agent import Agent, Dialog, State
from roostd.core.workspace import is_seat

LIFECYCLE_OF: dict[State, Lifecycle] = dict.fromkeys(State, "inactive")
LIFECYCLE_OF |= {State.WORKING: "working", State.WAITING: "waiting"}
LIFECYCLE_OF |= {State.FINISHED: "finished", State.FAILED: "failed", State.LIMITED: "failed"}
PRESENCE_OF: dict[State, shapes.Presence] = {
    State.IDLE: "idle",
    State.SUSPENDED: "suspended",
    State.ENDED: "gone",
}
TAB_STATE_OF: dict[str, shapes.State] = {
    "working": "running",
    "waiting": "needs_input",
    "failed": "needs_input",
    "finished": "idle",
}


def project(wire: Tab, agent: Agent | None, shell_state: ShellState, now: int) -> list[EventData]:
    """Make the tab show this agent, and return the events for what has moved."""
    lifecycle: Lifecycle = "inactive"
    owner = reason = presence = None
    if agent:
        lifecycle, reason, it = LIFECYCLE_OF[agent.state], agent.reason, agent.session
        owner = Ownership(agent.source, it.id, it.heard_at, it.detail, it.metadata)
        presence = PRESENCE_OF.get(agent.state)
        if presence == "suspended" and not agent.watched:
            presence = None  # With no process to ask, we know only that the shell is back.
    limit, ending = (agent.shown_limit, agent.ending) if agent else (None, None)
    if lifecycle != wire.agent_lifecycle:
        wire.lifecycle_since = wire.last_active = now
    elif (limit, ending) == (wire.limit, wire.ending) and (
        shell_state,
        owner,
        reason,
        presence,
    ) == (
        wire.shell_state,
        wire.ownership,
        wire.waiting_for,
        wire.presence,
    ):
        return []
    state, hook_active = wire.state, wire.hook_active
    wire.agent_lifecycle, wire.shell_state = lifecycle, shell_state
    wire.ownership, wire.waiting_for, wire.presence = owner, reason, presence
    wire.limit, wire.ending = limit, ending
    derive(wire)
    moved: list[EventData] = [] if wire.state == state else [StateChanged(wire.id, wire.state)]
    if wire.hook_active != hook_active:
        moved.append(HookActiveChanged(wire.id, wire.hook_active))
    moved.append(
        AgentReportChanged(
            wire.id,
            shell_state,
            lifecycle,
            wire.state,
            wire.hook_active,
            owner,
            wire.lifecycle_since,
            reason,
            presence,
            limit,
            ending,
        )
    )
    return moved


def most_urgent(agents: list[Agent]) -> Agent:
    """Among equals, the first that has its terminal."""
    return max(agents, key=lambda it: (shapes.RANK[LIFECYCLE_OF[it.state]], it.present))


def derive(wire: Tab) -> None:
    """Recompute the two fields that follow from the others."""
    wire.hook_active = wire.ownership is not None and wire.ownership.source != ""
    if agent_drives(wire):
        wire.state = TAB_STATE_OF[wire.agent_lifecycle]
    else:
        wire.state = "running" if wire.shell_state == "foreground_process" else "none"


def agent_drives(wire: Tab) -> bool:
    return wire.hook_active and wire.agent_lifecycle != "inactive"


def describe(agent: Agent, tab_id: str | None) -> shapes.Agent:
    """`tab_id` is `Workspace.tab_showing(agent)`."""
    return shapes.Agent(
        ref=agent.ref,
        tab=tab_id,
        pane=agent.pane or None,
        source=agent.source,
        session_id=agent.session.id,
        lifecycle=LIFECYCLE_OF[agent.state],
        state=agent.state.value,
        decided_by=agent.decided_by,
        started_at=agent.started_at,
        reason=agent.reason,
        pid=agent.process.pid if agent.process else None,
        launch=agent.launch,
        dialogs=[_describe_dialog(agent, it) for it in agent.dialogs],
        ended=agent.end and shapes.Ending(*agent.end, agent.exit_status),
        limit=agent.shown_limit,
    )


def _describe_dialog(agent: Agent, dialog: Dialog) -> shapes.Dialog:
    unread = (
        "it runs in tmux or outside any tab" if is_seat(agent.tab_id) else "it is not drawn yet"
    )
    matter = dialog.matter
    return shapes.Dialog(
        id=agent.name_of(dialog),
        text=dialog.text,
        kind=matter.kind,
        options=dialog.options,
        unreadable=None if dialog.options else dialog.unreadable or unread,
        tool=matter.tool or None,
        command=matter.command or None,
        paths=list(matter.paths),
        edit=matter.edit or None,
        detail=matter.detail or None,
    )
