"""Move a tab to another project.

A client that knows no `tab.moved` must end up right too. Of its events, only `tab.closed` and
`project.deleted` take a tab out of a project, and the first would end every wait on that tab. So
the old project is announced as deleted, and then as created with the tabs that stay.
"""

from msgspec import structs

from roost_protocol import events
from roost_protocol.shapes import Project
from roostd.core.model import TabState
from roostd.core.workspace import Workspace


def move_tab(workspace: Workspace, tab: TabState, target: Project) -> None:
    wire, emit = tab.wire, workspace.changes.emit
    if (source := workspace.projects[wire.project_id]) is target:
        return
    emit(events.TabMoved(wire.id, target.id, source.id))
    workspace.place_tabs(source, [other for other in source.tabs if other is not wire])
    wire.project_id = target.id
    workspace.place_tabs(target, [*target.tabs, wire])
    workspace.save(tab)
    if was_selected := wire.is_active:
        workspace.selection.project_id = "0"  # Or the selection would leave with an empty project.
    if source.tabs:
        emit(events.ProjectDeleted(source.id))
        emit(events.ProjectCreated(structs.replace(source, tabs=list(source.tabs))))
        emit(events.ProjectsReordered(list(workspace.projects)))
    else:
        workspace.delete_project(source)
    emit(events.TabOpened(wire))
    if was_selected:
        workspace.select(wire)
