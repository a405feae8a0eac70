"""The `tab.agent_report` state machine, on a tab's agent fields alone.

An owner is the pair (source, session_id). Only the owner may preserve or release. Anyone may
claim, except another brand of agent while the owner is mid-turn in the foreground: that is the
owner running it as a tool. `lifecycle_if` guards the lifecycle and a raised notification, and
nothing else.
"""

from roost_protocol.errors import RoostError
from roost_protocol.limits import MAX_METADATA_KEYS
from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Attention, Ownership, State, Tab

# Sources that stand for the user's own hand. They may always claim, and never hold a tab.
BY_HAND = ("manual", "legacy")
BUSY = ("working", "waiting")
STATE_OF: dict[str, State] = {
    "working": "running",
    "waiting": "needs_input",
    "failed": "needs_input",
    "finished": "idle",
}


def refusal(tab: Tab, report: AgentReport) -> str | None:
    """Why the report must be dropped, if it must."""
    owner = tab.ownership
    if report.ownership_action != "claim":
        if owner and owner.source == report.source and owner.session_id == report.session_id:
            return None
        return "not_owner"
    nested = (
        owner is not None
        and tab.agent_lifecycle in BUSY
        and tab.shell_state == "foreground_process"
        and report.source != owner.source
        and report.source not in BY_HAND
        and owner.source not in BY_HAND
    )
    return "nested_claim" if nested else None


def apply(tab: Tab, report: AgentReport, now: int) -> Attention:
    """Apply a report that was not refused, and return what is to happen to the notification."""
    passed = report.lifecycle_if is None or tab.agent_lifecycle in report.lifecycle_if
    owner = tab.ownership
    if owner is not None and report.ownership_action == "preserve":
        if report.metadata or report.detail or owner.last_event_at != now:
            tab.ownership = _updated(owner, report, now)
    elif report.ownership_action == "claim":
        metadata = report.metadata or {}
        tab.ownership = Ownership(report.source, report.session_id, now, report.detail, metadata)
    else:
        tab.ownership = None
        tab.agent_lifecycle = "inactive"
    if passed and report.lifecycle and tab.ownership is not None:
        tab.agent_lifecycle = report.lifecycle
    derive(tab)
    return report.attention if passed or report.attention == "clear" else "preserve"


def _updated(owner: Ownership, report: AgentReport, now: int) -> Ownership:
    """A new record, since events that are not yet sent point to the old one."""
    metadata = owner.metadata | report.metadata if report.metadata else owner.metadata
    if len(metadata) > MAX_METADATA_KEYS:
        raise RoostError(
            "invalid-param", f"an owner holds at most {MAX_METADATA_KEYS} metadata keys"
        )
    return Ownership(owner.source, owner.session_id, now, report.detail or owner.detail, metadata)


def apply_mark(tab: Tab, body: str) -> bool:
    """Apply an OSC 133 body, and say whether it was a mark that we know."""
    mark = body[:1]
    if mark == "C":
        tab.shell_state = "foreground_process"
    elif mark in ("A", "B", "D"):
        tab.shell_state = "at_prompt"
        tab.agent_lifecycle = "inactive"
    else:
        return False
    derive(tab)
    return True


def agent_drives(tab: Tab) -> bool:
    return tab.hook_active and tab.agent_lifecycle != "inactive"


def derive(tab: Tab) -> None:
    """Recompute the two fields that follow from the others."""
    tab.hook_active = tab.ownership is not None and tab.ownership.source != ""
    if tab.hook_active and tab.agent_lifecycle != "inactive":
        tab.state = STATE_OF[tab.agent_lifecycle]
    else:
        tab.state = "running" if tab.shell_state == "foreground_process" else "none"
