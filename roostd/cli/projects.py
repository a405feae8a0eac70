"""`roostctl project …` and `open`."""

from roostd.cli.refs import chosen_project
from roostd.cli.tabs import NEW_TAB, open_in
from roostd.cli.verbs import Invocation, option, table, verb

WHICH = option("--id", "--project-id", "--project", required=True, help="an id or a name")


@verb("project list")
def list_projects(run: Invocation) -> None:
    """List the projects."""
    projects = run.call("tab.list")["projects"]
    rows = [(each["id"], each["name"], len(each["tabs"]), each["cwd"]) for each in projects]
    run.show({"projects": projects}, table(("ID", "NAME", "TABS", "CWD"), rows))


@verb("project create", option("--name", default=""), option("--cwd", default=""))
def create(run: Invocation) -> None:
    """Create an empty project and print its id."""
    created = run.call("project.create", name=run.args.name, cwd=run.path(run.args.cwd))
    run.show(created, created["project"]["id"])


@verb("project ensure", option("--name", required=True), option("--cwd", default="."))
def ensure(run: Invocation) -> None:
    """Print the id of the project with this name, creating it if need be."""
    ensured = run.call("project.ensure", name=run.args.name, cwd=run.path(run.args.cwd))
    run.show(ensured, ensured["project"]["id"])


@verb("project rename", WHICH, option("--name", required=True))
def rename(run: Invocation) -> None:
    """Rename a project."""
    project_id = chosen_project(run, run.args.id)
    run.show(run.call("project.rename", project_id=project_id, name=run.args.name))


@verb("project delete", WHICH)
def delete(run: Invocation) -> None:
    """Close a project and all its tabs."""
    run.show(run.call("project.delete", project_id=chosen_project(run, run.args.id)))


@verb("project reorder", option("--order", required=True, help="projects, separated by commas"))
def reorder(run: Invocation) -> None:
    """Put these projects first."""
    project_ids = [chosen_project(run, name.strip()) for name in run.args.order.split(",")]
    run.show(run.call("project.reorder", project_ids=project_ids))


@verb("open", option("--project", required=True, metavar="NAME"), *NEW_TAB)
def open_in_project(run: Invocation) -> None:
    """Open a tab in the project with this name, creating that if need be."""
    ensured = run.call("project.ensure", name=run.args.project, cwd=run.path(run.args.cwd or "."))
    opened = open_in(run, ensured["project"]["id"])
    run.show(ensured | opened, opened["tab"]["id"])
