"""Ops on projects."""

import os
import time

from roost_protocol import RoostError
from roost_protocol.ops import projects as ops
from roost_protocol.ops.table import Empty
from roostd.core.moving import move_tab
from roostd.core.workspace import Workspace
from roostd.daemon.server.ops import DONE, handler
from roostd.daemon.tabs.lifetime import Tabs


class ProjectOps:
    def __init__(self, workspace: Workspace, tabs: Tabs) -> None:
        self._workspace, self._tabs = workspace, tabs

    @handler
    def create(self, params: ops.ProjectCreate) -> ops.ProjectResult:
        cwd = params.cwd or os.path.expanduser("~")
        return ops.ProjectResult(self._workspace.create_project(params.name, cwd, time.time()))

    @handler
    def ensure(self, params: ops.ProjectEnsure) -> ops.Ensured:
        return ops.Ensured(
            *self._workspace.ensure_project(params.name, params.cwd or "", time.time())
        )

    @handler
    def rename(self, params: ops.ProjectRename) -> Empty:
        self._workspace.rename_project(self._workspace.project(params.project_id), params.name)
        return DONE

    @handler
    def delete(self, params: ops.ProjectDelete) -> Empty:
        self._tabs.close_project(self._workspace.project(params.project_id))
        return DONE

    @handler
    def reorder(self, params: ops.ProjectReorder) -> Empty:
        self._workspace.reorder_projects(params.project_ids)
        return DONE

    @handler
    def move(self, params: ops.TabMove) -> ops.ProjectResult:
        workspace, tab = self._workspace, self._workspace.tab(params.tab_id)
        if bool(params.project_id) == bool(params.project):
            raise RoostError("invalid-param", "give one of project_id and project")
        if params.project_id:
            project = workspace.project(params.project_id)
        else:
            project, _ = workspace.ensure_project(params.project, tab.wire.cwd, time.time())
        move_tab(workspace, tab, project)
        return ops.ProjectResult(project)
