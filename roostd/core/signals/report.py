"""A direct report, `tab.agent_report`.

An owner is the pair (source, session_id). Only the owner may preserve or release. Anyone may
claim, except another brand of agent while the owner is mid-turn in the foreground: that is the
owner running it as a tool. `lifecycle_if` guards the lifecycle and a raised alert, and no more.
"""

from roost_protocol.errors import RoostError
from roost_protocol.limits import MAX_METADATA_KEYS
from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Tab
from roostd.core import reconcile
from roostd.core.agent import BY_HAND
from roostd.core.status import Alert, Status


def take_report(status: Status, report: AgentReport) -> bool:
    """Say whether it was accepted."""
    if report.attention == "set" and not (report.title and report.body):
        raise RoostError("invalid-param", 'attention "set" needs a title and a body')
    status.signal, agent, action = "report", status.agent, report.ownership_action
    claims, was = action == "claim", status.wire.agent_lifecycle
    if claims and not is_nested(status.wire, report.source):
        agent = status.claim(report.source, report.session_id, None, None)
        agent.session.detail, agent.session.metadata = "", {}
    elif claims or not agent or (agent.source, agent.session.id) != _identity(report):
        status.drop(*_identity(report), action, "nested_claim" if claims else "not_owner")
        return False
    passed = report.lifecycle_if is None or was in report.lifecycle_if
    alert = Alert(report.title, report.body) if passed and report.attention == "set" else None
    if action == "release":
        status.release(agent, alert, seen=report.attention == "clear")
    else:
        if report.metadata and len(agent.session.metadata | report.metadata) > MAX_METADATA_KEYS:
            problem = f"an owner holds at most {MAX_METADATA_KEYS} metadata keys"
            raise RoostError("invalid-param", problem)
        agent.session.hear(status.now, report.detail, report.metadata)
        lifecycle = (passed and report.lifecycle) or was
        reconcile.reported(status, agent, report, lifecycle, alert)
    status.note(report.source)
    return True


def is_nested(wire: Tab, claimant: str) -> bool:
    return (
        wire.ownership is not None
        and wire.agent_lifecycle in ("working", "waiting")
        and wire.shell_state == "foreground_process"
        and claimant not in (wire.ownership.source, *BY_HAND)
        and wire.ownership.source not in BY_HAND
    )


def _identity(report: AgentReport) -> tuple[str, str]:
    return report.source, report.session_id
