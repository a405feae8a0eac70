"""Find the drops among the pastes, and ask about those that may have been meant as text.

A terminal reports a drop as a paste of the paths, so the two cannot be told apart.
"""

import os
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from roost_protocol.ref import Ref
from roost_protocol.text import one_line
from roostd.terminal.screen import BRACKETED_PASTE
from roostd.ui.clipboard.copying import as_paste
from roostd.ui.dialog import Dialog
from roostd.ui.keys import Input, Key, Paste
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts
from roostd.ui.uploads import paths

if TYPE_CHECKING:
    from roostd.ui.uploads.sending import Sending

MAX_PATHS_SHOWN = 5


class Question(Dialog):
    footer = "y upload · n paste as text · esc neither"
    ANSWERS = ("y", "Y", "n", "N", "esc", "ctrl c")

    def __init__(
        self, host: str, files: list[str], upload: Callable[[], None], as_text: Callable[[], None]
    ) -> None:
        self.title = f"Upload to {host}?"
        self._files, self._upload, self.as_text = files, upload, as_text

    def body(self, height: int) -> list[Any]:
        from roostd.ui.widgets import text

        names = [one_line(os.fsencode(it).decode(errors="replace"), 200) for it in self._files]
        rows = [text([("bold", name)], wrap="space") for name in names[:MAX_PATHS_SHOWN]]
        more = len(names) - MAX_PATHS_SHOWN
        about = (
            f"and {more} more. " * (more > 0)
            + f"{'These files are' if names[1:] else 'This file is'} "
        )
        return [*rows, text([("", f"{about}on this machine.")], wrap="space")]

    def press(self, key: str) -> None:
        self.closed = True
        self._upload() if key in ("y", "Y") else self.as_text()


class Drops:
    def __init__(self, stage: Stage, toasts: Toasts) -> None:
        self._stage, self._toasts = stage, toasts
        # A paste on a host's tab, for as long as it may be only paths.
        self._pending: bytes | None = None
        self._ref = ""

    @cached_property
    def sending(self) -> "Sending":
        from roostd.ui.uploads.sending import Sending

        return Sending(self._stage, self._toasts)

    def paste_last_copy(self) -> None:
        if last := self._stage.clipboard.last:
            self._paste_text(self._stage.arrangement.focus, last)
        else:
            self._toasts.say("Nothing has been copied yet.", "waiting", 3)

    def paste_image(self) -> None:
        if pane := self._stage.pane:
            self._stage.scrollback = None
            self.sending.send_image(pane)

    def sift(self, event: Input) -> Input | None:
        """Return what is left for the controls."""
        stage = self._stage
        is_press = isinstance(event, Key) and not (event.released or event.is_modifier)
        name = event.name if isinstance(event, Key) and is_press else ""
        goes_on = isinstance(event, Paste) or (is_press and name not in Question.ANSWERS)
        if isinstance(question := stage.dialog, Question) and goes_on:
            stage.dialog = None  # Whoever types on meant text, and loses no key.
            question.as_text()
        is_typing = not (stage.dialog or stage.listing)
        if name == "ctrl c" and is_typing and stage.arrangement.focus in stage.held_keys:
            self.sending.cancel(stage.arrangement.focus)
            return None
        if not isinstance(event, Paste):
            return event
        if event.first:
            self._ref = stage.pane.ref if stage.pane and is_typing else ""
            self._pending = None if Ref.parse(self._ref).is_local else b""
        return event if self._pending is None else self._gather(self._pending + event.data, event)

    def _gather(self, data: bytes, piece: Paste) -> Paste | None:
        may_be = paths.may_be_drop(data)
        self._pending = data if may_be and not piece.last else None
        if self._pending is not None or (may_be and self._take_drop(data)):
            return None
        return Paste(data, first=True, last=piece.last)

    def _take_drop(self, data: bytes) -> bool:
        stage, ways = self._stage, paths.readings(data, ("localhost", os.uname().nodename))
        files = next((way for way in ways if all(map(os.path.exists, way))), [])
        if not files or not (pane := stage.panes.get(self._ref)):
            return False
        if not all(map(os.path.isfile, files)):
            self._toasts.say("Pasted as text: only files are uploaded.", "waiting", 3)
            return False
        stage.armed, stage.scrollback = False, None
        upload = partial(self.sending.send_files, pane, files)
        real = [os.path.realpath(it) for it in files]
        # What was copied here is text, and a host's program may have chosen it.
        if all(map(paths.goes_unasked, real)) and data.strip() != stage.clipboard.last.strip():
            upload()
        else:
            as_text = partial(self._paste_text, pane.ref, data)
            stage.dialog = Question(Ref.parse(pane.ref).host, real, upload, as_text)
        stage.request_draw()
        return True

    def _paste_text(self, ref: str, data: bytes) -> None:
        if pane := self._stage.panes.get(ref):
            self._stage.scrollback = None
            pane.type(as_paste(data, bracketed=BRACKETED_PASTE in pane.modes().dec))
            self._stage.request_draw()
