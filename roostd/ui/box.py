"""A dialog's frame. What is too wide for it wraps, and what is too tall scrolls."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import urwid

from roostd.ui.cells import ENDS, SIDES, wrapped
from roostd.ui.widgets import text, width_of

# With fewer rows than this for the body, the footer scrolls with it.
MIN_BODY_ROWS = 3


class Box:
    def __init__(self) -> None:
        self.top, self.room, self.hidden = 0, 1, 0
        self._followed: object = None
        # The row at which each of the body's widgets begins, and that at which the last ends.
        self._starts = [0]

    def widget_at(self, y: int) -> int | None:
        """For a row of the frame. It counts up from the body's last widget, which is -1."""
        at = bisect_right(self._starts, self.top + y - 1)
        return at - len(self._starts) if 0 < y <= self.room and 0 < at < len(self._starts) else None

    def render(
        self,
        title: str,
        body: Callable[[int], tuple[list[Any], int | None]],
        footer: str,
        size: tuple[int, int],
    ) -> Any:
        """`body` is given its rows, and returns its widgets and which of them to keep in view."""
        width, inner, room = size[0], size[0] - SIDES, max(size[1] - ENDS, 1)
        above, after, below = [], [], _hints(footer, inner)
        if width_of([("", title)]) > inner:
            above, title = [text([("bold accent", title)], wrap="space")], ""
        if room - len(below) < MIN_BODY_ROWS:
            after, below = below, []
        elif room - len(below) > 2 * MIN_BODY_ROWS:
            below.insert(0, urwid.Divider())
        room -= len(below)
        start = sum(it.rows((inner,)) for it in above)
        widgets, current = body(max(room - start, 1))
        self._starts = list(accumulate((it.rows((inner,)) for it in widgets), initial=start))
        whole = urwid.Pile([*above, *widgets, *after]).render((inner,), focus=True)
        self._scroll(whole, room, current)
        content = urwid.Padding(
            urwid.Pile([_Part(whole, self.top, self.room), *below]), left=1, right=1
        )
        frame = urwid.LineBox(
            urwid.AttrMap(content, {None: "plain"}),
            title,
            title_align="left",
            title_attr="bold accent",
            tlcorner="╭",
            trcorner="╮",
            bline="",
        )
        arrows = "↑" * (self.top > 0) + "↓" * (self.top < self.hidden)
        more = (f" {arrows} more: page up/down " * bool(arrows))[: width - ENDS]
        bottom = text([("accent", f"╰{more:─>{width - ENDS}}╯")])
        boxed = urwid.AttrMap(urwid.Pile([frame, bottom]), {None: "accent"})
        return boxed.render((width,), focus=True)

    def _scroll(self, whole: Any, room: int, current: int | None) -> None:
        self.room = min(room, whole.rows())
        self.hidden = whole.rows() - self.room
        wanted = None
        if current is not None:
            wanted = (self._starts[current], self._starts[current + 1])
        elif whole.cursor:
            wanted = (whole.cursor[1], whole.cursor[1] + 1)
        # Only when it moves, so that the rest can be scrolled to.
        if wanted and (wanted, room) != self._followed:
            self.top = min(max(self.top, wanted[1] - room), wanted[0])
        self._followed = (wanted, room)
        self.top = min(max(self.top, 0), self.hidden)


class _Part(urwid.Widget):
    """Some rows of what is already drawn."""

    _sizing = frozenset([urwid.FLOW])
    _selectable = True

    def __init__(self, whole: Any, top: int, count: int) -> None:
        super().__init__()
        self._whole, self._top, self._count = whole, top, count

    def rows(self, size: Any, focus: bool = False) -> int:
        return self._count

    def render(self, size: Any, focus: bool = False) -> Any:
        part = urwid.CompositeCanvas(self._whole)
        part.pad_trim_top_bottom(-self._top, self._top + self._count - self._whole.rows())
        if part.cursor and not 0 <= part.cursor[1] < self._count:
            del part.coords["cursor"]
        return part


def _hints(footer: str, width: int) -> list[Any]:
    """A row each. A key stays beside its word."""
    rows: list[str] = []
    for hint in filter(None, footer.split(" · ")):
        if rows and width_of([("", f"{rows[-1]} · {hint}")]) <= width:
            rows[-1] += f" · {hint}"
        else:
            rows += wrapped(hint, width)
    return [text([("dim", it)]) for it in rows]
