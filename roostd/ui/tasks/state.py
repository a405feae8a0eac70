"""Which tabs belong together, where the user has been, and what was closed. Pure.

A tab is in one task at most. One that is in none is a task by itself, so losing a record can lose
an arrangement but never a tab.
"""

from collections.abc import Iterable

from msgspec import Struct, structs

from roostd.ui import layout
from roostd.ui.layout import MAX_PANES, Arrangement, Split

MAX_CLOSED_TABS = 100
MAX_RECENT_TABS = 50


class ClosedTab(Struct, frozen=True):
    ref: str
    name: str
    cwd: str
    project_id: str
    project: str
    position: int = 0
    user_titled: bool = False
    had_agent: bool = False
    # Its task's panes, with it among them.
    layout: Split | None = None


class Tasks:
    def __init__(self) -> None:
        # Those of several panes.
        self.shared: list[Arrangement] = []
        self.current = Arrangement()
        # In both, the latest is last.
        self.recent: list[str] = []
        self.closed: list[ClosedTab] = []
        self.sidebar = True

    def task_of(self, ref: str) -> Arrangement:
        found = (task for task in (self.current, *self.shared) if ref in task.refs())
        return next(found, None) or Arrangement(ref, ref)

    def refs(self) -> set[str]:
        """Every tab that is remembered as open."""
        return {ref for task in (self.current, *self.shared) for ref in task.refs()} | {
            *self.recent
        }

    def show(self, ref: str) -> None:
        task = self.current = self.task_of(ref)
        task.zoomed &= ref == task.focus
        task.focus = ref
        self.recent = [*(it for it in self.recent if it != ref), ref][-MAX_RECENT_TABS:]

    def landings(self, order: list[str]) -> list[str]:
        """For each task, in the order of these tabs, the pane that it was left in."""
        listed = set(order)
        tasks = {ref: task for task in self.shared for ref in task.refs()}
        stops = []
        for ref in order:
            panes = [tasks[ref].focus, *tasks[ref].refs()] if ref in tasks else [ref]
            stops.append(next(pane for pane in panes if pane in listed))
        return list(dict.fromkeys(stops))

    def last(self, among: Iterable[str]) -> str:
        """The task before this one; or the pane before, if the user has been in no other task."""
        here, usable = self.current.refs(), set(among) - {self.current.focus}
        earlier = [ref for ref in reversed(self.recent) if ref in usable]
        return next((ref for ref in earlier if ref not in here), earlier[0] if earlier else "")

    def join(self, ref: str, beside: str, *, side_by_side: bool) -> None:
        """Move the tab out of its own task. Where there is no room, it stays there."""
        if ref != beside and len({ref, *self.task_of(beside).refs()}) <= MAX_PANES:
            self.leave(ref)
            task = self.task_of(beside)
            task.split(beside, ref, side_by_side=side_by_side)
            self._keep(task)

    def leave(self, ref: str) -> None:
        task = self.task_of(ref)
        earlier = [it for it in self.recent if it != ref and it in task.refs()]
        had_focus = task.focus == ref
        task.remove(ref)
        task.focus = earlier[-1] if had_focus and earlier else task.focus
        self._keep(task)

    def forget(self, ref: str, closed: ClosedTab | None = None) -> None:
        """`closed` lets it be reopened. Another UI may have recorded that already."""
        if closed and all(it.ref != ref for it in self.closed):
            root = self.task_of(ref).root
            closed = structs.replace(closed, layout=root if isinstance(root, Split) else None)
            self.closed = [*self.closed, closed][-MAX_CLOSED_TABS:]
        self.leave(ref)
        self.recent = [it for it in self.recent if it != ref]

    def put_back(self, closed: ClosedTab, ref: str, listed: Iterable[str]) -> None:
        """`ref` is the closed tab's successor, also for the neighbours that are still closed."""
        self.closed = [_renamed(it, closed.ref, ref) for it in self.closed if it.ref != closed.ref]
        if (was := _renamed(closed, closed.ref, ref).layout) is None:
            return
        others = set(listed) - set(self.task_of(ref).refs())
        tasks = (self.task_of(it) for it in layout.leaves(was) if it in others)
        if task := next((it for it in tasks if len(it.refs()) < MAX_PANES), None):
            has_keyboard = ref == self.current.focus
            self.leave(ref)
            task.put_back(ref, was)
            self._keep(task)
            if has_keyboard:
                self.show(ref)

    def adopt(self, shared: Iterable[Arrangement]) -> None:
        """Take these tasks for ours, the first to name a tab having it. The keyboard stays put."""
        focus, old = self.current.focus, self.shared
        taken: set[str] = set()
        self.shared, self.current = [], Arrangement()
        for task in shared:
            root = layout.without(task.root, taken)
            if len(refs := layout.leaves(root)) > 1:
                taken.update(refs)
                # Each UI has its own focus and zoom.
                like = next((it for it in (*old, task) if it.focus in refs), None)
                view = (like.focus, like.zoomed) if like else (refs[0], False)
                self.shared.append(Arrangement(root, *view))
        if focus:
            self.show(focus)

    def _keep(self, task: Arrangement) -> None:
        task.zoomed = False
        self.shared = [it for it in self.shared if it is not task] + [task] * (len(task.refs()) > 1)


def _renamed(closed: ClosedTab, old: str, new: str) -> ClosedTab:
    return structs.replace(closed, layout=layout.replace(closed.layout, old, new))
