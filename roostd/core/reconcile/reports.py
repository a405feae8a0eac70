"""A direct report is taken at its word."""

from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Lifecycle, Outcome
from roostd.core.agent import BUSY, Agent, State
from roostd.core.status import Alert, Status

STATE_OF = {"inactive": State.IDLE, **{state.value: state for state in State}}
OUTCOME_OF: dict[str, Outcome] = {"finished": "done", "failed": "failed", "inactive": "interrupted"}


def reported(
    status: Status, agent: Agent, report: AgentReport, lifecycle: Lifecycle, alert: Alert | None
) -> None:
    """Its turns follow its lifecycle."""
    claims, seen = report.ownership_action == "claim", report.attention == "clear"
    if not claims and lifecycle == status.wire.agent_lifecycle:
        status.move(agent, None, alert, seen=seen)
        return
    state = STATE_OF[lifecycle]
    reason = (report.body or report.detail) if state is State.FAILED else ""
    status.move(agent, state, alert, seen=seen, reason=reason)
    if lifecycle == "working" and not agent.open_turn:
        status.begin_turn(agent)
    elif agent.open_turn and agent.state not in BUSY:
        status.end_turn(agent, OUTCOME_OF[lifecycle], reason)


def claimed(
    status: Status, agent: Agent, detail: str = "", metadata: dict[str, str] | None = None
) -> None:
    agent.session.hear(status.now, detail, metadata)
    status.move(agent, None)
