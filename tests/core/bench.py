"""A workspace with one tab, for testing the core with no daemon."""

from roostd.core.model import Process
from roostd.core.workspace import Workspace

SHELL = Process(100, 1.0)


def new_tab():
    workspace = Workspace()
    project = workspace.create_project("", "/", 0)
    tab = workspace.open_tab(workspace.next_tab_id(), project, "/", "", (80, 24), 0)
    tab.child = SHELL
    workspace.changes.events.clear()
    return workspace, tab
