"""`roost ls`."""

import time
from contextlib import suppress

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.mirror import Mirror
from roost_protocol.times import ago, reset_of
from roostd.cli.refs import fleet_of
from roostd.cli.verbs import Invocation, table, verb


@verb("ls")
def ls(run: Invocation) -> None:
    """List the tabs and what their agents are doing. `!` marks an alert that nobody has seen."""
    fleet = fleet_of(run)
    mirror = Mirror(fleet)
    tabs = list(mirror.tabs.values())
    header = ("TAB", "STATE", "FOR", "AGENT", "PROJECT", "TITLE", "BRANCH", "CHANGE", "NEEDS")
    if run.json:
        agents = []
        with suppress(RoostError):  # An older daemon keeps no record of agents.
            agents = run.call("agent.list", all_hosts=not run.host)["agents"]
        run.show({"tabs": tabs, "agents": agents})
    else:
        lines = []
        for tab in _by_repository(tabs):
            lines += [_row(tab), *(_agent_row(row, "└ ") for row in mirror.rows_in(tab["ref"]))]
        lines += [_agent_row(row, "") for row in mirror.rows_in("")]
        lines += [_death_row(it) for it in mirror.open_items() if _has_no_place(it, mirror)]
        rows = [header, *lines]
        if not any(line[header.index("BRANCH")] for line in lines):
            rows = [(*row[: header.index("BRANCH")], row[-1]) for row in rows]
        run.show(None, table(rows[0], rows[1:]))
    for host in (entry["host"] for entry in fleet["hosts"] if "reason" in entry["host"]):
        run.warn(f"{host['label']} is {host['state']}: {host['reason']}")


def _by_repository(tabs: list[Json]) -> list[Json]:
    """A repository's tabs follow its first. The order is otherwise kept."""
    groups: dict[object, list[Json]] = {}
    for tab in tabs:
        key = (tab["host"], tab["checkout"]["repository"]) if tab.get("checkout") else tab["ref"]
        groups.setdefault(key, []).append(tab)
    return [tab for group in groups.values() for tab in group]


def _has_no_place(item: Json, mirror: Mirror) -> bool:
    return bool(item["kind"] == "died" and item["ref"] not in mirror.tabs)


def _death_row(item: Json) -> tuple[str, ...]:
    state, since = "died !" + " (stale)" * item["stale"], ago(time.time() - item["at"])
    names = (item.get(field, "") for field in ("source", "project", "title"))
    return (item["ref"], state, since, *names, "", "", item.get("text", ""))


def _agent_row(row: Json, lead: str) -> tuple[str, ...]:
    where = f"(tmux {row['pane']})" if "pane" in row else "(outside)"
    return _row(row | {"ref": lead + row["ref"], "project": where})


def _row(tab: Json) -> tuple[str, ...]:
    state = tab.get("ending") or tab.get("presence") or tab["agent_lifecycle"]
    since = tab.get("lifecycle_since")
    if state == "inactive" and not tab["hook_active"]:
        state, since = "running" if tab["state"] == "running" else "-", None
    needs = tab.get("waiting_for") or _offer(tab)
    if limit := tab.get("limit"):
        state, needs = "limited", reset_of(limit, time.time()) or needs
    return (
        tab["ref"],
        state + " !" * tab["has_notification"] + " (stale)" * tab["stale"],
        ago(time.time() - since) if since else "",
        tab.get("ownership", {}).get("source", ""),
        tab["project"],
        tab.get("session_name") or tab["title"].strip(),  # Some agents pad theirs.
        *_checkout_cells(tab.get("checkout")),
        needs or _conflicts(tab),
    )


def _checkout_cells(checkout: Json | None) -> tuple[str, str]:
    if not checkout:
        return "", ""
    files, added, removed = (checkout.get(it, 0) for it in ("files", "added", "removed"))
    size = f"{files} file{'s' * (files != 1)} +{added} -{removed}" if files else ""
    return checkout["branch"] or "(detached)", "?" if "unmeasured" in checkout else size


def _conflicts(tab: Json) -> str:
    return f"conflicts: {', '.join(names)}" if (names := tab.get("conflicts")) else ""


def _offer(tab: Json) -> str:
    if not (offer := tab.get("resume_offer")):
        return ""
    return f"resume: {offer['command']} (missing: {'; '.join(offer['missing'])})"
