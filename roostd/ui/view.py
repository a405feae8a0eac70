"""Compose one frame and draw it."""

import os
from collections.abc import Iterator

from roost_protocol.ref import LOCAL
from roostd.terminal.screen import InputModes
from roostd.ui import ages, keys, model, sidebar
from roostd.ui.cells import wrapped
from roostd.ui.keymap.keymap import Keymap
from roostd.ui.layout import Rect
from roostd.ui.outer import Frame
from roostd.ui.pane import Pane
from roostd.ui.sidebar import Line, Parts
from roostd.ui.stage import Stage
from roostd.ui.theme import Theme
from roostd.ui.toasts import Toasts

MIN_COLUMNS, MIN_ROWS = 20, 6
WORDY_COLUMNS = 110
# Names of actions.
HINTS = ("next-need", "inbox", "new-tab", "palette", "help")
NARROW_HINTS = ("list", "inbox")
ARMED_HINTS = (*HINTS[:4], "split-right", "close-tab", "detach", "help")
LIST_HINTS = (("enter", "open"), ("esc", "back"))
WELCOME_HINTS = {
    "new-tab": "open a tab",
    "palette": "find anything",
    "detach": "leave; tabs run on",
}
SCROLL_HINTS = (("/", "search"), ("v", "select"), ("y", "copy"), ("q", "leave"))


