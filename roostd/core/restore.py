"""Rebuild a workspace from its stored records."""

from collections.abc import Mapping
from typing import Any

from roost_protocol.shapes import Project, Turn
from roostd.core import report
from roostd.core.model import Selection, Session, TabState
from roostd.core.workspace import Workspace

RECORD_TYPES: dict[str, type] = {
    "selection": Selection,
    "project": Project,
    "tab": TabState,
    "session": Session,
    "turn": Turn,
}


def restore(records: Mapping[str, Mapping[str, Any]]) -> Workspace:
    workspace = Workspace()
    workspace.selection = records["selection"].get("", Selection())
    for position, project in enumerate(sorted(records["project"].values(), key=_position)):
        project.position = position
        workspace.projects[project.id] = project
    for tab in sorted(records["tab"].values(), key=lambda tab: _position(tab.wire)):
        if tab.wire.project_id in workspace.projects:
            tab.wire.is_active = tab.wire.id == workspace.selection.tab_id
            tab.wire.dropped_reports, tab.wire.password_input = None, False
            workspace.place_tab(tab)
    for session in records["session"].values():
        workspace.sessions.add(session)
    for turn in sorted(records["turn"].values(), key=lambda turn: (int(turn.tab_id), turn.number)):
        workspace.turns.add(turn)
    for tab_id in dict.fromkeys(turn.tab_id for turn in records["turn"].values()):
        if tab_id not in workspace.tabs:
            workspace.turns.retire(tab_id)
    return workspace


def blank(tab: TabState) -> None:
    """Make a tab whose program did not survive ready for a new shell."""
    wire = tab.wire
    wire.ownership = wire.lifecycle_since = wire.waiting_for = wire.notification = None
    wire.session_name = wire.overlaps = None
    wire.agent_lifecycle, wire.shell_state, wire.has_notification = "inactive", "unknown", False
    report.derive(wire)
    tab.session_key, tab.has_draft, tab.spawned = "", False, False


def _position(placed: Any) -> int:
    position: int = placed.position
    return position
