"""A short cut for the commonest report: the owner's new lifecycle, within one turn.

It must do exactly what `Status.take_report` would, and a property test holds the two together.
"""

from roost_protocol.events import AgentReportChanged, Event, StateChanged
from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Ownership
from roostd.core.model import TabState
from roostd.core.report import STATE_OF
from roostd.core.workspace import Workspace

EVENT_NAMES = STATE_CHANGED, REPORT_CHANGED = StateChanged.NAME, AgentReportChanged.NAME


def take(workspace: Workspace, tab: TabState, report: AgentReport, now: float) -> bool:
    """Apply the report and seal its commit, or change nothing and return False."""
    wire, lifecycle, changes = tab.wire, report.lifecycle, workspace.changes
    owner = wire.ownership
    if not (
        report.ownership_action == "preserve"
        and report.attention == "preserve"
        and owner is not None
        and owner.source == report.source
        and owner.session_id == report.session_id
        and lifecycle != wire.agent_lifecycle
        and report.lifecycle_if is None
        and report.metadata is None
        and not changes.events
    ):
        return False
    if lifecycle == "working":
        session = workspace.sessions.by_key.get(tab.session_key)
        if session is None or not (session.open_turn and session.present):
            return False
    elif lifecycle != "waiting":
        return False

    second = int(now)
    if report.detail or owner.last_event_at != second:
        detail = report.detail or owner.detail
        owner = Ownership(owner.source, owner.session_id, second, detail, owner.metadata)
        wire.ownership = owner
    wire.agent_lifecycle, wire.waiting_for = lifecycle, None
    wire.lifecycle_since = wire.last_active = second
    tab_id, state = wire.id, STATE_OF[lifecycle]
    record = AgentReportChanged(tab_id, wire.shell_state, lifecycle, state, True, owner, second)
    if state == wire.state:
        changes.sealed.append([Event(REPORT_CHANGED, record)])
    else:
        wire.state = state
        moved = Event(STATE_CHANGED, StateChanged(tab_id, state))
        changes.sealed.append([moved, Event(REPORT_CHANGED, record)])
    changes.unsaved["tab", tab_id] = tab
    workspace.evidence[tab_id].append((now, "report", report.source, "", lifecycle))
    return True
