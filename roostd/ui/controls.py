"""Decide who gets each key, click and paste: a dialog, a command, the list, or a tab."""

import codecs
import re

from roostd.terminal.screen import BRACKETED_PASTE
from roostd.ui import keys, layout, model
from roostd.ui.commands import Commands
from roostd.ui.dialog import FullScreen
from roostd.ui.keymap.keymap import Action, Chord
from roostd.ui.keys import Focus, Input, Key, Mouse, Paste
from roostd.ui.pane import Pane
from roostd.ui.scrollback import Scrollback
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts
from roostd.ui.view import View

WHEEL_ROWS = 3
MOUSE_MODES = {9, 1000, 1002, 1003}
ALTERNATE_SCROLL = 1007
ALTERNATE_SCREEN_MODES = {47, 1047, 1049}
# In the list, their keys need no prefix.
LIST_ACTIONS = ("next-need", "new-tab", "new-tab-on-host", "detach", "inbox", "palette", "help")
CHORD = re.compile(r"(super|shift|meta|ctrl) |f\d")
LIST_STEPS = {"up": -1, "k": -1, "down": 1, "j": 1}


class Controls:
    def __init__(self, stage: Stage, toasts: Toasts, view: View, commands: Commands) -> None:
        self._stage, self._toasts, self._view, self._commands = stage, toasts, view, commands
        self._keymap = commands.keymap
        # Keys whose press was ours, so that no tab gets only their release.
        self._taken: set[str] = set()
        self._pasting_into: Pane | None = None
        # A piece of a paste may end within a character.
        self._paste_decoder = codecs.getincrementaldecoder("utf-8")("replace")
        # Where the button went down. That pane gets the whole drag.
        self._grab: tuple[Pane, Mouse] | None = None

    def take(self, event: Input) -> None:
        stage = self._stage
        match self._commands.drops.sift(event):
            case Key() as key:
                self._key(key)
            case Mouse() as mouse:
                stage.arrange()  # A key just before it may have changed the layout.
                self._mouse(mouse)
            case Paste() as paste:
                self._paste(paste)
            case Focus(gained):
                stage.window_focused = gained
        if stage.dialog and stage.dialog.closed:
            stage.dialog = None
            stage.arrange()

    def _key(self, key: Key) -> None:
        stage = self._stage
        in_use = stage.dialog or stage.armed or stage.listing or stage.scrollback
        ours = in_use or key.latin == self._keymap.prefix
        if key.released or key.is_modifier:
            if stage.pane and not ours and key.code not in self._taken:
                stage.pane.report(key.raw)
            self._taken.discard(key.code)
        elif not (ours or self._direct(key)):
            self._taken.discard(key.code)
            if stage.pane:
                stage.pane.type(key.raw)
        else:
            self._taken.add(key.code)
            self._our_key(key)
            stage.request_draw()

    def _direct(self, key: Key) -> Action | None:
        """What it does with no prefix. Text is never taken for the Latin key in its place."""
        name = key.name if len(key.name) == 1 else key.latin
        if (self._stage.listing or self._stage.scrollback) and not CHORD.match(name):
            return None  # They have their own use for plain keys.
        return self._keymap.bound.get(Chord(name, prefixed=False))

    def _our_key(self, key: Key) -> None:
        stage = self._stage
        if dialog := stage.dialog:
            if key.name in ("esc", "ctrl c"):
                dialog.cancel()
            elif key.latin == self._keymap.prefix and stage.covered:
                dialog.closed = stage.armed = True
            else:
                dialog.take(key.name if dialog.takes_text else key.latin)
        elif stage.armed:
            stage.armed = False
            if key.latin == self._keymap.prefix and stage.pane:
                stage.pane.type(key.raw)
            elif action := self._keymap.after_prefix(key):
                action.run(self._commands)
        elif key.latin == self._keymap.prefix:
            stage.armed = True
        elif action := self._direct(key):
            action.run(self._commands)
        elif stage.listing:
            self._list_key(key.latin)
        elif stage.scrollback:
            self._scrollback_key(stage.scrollback, key.latin)

    def _list_key(self, key: str) -> None:
        stage = self._stage
        if key in LIST_STEPS:
            stage.listing = model.step(stage.link.fleet.listed(), stage.listing, LIST_STEPS[key])
        elif key in ("enter", "right", "l"):
            self._commands.go_to(stage.listing)
        elif key in ("esc", "q", "w"):
            stage.listing = ""
        elif (action := self._keymap.bound.get(Chord(key))) and action.name in LIST_ACTIONS:
            action.run(self._commands)

    def _scrollback_key(self, back: Scrollback, key: str) -> None:
        if key in ("q", "esc", "ctrl c"):
            self._stage.scrollback = None
        elif key in ("y", "enter"):
            self._copy(back)
            self._stage.scrollback = None
        elif key in ("/", "?"):
            self._commands.search()
        elif key in ("n", "N"):
            self._commands.find(back.query, upwards=key == "n")
        else:
            back.press(key)

    def _copy(self, back: Scrollback) -> None:
        text = back.selected_text()
        self._stage.clipboard.copy(text.encode())
        self._toasts.say(f"Copied {len(text)} characters.", seconds=2)

    def _paste(self, paste: Paste) -> None:
        stage = self._stage
        if paste.first:
            self._pasting_into = None if stage.dialog or stage.listing else stage.pane
            stage.armed = False
            if not stage.dialog:  # The search prompt needs the scrollback under it.
                stage.scrollback = None
        if pane := self._pasting_into:
            bracketed = BRACKETED_PASTE in pane.modes().dec
            start, end = keys.PASTE_START * paste.first, keys.PASTE_END * paste.last
            pane.type(start + paste.data + end if bracketed else paste.data)
        elif stage.dialog:
            stage.dialog.paste(self._paste_decoder.decode(paste.data, paste.last))
        if paste.last:
            self._pasting_into = None
        stage.request_draw()

    def _mouse(self, mouse: Mouse) -> None:
        stage, view = self._stage, self._view
        if isinstance(stage.dialog, FullScreen):
            stage.dialog.point(mouse)
        elif dialog := stage.dialog:
            box = view.dialog_rect
            if mouse.wheel:
                dialog.press("up" if mouse.wheel < 0 else "down")
            elif mouse.clicked and box.holds(mouse.x, mouse.y):
                dialog.click_row(mouse.y - box.y)
            elif mouse.clicked:
                stage.dialog = None
        elif self._grab and (mouse.moved or mouse.released):
            self._in_pane(self._grab[0], mouse)
            self._grab = None if mouse.released else self._grab
        elif stage.sidebar_rect().holds(mouse.x, mouse.y):
            view.sidebar.top += mouse.wheel * WHEEL_ROWS
            if mouse.clicked and (ref := view.sidebar.ref_at(mouse.y)):
                self._commands.go_to(ref)
        elif mouse.y == stage.outer.rows - 1 and mouse.clicked:
            on_the_counts = mouse.x > stage.outer.cols * 2 // 3
            self._commands.run(
                "next-need" if on_the_counts else "list" if stage.narrow else "palette"
            )
        elif ref := layout.pane_at(stage.places(), mouse.x, mouse.y):
            pane = stage.panes[ref]
            if (mouse.clicked or mouse.wheel) and (ref != stage.arrangement.focus or stage.listing):
                stage.show(ref)
            if pane.rect.holds(mouse.x, mouse.y):
                if not (mouse.wheel or mouse.moved or mouse.released):
                    self._grab = (pane, mouse)
                self._in_pane(pane, mouse)

    def _in_pane(self, pane: Pane, mouse: Mouse) -> None:
        stage, modes = self._stage, pane.modes().dec
        x, y = min(max(mouse.x - pane.rect.x, 0), pane.rect.width - 1), mouse.y - pane.rect.y
        if modes & MOUSE_MODES and not stage.scrollback and not mouse.button & 4:
            row = min(max(y, 0), pane.rect.height - 1) + pane.top
            pane.report(keys.encode_mouse(mouse, x, row, set(modes)))
        elif mouse.wheel and modes & ALTERNATE_SCREEN_MODES and not stage.scrollback:
            arrow = (b"\x1bO" if 1 in modes else b"\x1b[") + (b"A" if mouse.wheel < 0 else b"B")
            if ALTERNATE_SCROLL in modes:
                pane.report(arrow * WHEEL_ROWS)
        elif mouse.wheel:
            if back := stage.open_scrollback() if mouse.wheel < 0 else stage.scrollback:
                back.scroll(mouse.wheel * WHEEL_ROWS)
                if mouse.wheel > 0 and back.top == back.bottom:
                    stage.scrollback = None
        elif self._grab and self._grab[1].clicked:
            self._select(self._grab[1], mouse, x, y)

    def _select(self, start: Mouse, mouse: Mouse, x: int, y: int) -> None:
        stage = self._stage
        if mouse.moved and (back := stage.open_scrollback()):
            if back.anchor is None:
                back.move_to(back.top + start.y - back.rect.y, start.x - back.rect.x)
                back.anchor = back.cursor
            back.move_to(back.top + y, x)
        elif back := stage.scrollback:
            if mouse.released and back.anchor:
                self._copy(back)
                stage.scrollback = None if back.top == back.bottom else back
            back.anchor = None