class View:
    def __init__(self, stage: Stage, toasts: Toasts, keymap: Keymap, theme: Theme) -> None:
        self._stage, self._toasts, self._keymap = stage, toasts, keymap
        self._prefix = keys.label(keymap.prefix)
        self.theme = theme
        self.sidebar = sidebar.Sidebar()
        self.dialog_rect = Rect(0, 0, 0, 0)

    def draw(self) -> None:
        stage, outer, pane = self._stage, self._stage.outer, self._stage.pane
        frame, cursor = self._compose()
        outer.mirror(pane.modes() if pane else InputModes())
        shape = pane.cursor_shape if pane and not (stage.dialog or stage.scrollback) else 0
        shows = bool(stage.dialog or stage.scrollback or (pane and pane.cursor_shows))
        covered = bool(stage.dialog) or len(self._message()) > 1
        outer.draw(frame, cursor, shape, covered=covered, cursor_shows=shows)
        needy = len(stage.link.fleet.calling())
        title = f"roost · {model.name_of(stage.tab)}" if stage.tab else "roost"
        outer.set_title(f"({needy}) {title}" if needy else title)

    def outdated_at(self, now: float) -> float | None:
        """When the clock alone will have changed what was last drawn."""
        stage, fleet = self._stage, self._stage.link.fleet
        limits = (it["limit"] for it in fleet.places() if "limit" in it)
        if any((limit.get("resets_at") or 0) > now for limit in limits):
            return ages.whole_minute_after(now)
        if stage.covered:
            return ages.next_tick((item["at"] for item in fleet.inbox()), now)
        lines = self.sidebar.shown if stage.sidebar_rect().width else []
        return ages.next_tick((line.since for line in lines if line.since), now)

    def _compose(self) -> tuple[Frame, tuple[int, int] | None]:
        stage = self._stage
        frame: Frame = [[] for _ in range(stage.outer.rows)]
        if stage.outer.cols < MIN_COLUMNS or stage.outer.rows < MIN_ROWS:
            frame[0].append((0, "too small"[: stage.outer.cols]))
            return frame, None
        cursor = None if stage.covered else self._draw_tabs(frame)
        bar = self._message() or [self._status_line()]
        if stage.dialog:
            cursor = self._draw_dialog(frame, max(stage.outer.rows - len(bar), MIN_ROWS - 1))
        self._put(frame, Rect(0, stage.outer.rows - len(bar), stage.outer.cols, len(bar)), bar)
        return frame, None if stage.listing and not stage.dialog else cursor

    def _draw_tabs(self, frame: Frame) -> tuple[int, int] | None:
        stage = self._stage
        side, cursor = stage.sidebar_rect(), None
        if side.width:
            selected = stage.listing or stage.arrangement.focus
            lines = self.sidebar.arrange(stage.link.fleet, selected, list(stage.panes), side.height)
            self._put(frame, side, lines)
        for ref, rect in sorted(stage.places().items(), key=lambda item: item[1]):
            cursor = self._draw_pane(frame, stage.panes[ref], rect) or cursor
        if not stage.panes and side.width < stage.outer.cols:
            self._draw_welcome(frame, stage.main_rect())
        return cursor

    def _put(self, frame: Frame, rect: Rect, lines: list[Line]) -> None:
        for y, line in enumerate(lines[: rect.height], rect.y):
            frame[y].append((rect.x, sidebar.draw(line, rect.width, self.theme, self.theme.light)))

    def _divide(self, frame: Frame, rect: Rect) -> None:
        if rect.x:
            for y in range(rect.y, rect.y + rect.height):
                frame[y].append((rect.x - 1, f"{self.theme.sgr('line')}│"))

    def _draw_pane(self, frame: Frame, pane: Pane, rect: Rect) -> tuple[int, int] | None:
        stage, inner = self._stage, pane.rect
        self._divide(frame, rect)
        self._put(frame, rect, [self._heading(pane)])
        lines, cursor = pane.lines(), pane.cursor
        if (back := stage.scrollback) and back.ref == pane.ref:
            lines = back.lines()
            cursor = (min(back.cursor[1], inner.width - 1), back.cursor[0] - back.top)
        for y, line in enumerate(lines, inner.y):
            frame[y].append((inner.x, line))
        focused = pane.ref == stage.arrangement.focus
        return (inner.x + cursor[0], inner.y + cursor[1]) if cursor and focused else None

    def _heading(self, pane: Pane) -> Line:
        stage, focused = self._stage, pane.ref == self._stage.arrangement.focus
        tab, back = stage.link.fleet.tabs.get(pane.ref), stage.scrollback
        left: Parts = (("dim", f" {pane.ref}"),)
        if tab:
            state, mark = model.mark_of(tab)
            name = ("bold" if focused else "dim", model.name_of(tab))
            detail = model.doing(tab) or _short(tab["cwd"], tab["host"])
            left = ((state, f" {mark} "), name, ("dim", f"  {detail}" * (detail != name[1])))
        note = ("dim", "")
        if stage.link.fleet.trouble_of(pane.ref) or (pane.screen and not pane.live):
            note = ("bold waiting", " offline, reconnecting ")
        elif back and back.ref == pane.ref:
            note = ("accent", f" scrollback ↑{back.bottom - back.top} ")
        elif pane.tab_size != pane.size:
            note = ("dim", " {}×{}, type to fit ".format(*pane.tab_size))
        elif stage.arrangement.zoomed:
            note = ("accent", " zoomed ")
        if len(note[1]) + len(pane.ref) > pane.rect.width - 16:
            note = (note[0], " " + note[1].split(",")[0].strip())
        right = (note, ("accent" if focused else "dim", f" {pane.ref} "))
        return Line(left, right, "selected" if focused else "bar")

    def _draw_welcome(self, frame: Frame, rect: Rect) -> None:
        pad = " " * max((rect.width - 34) // 2, 1)
        lines = [Line()] * max(rect.height // 2 - 4, 0)
        if self._stage.link.listed:
            lines.append(Line((("bold accent", f"{pad}roost"),)))
            lines += [Line((("dim", f"{pad}No tabs are open."),)), Line()]
            for name, what in WELCOME_HINTS.items():
                if shortcut := self._keymap.shortcut(name):
                    lines.append(Line((("bold", f"{pad}{shortcut:13} "), ("", what))))
        self._divide(frame, rect)
        self._put(frame, rect, lines + [Line()] * rect.height)

    def _message(self) -> list[Line]:
        """It has the status bar's place, and grows upwards if it is too long for that."""
        stage, toasts = self._stage, self._toasts.queue
        if stage.armed or not (stage.link.trouble or toasts):
            return []
        tone, words = ("waiting", stage.link.trouble) if stage.link.trouble else toasts[0][:2]
        rows = wrapped(words, stage.outer.cols - 1)[: stage.outer.rows]
        return [Line(((tone, f" {it}"),), (), "bar") for it in rows]

    def _status_line(self) -> Line:
        stage = self._stage
        hints: Parts = tuple(self._keymap.hints(NARROW_HINTS if stage.narrow else HINTS))
        lead = ("dim", f" {self._prefix}{' then ' * (not stage.narrow)}")
        if stage.armed:
            lead, hints = (
                ("bold accent", f" {self._prefix} … "),
                tuple(self._keymap.hints(ARMED_HINTS)),
            )
        elif stage.covered:
            lead, hints = ("", ""), ()
        elif stage.listing or stage.scrollback:
            lead, hints = ("", " "), LIST_HINTS if stage.listing else SCROLL_HINTS
        parts, counts = [lead], tuple(self._counts())
        room = stage.outer.cols - sum(len(words) for _, words in (lead, *counts))
        for key, what in _fitting(hints, room):
            parts += [("bold", f" {key}"), ("dim", f" {what} ")]
        return Line(tuple(parts), counts, "bar")

    def _counts(self) -> Iterator[tuple[str, str]]:
        fleet, wordy = self._stage.link.fleet, self._stage.outer.cols >= WORDY_COLUMNS
        agents = [tab for tab in fleet.tabs.values() if tab["hook_active"] and not tab["stale"]]
        for state in ("failed", "waiting", "limited", "working"):
            if count := sum(model.state_of(tab) == state for tab in agents):
                yield state, f" {model.MARKS[state]} {count}{f' {state}' * wordy} "
        items = fleet.inbox()
        if deaths := sum(item["kind"] == "died" for item in items):
            yield "died", f" {model.MARKS['died']} {deaths}{' died' * wordy} "
        if items:
            yield "accent", f" ● {len(items)}{' in the inbox' * wordy} "

    def _draw_dialog(self, frame: Frame, room: int) -> tuple[int, int] | None:
        stage = self._stage
        assert stage.dialog is not None
        width = min(stage.dialog.width, stage.outer.cols)
        top = room // 6 if room > 26 else 0
        if stage.covered:
            width, top = stage.outer.cols, 0
        canvas = stage.dialog.render(width, room - top)
        lines = self.theme.lines(canvas)[-(room - top) :]
        self.dialog_rect = rect = Rect((stage.outer.cols - width) // 2, top, width, len(lines))
        for y, line in enumerate(lines, top):
            frame[y].append((rect.x, line))
        return (rect.x + canvas.cursor[0], top + canvas.cursor[1]) if canvas.cursor else None


def _fitting(hints: Parts, room: int) -> Parts:
    """Whole hints go, but never the last, which is the help or the way out."""
    while len(hints) > 1 and sum(len(f" {key} {what} ") for key, what in hints) > room:
        hints = (*hints[:-2], hints[-1])
    return hints


def _short(cwd: str, host: str) -> str:
    home = os.path.expanduser("~")
    return f"~{cwd[len(home) :]}" if host == LOCAL and f"{cwd}/".startswith(f"{home}/") else cwd
