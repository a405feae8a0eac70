"""Ops on projects, which group tabs."""

from roost_protocol.ops.table import Id, Name, Params, PathText, op
from roost_protocol.shapes import Project, Shape


class ProjectResult(Shape):
    project: Project


@op("project.create", ProjectResult)
class ProjectCreate(Params):
    """Create an empty project. With no name it is `Untitled N`."""

    name: Name = ""
    cwd: PathText = ""


class Ensured(Shape):
    project: Project
    created: bool


@op("project.ensure", Ensured)
class ProjectEnsure(Params):
    """Find the first project of exactly this name, or create it at `cwd`."""

    name: Name
    cwd: PathText | None = None


@op("project.rename")
class ProjectRename(Params):
    """Rename a project."""

    project_id: Id
    name: Name


@op("project.delete")
class ProjectDelete(Params):
    """Close a project and all its tabs."""

    project_id: Id


@op("tab.move", ProjectResult)
class TabMove(Params):
    """Put a tab last in another project of its host: `project_id`, or the one named `project`.

    A name is created if need be. A project that is left empty goes.
    """

    tab_id: Id
    project_id: Id = ""
    project: Name = ""


@op("project.reorder")
class ProjectReorder(Params):
    """Put these projects first. The others follow in their old order."""

    project_ids: list[Id]
