"""The fleet as the UI shows it. Pure."""

import time
from collections.abc import Iterable

from roost_protocol.client import Json
from roost_protocol.mirror import Mirror
from roost_protocol.ref import Ref
from roost_protocol.shapes import RANK
from roost_protocol.times import reset_of

# A shape as well as a colour, so that it reads without colour.
MARKS = {"failed": "✗", "waiting": "◆", "working": "◐", "finished": "✓", "inactive": "○"}
MARKS["limited"] = "◷"
# A limit passes by itself, so it is less urgent than a dialog.
URGENCY = {**RANK, "limited": RANK["waiting"] - 0.5}
SHELL_MARKS = {True: "▸", False: "·"}


class Fleet(Mirror):
    def trouble_of(self, ref: str) -> str:
        machine = self.machines.get(Ref.parse(ref).host)
        return machine.trouble if machine else ""

    def listed(self) -> list[str]:
        """The refs of the tabs, each with its rows, then of the rows that no tab shows."""
        groups = ([tab, *self.rows_in(ref)] for ref, tab in self.tabs.items())
        return [it["ref"] for group in (*groups, self.rows_in("")) for it in group]

    def inbox(self) -> list[Json]:
        pending = [tab for tab in self.places() if "notification" in tab]
        return sorted(pending, key=lambda tab: -tab["notification"]["at"])


def step(refs: Iterable[str], start: str, by: int) -> str:
    """The ref that many places on, wrapping round. From outside the list, its first."""
    ring = list(refs) or [""]
    return ring[(ring.index(start) + by) % len(ring) if start in ring else 0]


def state_of(tab: Json) -> str:
    return "limited" if "limit" in tab else str(tab["agent_lifecycle"])


def mark_of(tab: Json) -> tuple[str, str]:
    """The tab's colour and shape."""
    if tab["hook_active"]:
        return state_of(tab), MARKS[state_of(tab)]
    return "inactive", SHELL_MARKS[tab["state"] == "running"]


def rollup(tabs: Iterable[Json]) -> tuple[str, str]:
    """The most urgent state, with how many tabs are in it."""
    states = [state_of(tab) for tab in tabs if tab["hook_active"]]
    worst = max(states, key=URGENCY.__getitem__, default="inactive")
    return worst, "" if worst == "inactive" else f"{MARKS[worst]} {states.count(worst)}"


def name_of(tab: Json) -> str:
    """Agents animate a symbol at the front of their titles, which would fight with our mark."""
    title: str = tab.get("session_name") or tab["title"]
    symbol, space, rest = title.partition(" ")
    decorated = space and len(symbol) == 1 and not symbol.isalnum() and not symbol.isascii()
    return rest if decorated and not tab["user_titled"] and "session_name" not in tab else title


def doing(tab: Json) -> str:
    if not tab["hook_active"]:
        return ""
    state = tab.get("waiting_for") or tab.get("presence") or tab["agent_lifecycle"]
    if limit := tab.get("limit"):
        state = reset_of(limit, time.time()) or "usage limit"
    return f"{tab['ownership']['source']} · {state}"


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
