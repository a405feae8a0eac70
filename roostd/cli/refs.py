"""How a user names a tab: by id, by title or session name, or as HOST:ID."""

import os

from roost_protocol import RoostError
from roost_protocol.client import Json
from roostd.cli.verbs import Invocation, option

TAB = option("--tab", metavar="TAB", help="an id or a title (default: $ROOST_TAB_ID)")


def all_tabs(run: Invocation) -> list[Json]:
    """Every tab, each with its `ref`, `host`, `stale` and `project`."""
    return [
        tab | {"ref": tab["id"], "host": "local", "stale": False, "project": project["name"]}
        for project in run.call("tab.list")["projects"]
        for tab in project["tabs"]
    ]


def resolve(run: Invocation, name: str) -> str:
    """The ref that the daemon knows the tab by."""
    if name.isdecimal():
        return name
    found = [tab for tab in all_tabs(run) if name in (tab["title"], tab.get("session_name"))]
    if len(found) > 1:
        refs = ", ".join(tab["ref"] for tab in found)
        raise RoostError("ambiguous-target", f"{name!r} names several tabs: use one of {refs}")
    if not found:
        raise RoostError("not-found", f"no tab is named {name!r}; see `roost ls`")
    ref: str = found[0]["ref"]
    return ref


def chosen_tab(run: Invocation, *, or_active: bool = False) -> str:
    if name := run.args.tab or os.environ.get("ROOST_TAB_ID"):
        return resolve(run, name)
    if or_active and (active := run.call("identify")["active_tab_id"]) != "0":
        return str(active)
    raise RoostError("usage", "name a tab with --tab, or run this inside one")


def chosen_project(run: Invocation, name: str) -> str:
    if name.isdecimal():
        return name
    for project in run.call("tab.list")["projects"]:
        if project["name"] == name:
            return str(project["id"])
    raise RoostError("not-found", f"no project is named {name!r}; see `roostctl project list`")
