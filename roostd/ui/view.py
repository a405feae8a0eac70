"""Compose one frame from the app's state."""

import os
import time
from typing import TYPE_CHECKING

from roostd.ui import model, sidebar
from roostd.ui.layout import Rect
from roostd.ui.outer import Frame
from roostd.ui.pane import Pane
from roostd.ui.sidebar import Line, Parts

if TYPE_CHECKING:
    from roostd.ui.app import App

# Below this, the list and the terminal are two screens.
NARROW_COLUMNS = 70
MIN_COLUMNS, MIN_ROWS = 20, 6
HINTS = (("a", "needs you"), ("c", "new tab"), ("space", "palette"), ("?", "help"))
NARROW_HINTS = (("w", "list"),)
ARMED_HINTS = (*HINTS[:3], ("|", "split"), ("x", "close"), ("d", "detach"), HINTS[3])
LIST_HINTS = (("enter", "open"), ("esc", "back"))
SCROLL_HINTS = (("/", "search"), ("v", "select"), ("y", "copy"), ("q", "leave"))


class View:
    def __init__(self, app: "App") -> None:
        self._app = app
        self.sidebar = sidebar.Sidebar()
        self.dialog_rect = Rect(0, 0, 0, 0)

    @property
    def narrow(self) -> bool:
        return self._app.outer.cols < NARROW_COLUMNS

    def sidebar_rect(self) -> Rect:
        app, outer = self._app, self._app.outer
        if self.narrow:
            width = outer.cols if app.listing else 0
        else:
            width = (
                min(max(outer.cols // 4, 24), 42) if app.arrangement.sidebar or app.listing else 0
            )
        return Rect(0, 0, width, outer.rows - 1)

    def main_rect(self) -> Rect:
        outer, used = self._app.outer, 0 if self.narrow else self.sidebar_rect().width
        return Rect(used + bool(used), 0, outer.cols - used - bool(used), outer.rows - 1)

    def places(self) -> dict[str, Rect]:
        """Each visible pane, with its heading's row."""
        arrangement = self._app.arrangement
        if self.narrow and arrangement.focus:
            return {} if self._app.listing else {arrangement.focus: self.main_rect()}
        return arrangement.place(self.main_rect())

    def compose(self) -> tuple[Frame, tuple[int, int] | None]:
        app = self._app
        frame: Frame = [[] for _ in range(app.outer.rows)]
        if app.outer.cols < MIN_COLUMNS or app.outer.rows < MIN_ROWS:
            frame[0].append((0, "too small"[: app.outer.cols]))
            return frame, None
        side, cursor = self.sidebar_rect(), None
        if side.width:
            lines = self.sidebar.arrange(
                app.fleet,
                app.listing or app.arrangement.focus,
                list(app.panes),
                side.height,
                time.time(),
            )
            self._put(frame, side, lines)
        for ref, rect in sorted(self.places().items(), key=lambda item: item[1]):
            cursor = self._draw_pane(frame, app.panes[ref], rect) or cursor
        if not app.panes and side.width < app.outer.cols:
            self._draw_welcome(frame, self.main_rect())
        self._put(frame, Rect(0, app.outer.rows - 1, app.outer.cols, 1), [self._status_line()])
        if app.dialog:
            cursor = self._draw_dialog(frame)
        return frame, None if app.listing and not app.dialog else cursor

    def _put(self, frame: Frame, rect: Rect, lines: list[Line]) -> None:
        theme = self._app.theme
        for y, line in enumerate(lines[: rect.height], rect.y):
            frame[y].append((rect.x, sidebar.draw(line, rect.width, theme, theme.light)))

    def _divide(self, frame: Frame, rect: Rect) -> None:
        if rect.x:
            for y in range(rect.y, rect.y + rect.height):
                frame[y].append((rect.x - 1, f"{self._app.theme.sgr('line')}│"))

    def _draw_pane(self, frame: Frame, pane: Pane, rect: Rect) -> tuple[int, int] | None:
        app, inner = self._app, pane.rect
        self._divide(frame, rect)
        self._put(frame, rect, [self._heading(pane)])
        lines, cursor = pane.lines(), pane.cursor
        if (back := app.scrollback) and back.ref == pane.ref:
            lines, cursor = (
                back.lines(),
                (min(back.cursor[1], inner.width - 1), back.cursor[0] - back.top),
            )
        for y, line in enumerate(lines, inner.y):
            frame[y].append((inner.x, line))
        focused = pane.ref == app.arrangement.focus
        return (inner.x + cursor[0], inner.y + cursor[1]) if cursor and focused else None

    def _heading(self, pane: Pane) -> Line:
        app, focused = self._app, pane.ref == self._app.arrangement.focus
        tab, back = app.fleet.tabs.get(pane.ref), app.scrollback
        left: Parts = (("dim", f" {pane.ref}"),)
        if tab:
            state, mark = model.mark_of(tab)
            name = ("bold" if focused else "dim", model.name_of(tab))
            left = (
                (state, f" {mark} "),
                name,
                ("dim", f"  {model.doing(tab) or _short(tab['cwd'], tab['host'])}"),
            )
        note = ("dim", "")
        if app.fleet.trouble_of(pane.ref) or (pane.screen and not pane.live):
            note = ("bold waiting", " offline, reconnecting ")
        elif back and back.ref == pane.ref:
            note = ("accent", f" scrollback ↑{back.bottom - back.top} ")
        elif pane.tab_size != pane.size:
            note = ("dim", " {}×{}, type to fit ".format(*pane.tab_size))
        elif app.arrangement.zoomed:
            note = ("accent", " zoomed ")
        if len(note[1]) + len(pane.ref) > pane.rect.width - 16:
            note = (note[0], " " + note[1].split(",")[0].strip())
        return Line(
            left,
            (note, ("accent" if focused else "dim", f" {pane.ref} ")),
            "selected" if focused else "bar",
        )

    def _draw_welcome(self, frame: Frame, rect: Rect) -> None:
        app = self._app
        keys = (("c", "open a tab"), ("space", "find anything"), ("d", "leave; tabs run on"))
        pad = " " * max((rect.width - 34) // 2, 1)
        lines = [Line()] * max(rect.height // 2 - 4, 0)
        if app.link.listed:
            lines += [
                Line((("bold accent", f"{pad}roost"),)),
                Line((("dim", f"{pad}No tabs are open."),)),
                Line(),
            ]
            lines += [
                Line((("bold", f"{pad}{app.prefix_label} {key:6} "), ("", what)))
                for key, what in keys
            ]
        self._divide(frame, rect)
        self._put(frame, rect, lines + [Line()] * rect.height)

    def _status_line(self) -> Line:
        app = self._app
        counts: list[tuple[str, str]] = []
        states = [
            tab["agent_lifecycle"]
            for tab in app.fleet.tabs.values()
            if tab["hook_active"] and not tab["stale"]
        ]
        for state in ("failed", "waiting", "working"):
            if count := states.count(state):
                counts.append(
                    (
                        state,
                        f" {model.MARKS[state]} {count}{f' {state}' * (app.outer.cols >= 110)} ",
                    )
                )
        if unread := len(app.fleet.inbox()):
            counts.append(("accent", f" ● {unread}{' unseen' * (app.outer.cols >= 110)} "))
        hints: Parts
        lead, hints = (
            ("dim", f" {app.prefix_label}{' then ' * (not self.narrow)}"),
            NARROW_HINTS if self.narrow else HINTS,
        )
        if app.armed:
            lead, hints = ("bold accent", f" {app.prefix_label} … "), ARMED_HINTS
        elif notice := (("waiting", app.link.trouble) if app.link.trouble else app.toast):
            return Line(((notice[0], f" {notice[1]}"),), (), "bar")
        elif app.listing or app.scrollback:
            lead, hints = ("", " "), LIST_HINTS if app.listing else SCROLL_HINTS
        parts = [
            part for key, what in hints for part in (("bold", f" {key}"), ("dim", f" {what} "))
        ]
        return Line((lead, *parts), tuple(counts), "bar")

    def _draw_dialog(self, frame: Frame) -> tuple[int, int] | None:
        app = self._app
        assert app.dialog is not None
        width, room = min(app.dialog.width, app.outer.cols), app.outer.rows - 1
        top = room // 6 if room > 26 else 0
        canvas = app.dialog.render(width, room - top)
        lines = app.theme.lines(canvas)[-(room - top) :]
        self.dialog_rect = rect = Rect((app.outer.cols - width) // 2, top, width, len(lines))
        for y, line in enumerate(lines, top):
            frame[y].append((rect.x, line))
        return (rect.x + canvas.cursor[0], top + canvas.cursor[1]) if canvas.cursor else None


def _short(cwd: str, host: str) -> str:
    home = os.path.expanduser("~")
    return f"~{cwd[len(home) :]}" if host == "local" and f"{cwd}/".startswith(f"{home}/") else cwd
