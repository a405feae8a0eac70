"""A `fleet.list` as clients use it: one list of tabs, and who is most in need."""

from collections.abc import Iterable

from roost_protocol.client import Json

URGENCY = {"failed": 0, "waiting": 1}


def tabs_in(fleet: Json) -> list[Json]:
    """Every tab, each with its `ref`, `host`, `stale` and `project`."""
    machines = [("local", "", False, fleet["projects"])]
    for entry in fleet["hosts"]:
        label = entry["host"]["label"]
        machines.append((label, f"{label}:", entry["stale"], entry["projects"]))
    return [
        tab | {"ref": prefix + tab["id"], "host": host, "stale": stale, "project": project["name"]}
        for host, prefix, stale, projects in machines
        for project in projects
        for tab in project["tabs"]
    ]


def needing_attention(tabs: Iterable[Json]) -> list[Json]:
    """The failed, then the waiting, then those with an unseen alert; the longest wait first."""
    needy = [tab for tab in tabs if tab["state"] == "needs_input" or tab["has_notification"]]
    return sorted(
        (tab for tab in needy if not tab["stale"]),
        key=lambda tab: (URGENCY.get(tab["agent_lifecycle"], 2), tab.get("lifecycle_since", 0)),
    )


def ref_of(event: Json) -> str | None:
    """The tab that an event is about."""
    data, host = event["data"], event.get("host", "local")
    tab_id = data.get("turn", data).get("tab_id") or data.get("tab", {}).get("id")
    return tab_id and (tab_id if host == "local" else f"{host}:{tab_id}")
