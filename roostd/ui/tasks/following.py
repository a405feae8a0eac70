"""Keep the tasks in step with the tabs that exist."""

from collections.abc import Callable

from roost_protocol.client import Json
from roostd.ui import model
from roostd.ui.layout import Arrangement
from roostd.ui.model import Fleet
from roostd.ui.tasks.state import ClosedTab, Tasks


class Follower:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        # The tabs of a host that the user has disconnected. They keep their places for its return.
        self.hidden: set[str] = set()
        # By ref: what to call once that tab has gone, and where it really was.
        self.on_closed: dict[str, Callable[[], None]] = {}
        self.directories: dict[str, str] = {}
        # Only these can be missed. Another UI may save a new tab before we hear that it opened.
        self._known = tasks.refs()
        self._before: dict[str, Json] = {}
        self._had_agents: set[str] = set()
        self._marked: list[Json] = []

    def follow(self, fleet: Fleet) -> str:
        """Returns the tab to show, if the one in focus has gone."""
        tasks, order = self._tasks, list(self._before)
        focus = tasks.current.focus
        missing = sorted(self._known - fleet.tabs.keys())
        away = {ref for ref in missing if fleet.trouble_of(ref)}
        for ref in missing:
            if ref not in away:
                tasks.forget(ref, self._remains_of(ref, fleet))
        # A shutdown may end the shells while we watch, and the daemon brings those tabs back.
        for ref in [it.ref for it in reversed(tasks.closed) if it.ref not in self._before]:
            if ref in fleet.tabs:
                tasks.put_back(next(it for it in tasks.closed if it.ref == ref), ref, fleet.tabs)
        self.hidden = {ref for ref in away if fleet.trouble_of(ref) == "disconnected"}
        self._known, self._before = away | fleet.tabs.keys(), dict(fleet.tabs)
        # Noted now, since a tab loses its agent as it closes.
        self._had_agents = {ref for ref, tab in fleet.tabs.items() if _has_agent(tab)}
        if focus and focus not in self.hidden and (focus in away or focus not in missing):
            return ""
        at = order.index(focus) if focus in order else 0
        panes = [tasks.current.focus, *tasks.current.refs()]
        nearest = [*panes, *reversed(tasks.recent), *order[at:], *reversed(order[:at]), *fleet.tabs]
        found = next((ref for ref in nearest if ref in fleet.tabs), "")
        if not found and tasks.current.focus in self.hidden:
            tasks.current = Arrangement()
        return found

    def tell_closings(self, fleet: Fleet) -> None:
        for ref in self.on_closed.keys() - fleet.tabs.keys():
            if tell := self.on_closed.pop(ref, None):
                tell()

    def mark_tasks(self, fleet: Fleet) -> None:
        """Give each tab that shares a task the refs of that task, as its `task`."""
        while self._marked:
            self._marked.pop().pop("task", None)
        for task in self._tasks.shared:
            refs = tuple(ref for ref in task.refs() if ref not in self.hidden)
            for tab in filter(None, map(fleet.tabs.get, refs)):
                tab["task"] = refs
                self._marked.append(tab)

    def _remains_of(self, ref: str, fleet: Fleet) -> ClosedTab | None:
        cwd = self.directories.pop(ref, "")
        if (tab := self._before.get(ref)) is None or tab["host"] not in fleet.machines:
            return None
        return ClosedTab(
            ref,
            tab["title"] if tab["user_titled"] else model.name_of(tab),
            cwd or tab["cwd"],
            tab["project_id"],
            tab["project"],
            tab["position"],
            tab["user_titled"],
            had_agent=ref in self._had_agents,
        )


def _has_agent(tab: Json) -> bool:
    return bool(tab["hook_active"] or "resume_offer" in tab)
