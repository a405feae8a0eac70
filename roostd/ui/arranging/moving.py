"""Going between tasks and panes, and changing who shares the screen."""

from collections.abc import Callable
from functools import partial

from roostd.ui import layout, model
from roostd.ui.layout import MAX_PANES
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts

NOTICE_SECONDS = 3.0


class Mover:
    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self._stage, self._tasks, self._link = stage, stage.tasks, stage.link
        self._say = partial(toasts.say, tone="waiting", seconds=NOTICE_SECONDS)

    def step_task(self, by: int) -> None:
        self._go(model.step(self._landings(), self._tasks.current.focus, by))

    def show_nth(self, nth: int) -> None:
        for ref in self._landings()[nth - 1 : nth]:
            self._go(ref)

    def show_last(self) -> None:
        if ref := self._tasks.last(self._link.fleet.tabs):
            self._go(ref)
        else:
            self._say("There is no last tab yet.")

    def next_pane(self) -> None:
        self._go(model.step(self._panes(), self._tasks.current.focus, 1))

    def focus_beside(self, side: str) -> None:
        """It also finds a pane that the zoom, or a narrow terminal, keeps out of view."""
        task = self._tasks.current
        whole, area = layout.Arrangement(task.root, task.focus), self._stage.main_rect()
        self._go(layout.neighbour(whole.place(area, self._stage.follower.hidden), task.focus, side))

    def placer(self, *, side_by_side: bool) -> Callable[[str], None]:
        """What puts a tab beside the one that has the focus now, wherever the focus is by then."""
        beside = self._tasks.current.focus

        def place(ref: str) -> None:
            if ref in self._link.fleet.tabs:
                if beside in self._link.fleet.tabs:
                    self._tasks.join(ref, beside, side_by_side=side_by_side)
                self._stage.show(ref)
                self.fit()

        return place

    def check_room(self) -> bool:
        if not (has_room := len(self._tasks.current.refs()) < MAX_PANES):
            self._say(f"A task has at most {MAX_PANES} panes.")
        return has_room

    def leave_task(self, *, follow: bool) -> None:
        task = self._tasks.current
        if len(self._panes()) < 2:
            self._say("This tab is alone already.")
            return
        ref, others = task.focus, [it for it in self._panes() if it != task.focus]
        self._tasks.leave(ref)
        self._go(ref if follow else task.focus if task.focus in others else others[0])

    def toggle_zoom(self) -> None:
        task = self._tasks.current
        task.zoomed = not task.zoomed and len(self._panes()) > 1

    def toggle_sidebar(self) -> None:
        self._tasks.sidebar = not self._tasks.sidebar

    def fit(self) -> None:
        self._stage.arrange()  # A key just before it may have changed the layout.
        for pane in self._stage.panes.values():
            pane.fit()

    def _landings(self) -> list[str]:
        return self._tasks.landings(self._link.fleet.in_order())

    def _panes(self) -> list[str]:
        return [it for it in self._tasks.current.refs() if it not in self._stage.follower.hidden]

    def _go(self, ref: str) -> None:
        if ref:
            self._stage.show(ref)
