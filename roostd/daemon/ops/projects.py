"""Ops on projects."""

import os
import time

from roost_protocol.ops import projects as ops
from roost_protocol.ops.table import Empty
from roostd.daemon.connection import Connection
from roostd.daemon.ops.registry import DONE, handler


@handler
def create(connection: Connection, params: ops.ProjectCreate) -> ops.ProjectResult:
    cwd = params.cwd or os.path.expanduser("~")
    return ops.ProjectResult(
        connection.daemon.workspace.create_project(params.name, cwd, time.time())
    )


@handler
def ensure(connection: Connection, params: ops.ProjectEnsure) -> ops.Ensured:
    workspace = connection.daemon.workspace
    return ops.Ensured(*workspace.ensure_project(params.name, params.cwd or "", time.time()))


@handler
def rename(connection: Connection, params: ops.ProjectRename) -> Empty:
    workspace = connection.daemon.workspace
    workspace.rename_project(workspace.project(params.project_id), params.name)
    return DONE


@handler
def delete(connection: Connection, params: ops.ProjectDelete) -> Empty:
    connection.daemon.tabs.close_project(connection.daemon.workspace.project(params.project_id))
    return DONE


@handler
def reorder(connection: Connection, params: ops.ProjectReorder) -> Empty:
    connection.daemon.workspace.reorder_projects(params.project_ids)
    return DONE
