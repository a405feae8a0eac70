"""Decide who gets each key, click and paste: a dialog, a command, the list, or a tab."""

from typing import TYPE_CHECKING

from roostd.terminal.screen import BRACKETED_PASTE
from roostd.ui import commands, keys
from roostd.ui.dialogs import Prompt
from roostd.ui.keys import Answer, Focus, Input, Key, Mouse, Paste
from roostd.ui.pane import Pane
from roostd.ui.scrollback import Scrollback

if TYPE_CHECKING:
    from roostd.ui.app import App

WHEEL_ROWS = 3
MOUSE_MODES = {9, 1000, 1002, 1003}
ALTERNATE_SCREEN_MODES = {47, 1047, 1049}
LIST_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}


class Controls:
    def __init__(self, app: "App") -> None:
        self._app = app
        # Keys whose press was ours, so that no tab gets only their release.
        self._taken: set[str] = set()
        self._pasting_into: Pane | None = None
        # Where the button went down. That pane gets the whole drag.
        self._grab: tuple[Pane, Mouse] | None = None

    def take(self, event: Input) -> None:
        app = self._app
        match event:
            case Key():
                self._key(event)
            case Mouse():
                self._mouse(event)
            case Paste():
                self._paste(event)
            case Focus(gained):
                app.window_focused = gained
            case Answer(raw) if app.outer.take_answer(raw):
                app.on_colors()

    def ask_search(self) -> None:
        def search(query: str) -> None:
            if back := self._app.scrollback:
                back.query = query
                self._search(back, upwards=True)

        if self._app.open_scrollback():
            self._app.dialog = Prompt("Search upwards", "", search)

    def _key(self, key: Key) -> None:
        app = self._app
        ours = app.dialog or app.armed or app.listing or app.scrollback or key.name == app.prefix
        if key.released or key.is_modifier:
            if app.pane and not ours and key.code not in self._taken:
                app.pane.report(key.raw)
            self._taken.discard(key.code)
        elif not ours:
            self._taken.discard(key.code)
            if app.pane:
                app.pane.type(key.raw)
        else:
            self._taken.add(key.code)
            self._our_key(key)
            app.request_draw()

    def _our_key(self, key: Key) -> None:
        app = self._app
        if dialog := app.dialog:
            if key.name in ("esc", "ctrl c"):
                app.dialog = None
            else:
                dialog.press(key.name)
        elif app.armed:
            app.armed = False
            if key.name == app.prefix and app.pane:
                app.pane.type(key.raw)
            else:
                commands.run_key(app, key.name)
        elif key.name == app.prefix:
            app.armed = True
        elif app.listing:
            self._list_key(key.name)
        elif app.scrollback:
            self._scrollback_key(app.scrollback, key.name)

    def _list_key(self, key: str) -> None:
        app = self._app
        if key in LIST_STEPS:
            app.listing = app.fleet.step(app.listing, LIST_STEPS[key]) or ""
        elif key in ("enter", "right", "l"):
            app.show(app.listing)
        elif key in ("esc", "q", "w"):
            app.listing = ""
        elif key in ("a", "c", "C", "d", "i", " ", "?"):
            commands.run_key(app, key)

    def _scrollback_key(self, back: Scrollback, key: str) -> None:
        if key in ("q", "esc", "ctrl c"):
            self._app.scrollback = None
        elif key in ("y", "enter"):
            self._copy(back)
            self._app.scrollback = None
        elif key in ("/", "?"):
            self.ask_search()
        elif key in ("n", "N"):
            self._search(back, upwards=key == "n")
        else:
            back.press(key)

    def _search(self, back: Scrollback, *, upwards: bool) -> None:
        if back.complete and not back.search(upwards=upwards):
            self._app.say(f"No match for {back.query}", "waiting")

    def _copy(self, back: Scrollback) -> None:
        text = back.selected_text()
        self._app.outer.copy(text.encode())
        self._app.say(f"Copied {len(text)} characters.", seconds=2)

    def _paste(self, paste: Paste) -> None:
        app = self._app
        if paste.first:
            self._pasting_into = None if app.dialog or app.listing else app.pane
            app.armed = False
            if not app.dialog:  # The search prompt needs the scrollback under it.
                app.scrollback = None
        if pane := self._pasting_into:
            bracketed = BRACKETED_PASTE in pane.modes().dec
            pane.type(
                keys.PASTE_START * (paste.first and bracketed)
                + paste.data
                + keys.PASTE_END * (paste.last and bracketed)
            )
        elif isinstance(app.dialog, Prompt):
            for letter in filter(str.isprintable, paste.data[:1024].decode(errors="replace")):
                app.dialog.press(letter)
        if paste.last:
            self._pasting_into = None
        app.request_draw()

    def _mouse(self, mouse: Mouse) -> None:
        app, view = self._app, self._app.view
        app.request_draw()
        if dialog := app.dialog:
            box = view.dialog_rect
            if mouse.wheel:
                dialog.press("up" if mouse.wheel < 0 else "down")
            elif mouse.clicked and box.holds(mouse.x, mouse.y):
                dialog.click(mouse.y - (box.y + box.height - 3))
            elif mouse.clicked:
                app.dialog = None
        elif self._grab and (mouse.moved or mouse.released):
            self._in_pane(self._grab[0], mouse)
            self._grab = None if mouse.released else self._grab
        elif view.sidebar_rect().holds(mouse.x, mouse.y):
            view.sidebar.top += mouse.wheel * WHEEL_ROWS
            if mouse.clicked and (
                ref := "".join(line.ref for line in view.sidebar.shown[mouse.y :][:1])
            ):
                app.show(ref)
        elif mouse.y == app.outer.rows - 1 and mouse.clicked:
            on_the_counts = mouse.x > app.outer.cols * 2 // 3
            commands.run_key(app, "a" if on_the_counts else "w" if view.narrow else " ")
        elif ref := next(
            (ref for ref, at in view.places().items() if at.holds(mouse.x, mouse.y)), ""
        ):
            pane = app.panes[ref]
            if (mouse.clicked or mouse.wheel) and (ref != app.arrangement.focus or app.listing):
                app.show(ref)
            if pane.rect.holds(mouse.x, mouse.y):
                if not (mouse.wheel or mouse.moved or mouse.released):
                    self._grab = (pane, mouse)
                self._in_pane(pane, mouse)

    def _in_pane(self, pane: Pane, mouse: Mouse) -> None:
        app, modes = self._app, pane.modes().dec
        x, y = min(max(mouse.x - pane.rect.x, 0), pane.rect.width - 1), mouse.y - pane.rect.y
        if modes & MOUSE_MODES and not app.scrollback and not mouse.button & 4:
            pane.report(
                keys.encode_mouse(
                    mouse, x, min(max(y, 0), pane.rect.height - 1) + pane.top, set(modes)
                )
            )
        elif mouse.wheel and modes & ALTERNATE_SCREEN_MODES and not app.scrollback:
            arrow = (b"\x1bO" if 1 in modes else b"\x1b[") + (b"A" if mouse.wheel < 0 else b"B")
            pane.report(arrow * WHEEL_ROWS)
        elif mouse.wheel:
            if back := app.open_scrollback() if mouse.wheel < 0 else app.scrollback:
                back.scroll(mouse.wheel * WHEEL_ROWS)
                if mouse.wheel > 0 and back.top == back.bottom:
                    app.scrollback = None
        elif self._grab and self._grab[1].clicked:
            self._select(self._grab[1], mouse, x, y)

    def _select(self, start: Mouse, mouse: Mouse, x: int, y: int) -> None:
        app = self._app
        if mouse.moved and (back := app.open_scrollback()):
            if back.anchor is None:
                back.move_to(back.top + start.y - back.rect.y, start.x - back.rect.x)
                back.anchor = back.cursor
            back.move_to(back.top + y, x)
        elif back := app.scrollback:
            if mouse.released and back.anchor:
                self._copy(back)
                app.scrollback = None if back.top == back.bottom else back
            back.anchor = None
