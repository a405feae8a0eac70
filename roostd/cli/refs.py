"""How a user names a tab: by id, by title or session name, or by its agent's ref."""

import os
from contextlib import suppress

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.mirror import Mirror
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.text import answering_to
from roostd.cli.verbs import Invocation, option

HOST_SECONDS = 2

TAB = option(
    "--tab", metavar="TAB", help="an id, a title, @AGENT or HOST:ID (default: $ROOST_TAB_ID)"
)


def fleet_of(run: Invocation) -> Json:
    return run.call("tab.list") | {"hosts": []} if run.host else run.call("fleet.list")


def all_tabs(run: Invocation) -> list[Json]:
    return list(Mirror(fleet_of(run)).tabs.values())


def resolve(run: Invocation, name: str) -> str:
    """The ref that the daemon knows the tab by."""
    given = Ref.parse(name)
    if given.is_local and given.is_id:
        return given.name
    if given.agent_id:
        agent = run.call("agent.get", tab_id=name)["agent"]
        if "pane" in agent or not agent["tab"]:
            return name  # It has a row of its own.
        name = str(given._replace(name=agent["tab"]))
    mirror = Mirror(fleet_of(run))
    tabs = list(mirror.tabs.values())
    named = [*tabs, *mirror.rows.values()]
    titled = [tab for tab in tabs if name in _spellings(tab, tab["title"])]
    found = (
        [tab for tab in tabs if name.casefold() == tab["ref"].casefold()]
        or [tab for tab in titled if tab["user_titled"]]
        or answering_to(name, named, lambda tab: _spellings(tab, tab.get("session_name")))
    )
    if titled and not found:
        # Any program can call itself anything, so it gets no name that the user gave a tab.
        if closed := _closed_tab_named(run, name):
            raise RoostError("not-found", f"tab {closed}, which was named {name!r}, has closed")
        found = titled
    if not found and Ref.parse(name).is_id:
        return name  # It may have closed, or its host may be away. The daemon knows which.
    if len(found) > 1:
        refs = ", ".join(tab["ref"] for tab in found)
        raise RoostError("ambiguous-target", f"{name!r} names several tabs: use one of {refs}")
    if not found:
        raise RoostError("not-found", f"no tab is named {name!r}; see `roost ls`")
    if given.agent_id:
        run.call("tab.why", tab_id=str(given))  # Refused if another agent has the tab by now.
    ref: str = found[0]["ref"]
    return ref


def _closed_tab_named(run: Invocation, name: str) -> Ref | None:
    hosts = [] if run.host else run.call("host.list")["hosts"]
    for label, host_id in [(LOCAL, None), *((host["label"], host["id"]) for host in hosts)]:
        with suppress(RoostError), run.connect() as client:
            if host_id:
                client.set_timeout(HOST_SECONDS)
                client.call("host.dial", id=host_id)
            bare = name.removeprefix(f"{label}:")
            if tab_id := client.call("tab.find_closed", name=bare).get("tab_id"):
                return Ref(label, tab_id)
    return None


def _spellings(tab: Json, name: str | None) -> list[str]:
    return [name, f"{tab['host']}:{name}"] if name else []


def chosen_tab(run: Invocation, *, or_active: bool = False) -> str:
    if name := run.args.tab or (not run.host and os.environ.get("ROOST_TAB_ID")):
        return resolve(run, name)
    if or_active and (active := run.call("identify")["active_tab_id"]) != "0":
        return str(active)
    raise RoostError("usage", "name a tab with --tab, or run this inside one")


def chosen_project(run: Invocation, name: str) -> str:
    if Ref.parse(name).is_id:
        return name
    for project in run.call("tab.list")["projects"]:
        if project["name"] == name:
            return str(project["id"])
    raise RoostError("not-found", f"no project is named {name!r}; see `roostctl project list`")
