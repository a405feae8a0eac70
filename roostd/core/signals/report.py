"""A direct report, `tab.agent_report`.

An owner is the pair (source, session_id). Only the owner may preserve or release. Anyone may
claim, except another brand of agent while the owner is mid-turn in the foreground: that is the
owner running it as a tool. `lifecycle_if` guards the lifecycle and a raised alert, and no more.
"""

from msgspec import structs

from roost_protocol import limits
from roost_protocol.errors import RoostError
from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Tab
from roost_protocol.text import one_line, plain
from roostd.core import reconcile
from roostd.core.agent import BY_HAND
from roostd.core.identifiers import has_controls
from roostd.core.status import Alert, Status


def take_report(status: Status, report: AgentReport) -> bool:
    """Say whether it was accepted."""
    if report.attention == "set" and not (report.title and report.body):
        raise RoostError("invalid-param", 'attention "set" needs a title and a body')
    report = _without_controls(report)
    status.signal, agent, action = "report", status.agent, report.ownership_action
    identity = (report.source, report.session_id)
    claims, was = action == "claim", status.wire.agent_lifecycle
    if claims and not is_nested(status.wire, report.source):
        agent = status.claim(report.source, report.session_id, None, None)
        agent.session.detail, agent.session.metadata = "", {}
    elif claims or not agent or (agent.source, agent.session.id) != identity:
        status.drop(*identity, action, "nested_claim" if claims else "not_owner")
        return False
    passed = report.lifecycle_if is None or was in report.lifecycle_if
    alert = Alert(report.title, report.body) if passed and report.attention == "set" else None
    if action == "release":
        status.release(agent, alert, seen=report.attention == "clear")
    else:
        if (
            report.metadata
            and len(agent.session.metadata | report.metadata) > limits.MAX_METADATA_KEYS
        ):
            problem = f"an owner holds at most {limits.MAX_METADATA_KEYS} metadata keys"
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


def _without_controls(report: AgentReport) -> AgentReport:
    text = f"{report.source}{report.session_id}{report.title}{report.body}{report.detail}"
    if metadata := report.metadata or {}:
        text += "".join((*metadata, *metadata.values()))
    if text.isprintable():
        return report
    names = [("source", report.source), ("session_id", report.session_id)]
    for field, name in (*names, *(("a metadata key", key) for key in metadata)):
        if has_controls(name):
            raise RoostError("invalid-param", f"{field} holds a control character: {name!a}")
    return structs.replace(
        report,
        title=one_line(report.title, limits.MAX_TITLE_CHARS),
        body=plain(report.body),
        detail=one_line(report.detail, limits.MAX_TITLE_CHARS),
        metadata={
            key: one_line(value, limits.MAX_METADATA_VALUE_CHARS) for key, value in metadata.items()
        },
    )
