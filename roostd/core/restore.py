"""Rebuild a workspace from its stored records."""

from collections.abc import Callable
from typing import Any

from roost_protocol.shapes import Project, Turn
from roostd.core import projection, seats
from roostd.core.agent import Agent, Matter
from roostd.core.model import Selection, TabState
from roostd.core.workspace import Workspace


def restore(load: Callable[[str, type], dict[str, Any]]) -> Workspace:
    """`load` gives the records of one kind, oldest first."""
    workspace = Workspace()
    workspace.selection = load("selection", Selection).get("", Selection())
    for project in sorted(load("project", Project).values(), key=lambda it: it.position):
        project.position = len(workspace.projects)
        workspace.projects[project.id] = project
    for tab in sorted(load("tab", TabState).values(), key=lambda it: it.wire.position):
        if tab.wire.project_id in workspace.projects:
            tab.wire.is_active = tab.wire.id == workspace.selection.tab_id
            tab.wire.dropped_reports, tab.wire.password_input = None, False
            workspace.place_tab(tab)
    matters = dict(load("matter", Matter))
    for agent in load("agent", Agent).values():
        workspace.agents.add(agent)
        for dialog in agent.dialogs:
            dialog.matter = matters.pop(agent.name_of(dialog), Matter())
    workspace.changes.unsaved |= {("matter", name): None for name in matters}
    for tab in workspace.tabs.values():
        if tab.agent_id and tab.agent_id not in workspace.agents.by_id:  # Its record is damaged.
            blank(tab)
    for place in load("seat", TabState).values():
        if place.seat and place.seat.tab_id not in workspace.tabs:
            place.seat.tab_id, place.seat.in_view = "", False
        seats.put_seat(workspace, place)
    turns = load("turn", Turn).values()
    for turn in sorted(turns, key=lambda it: (int(it.tab_id.lstrip("@")), it.number)):
        workspace.turns.add(turn)
    for tab_id in dict.fromkeys(turn.tab_id for turn in turns):
        if not workspace.find_place(tab_id):
            workspace.turns.retire(tab_id)
    return workspace


def blank(tab: TabState) -> None:
    """Make a tab whose program did not survive ready for a new shell."""
    wire = tab.wire
    projection.project(wire, None, "unknown", wire.last_active)
    wire.lifecycle_since = wire.notification = wire.session_name = wire.overlaps = None
    wire.ports = None
    wire.has_notification = tab.has_draft = tab.spawned = False
    tab.agent_id = tab.foreground_agent_id = ""
