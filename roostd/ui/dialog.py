"""What the rest of the UI knows of a dialog. It does not load urwid, as each real one does."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from roostd.ui.cells import SIDES
from roostd.ui.keys import Mouse

if TYPE_CHECKING:
    from roostd.ui.box import Box


class Dialog:
    title = ""
    footer = ""
    width = 68
    closed = False
    # The columns that the body has on this terminal.
    columns = width - SIDES
    # Which of the body's widgets to keep in view. With none, it is the cursor.
    in_view: int | None = None

    @cached_property
    def box(self) -> "Box":
        from roostd.ui.box import Box

        return Box()

    @property
    def takes_text(self) -> bool:
        """If not, its keys are commands, and come by their Latin names under any layout."""
        return True

    def body(self, height: int) -> list[Any]:
        """It scrolls if it has more rows than `height`."""
        raise NotImplementedError

    def take(self, key: str) -> None:
        if self.box.hidden and key in ("page up", "page down"):
            self.box.top += max(self.box.room - 1, 1) * (1 if key == "page down" else -1)
        else:
            self.press(key)

    def press(self, key: str) -> None:
        self.closed = True

    def cancel(self) -> None:
        self.closed = True

    def paste(self, text: str) -> None:
        """A piece of a paste, which is never taken as keys."""

    def on_fleet(self) -> None:
        """The tabs or the inbox have changed."""

    def refresh(self, item_id: str = "") -> None:
        """This item of the inbox may have changed, or with no name, any of them."""

    def uncover(self) -> None:
        """It is back, after another had its place and its news."""
        self.on_fleet()

    def click(self, line: int) -> None:
        """`line` counts up from the body's last widget, which is -1."""

    def click_row(self, y: int) -> None:
        if (line := self.box.widget_at(y)) is not None:
            self.click(line)

    def render(self, width: int, height: int) -> Any:
        self.columns = width - SIDES
        return self.box.render(
            self.title, lambda rows: (self.body(rows), self.in_view), self.footer, (width, height)
        )


class FullScreen(Dialog):
    """It takes the place of the panes, whose tabs then do not count as seen."""

    def point(self, mouse: Mouse) -> None:
        raise NotImplementedError
