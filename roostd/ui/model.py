"""The fleet as the UI shows it. Pure."""

import time
from collections.abc import Iterable
from typing import TypeVar

from roost_protocol.client import Json
from roost_protocol.mirror import Mirror
from roost_protocol.ref import Ref
from roost_protocol.shapes import RANK
from roostd.system.wording import activity_of, inbox_of, shows_agent
from roostd.system.wording import name_of as name_of
from roostd.system.wording import state_of as state_of

# A shape as well as a colour, so that it reads without colour.
MARKS = {"failed": "✗", "waiting": "◆", "working": "◐", "finished": "✓", "inactive": "○"}
MARKS |= {"limited": "◷", "interrupted": "⊘", "died": "†"}
# The state whose mark each kind of item has.
ITEM_STATES = {"dialog": "waiting", "done": "finished", "found": "finished", "resume": "inactive"}
# A limit passes by itself, so it is less urgent than a dialog.
URGENCY = {**RANK, "limited": RANK["waiting"] - 0.5}
URGENCY |= {"interrupted": RANK["finished"] + 0.5, "died": RANK["failed"] - 0.5}
SHELL_MARKS = {True: "▸", False: "·"}

Item = TypeVar("Item")


class Fleet(Mirror):
    def trouble_of(self, ref: str) -> str:
        machine = self.machines.get(Ref.parse(ref).host)
        return machine.trouble if machine else ""

    def in_order(self) -> list[str]:
        """The refs of the tabs, as the sidebar has them."""
        projects = (it for machine in self.machines.values() for it in machine.projects)
        return [tab["ref"] for it in projects for group in grouped(it["tabs"]) for tab in group]

    def listed(self) -> list[str]:
        """The refs of the tabs, each with its rows, then of the agents that no tab shows."""
        groups = ([self.tabs[ref], *self.rows_in(ref)] for ref in self.in_order())
        return [it["ref"] for group in (*groups, self.rows_in(""), self.tabless()) for it in group]

    def inbox(self) -> list[Json]:
        return inbox_of(self)

    def has_place(self, ref: str) -> bool:
        return ref in self.tabs or ref in self.rows

    def tabless(self) -> list[Json]:
        """The items of agents whose tabs have closed."""
        return [item for item in self.open_items() if not self.has_place(item["ref"])]

    def calling(self) -> list[str]:
        """The refs that need the user: in the inbox's order, then those seen but still stuck."""
        items = (item for item in self.inbox() if not item["stale"])
        return list(dict.fromkeys(it["ref"] for it in (*items, *self.needy())))


def repository_of(tab: Json) -> str:
    return str(tab.get("checkout", {}).get("repository", ""))


def _nested(tabs: Iterable[Json]) -> list[list[list[Json]]]:
    """A task's tabs come together where the first of them is, and so do a repository's tasks."""
    tasks: dict[str, list[Json]] = {}
    for tab in tabs:
        tasks.setdefault(tab["task"][0] if "task" in tab else f"#{tab['id']}", []).append(tab)
    groups: dict[str, list[list[Json]]] = {}
    for task in tasks.values():
        groups.setdefault(repository_of(task[0]) or task[0]["id"], []).append(task)
    return list(groups.values())


def grouped(tabs: Iterable[Json]) -> list[list[Json]]:
    return [[tab for task in group for tab in task] for group in _nested(tabs)]


def moved(tabs: Iterable[Json], tab: Json, by: int) -> list[str]:
    """The ids once the tab has moved. From the edge of its task or group, it takes that along."""
    groups = _nested(tabs)
    group, task = next((group, task) for group in groups for task in group if tab in task)
    _ = _shift(task, tab, by) or _shift(group, task, by) or _shift(groups, group, by)
    return [it["id"] for group in groups for task in group for it in task]


def _shift(items: list[Item], item: Item, by: int) -> bool:
    if has_room := 0 <= (at := items.index(item)) + by < len(items):
        items.insert(at + by, items.pop(at))
    return has_room


def size_of(change: Json) -> list[tuple[str, str]]:
    """The lines added and removed, in colour."""
    parts = (("finished", "+", change.get("added")), ("failed", "-", change.get("removed")))
    return [(style, f" {sign}{_brief(lines)}") for style, sign, lines in parts if lines]


def _brief(number: int) -> str:
    return str(number) if number < 10_000 else f"{number // 1000}k"


def step(refs: Iterable[str], start: str, by: int) -> str:
    """The ref that many places on, wrapping round. From outside the list, its first."""
    ring = list(refs) or [""]
    return ring[(ring.index(start) + by) % len(ring) if start in ring else 0]


def mark_of(tab: Json) -> tuple[str, str]:
    """The tab's colour and shape."""
    if shows_agent(tab):
        return state_of(tab), MARKS[state_of(tab)]
    return "inactive", SHELL_MARKS[tab["state"] == "running"]


def mark_of_item(item: Json) -> tuple[str, str]:
    state = ITEM_STATES.get(item["kind"], item["kind"])
    return (state, MARKS[state]) if state in MARKS else ("accent", "●")


def rollup(tabs: Iterable[Json]) -> tuple[str, str]:
    """The most urgent state, with how many tabs are in it."""
    states = [state_of(tab) for tab in tabs if shows_agent(tab)]
    worst = max(states, key=URGENCY.__getitem__, default="inactive")
    return worst, "" if worst == "inactive" else f"{MARKS[worst]} {states.count(worst)}"


def doing(tab: Json) -> str:
    if not tab["hook_active"]:
        return str(tab.get("ending", ""))
    return f"{tab['ownership']['source']} · {activity_of(tab, time.time())}"


def fuzzy_score(query: str, text: str) -> float | None:
    """Lower is better. Each word of the query must appear in the text, with gaps or without."""
    text, total = text.casefold(), 0.0
    for word in query.casefold().split():
        if (at := text.find(word)) >= 0:
            total += at / 100 + (at > 0 and text[at - 1].isalnum())
            continue
        at = -1
        for letter in word:
            if (found := text.find(letter, at + 1)) < 0:
                return None
            total, at = total + 2 + (found - at) / 10, found
    return total
