"""A tab on its way to the screen. What is typed meanwhile waits for it."""

from collections.abc import Callable

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.ui.keyboard import Keyboard
from roostd.ui.stage import Stage

# Keys wait this long for the tab.
OPEN_SECONDS = 15.0

# Puts a tab on the screen, given its ref.
Place = Callable[[str], None]


class Opening:
    def __init__(
        self,
        stage: Stage,
        keyboard: Keyboard,
        host: str,
        place: Place,
        failed: Callable[[], None] = lambda: None,
        *,
        gets_keys: bool = True,
    ) -> None:
        self._stage, self._host, self._place, self._failed = stage, host, place, failed
        self._keyboard, self._hold, self._gets_keys = keyboard, keyboard.hold(), gets_keys
        stage.link.loop.call_later(OPEN_SECONDS, keyboard.drop, self._hold)

    def open(
        self, project_id: str, then: Callable[[Json], None] | None = None, **params: object
    ) -> None:
        """`then` gets the tab first, and is to call `show` when it is ready."""
        area = self._stage.main_rect()
        cols, rows = area.width, area.height - 1

        def opened(result: Json) -> None:
            tab = result["tab"]
            self._stage.sizes[self._on_host(tab["id"])] = (cols, rows)
            if then:
                then(tab)
            else:
                self.show(tab["id"])

        params |= {"project_id": self._on_host(project_id), "cols": cols, "rows": rows}
        self._stage.link.call("tab.open", opened, self.give_up, activate=False, **params)

    def show(self, tab_id: str) -> None:
        self._stage.link.when_listed(self._on_host(tab_id), self._listed, self.give_up)

    def give_up(self) -> None:
        self._failed()
        self._keyboard.drop(self._hold)

    def _listed(self, ref: str) -> None:
        self._place(ref)
        (self._keyboard.release if self._gets_keys else self._keyboard.drop)(self._hold)

    def _on_host(self, name: str) -> str:
        return str(Ref(self._host, name))
