"""The box in which a prompt, or an option's text, is typed."""

from typing import Any

import urwid

from roost_protocol.text import plain

MAX_DRAFT_CHARS = 32 * 1024
MAX_ROWS = 5
NEW_LINE_KEYS = ("shift enter", "meta enter", "ctrl j")


class Composer:
    def __init__(self, caption: str, draft: str) -> None:
        self._edit = urwid.Edit(("accent", f"{caption} › "), draft, multiline=True)
        self._width = 80

    @property
    def text(self) -> str:
        return str(self._edit.edit_text)

    def press(self, key: str) -> None:
        if key == "ctrl u":
            self._edit.set_edit_text("")
        elif key in NEW_LINE_KEYS or len(key) == 1:
            self.insert("\n" if key in NEW_LINE_KEYS else key)
        elif key:
            self._edit.keypress((self._width,), key)

    def insert(self, text: str) -> bool:
        """False if there was no room for it all."""
        text = plain(text.replace("\r\n", "\n").replace("\r", "\n")).replace("\t", "    ")
        room = MAX_DRAFT_CHARS - len(self.text)
        self._edit.insert_text(text[:room])
        return len(text) <= room

    def widget(self, width: int, room: int) -> tuple[Any, int]:
        """It scrolls to keep the cursor in view. Also returns its height."""
        self._width = width
        rows = min(self._edit.rows((width,)), MAX_ROWS, room)
        return urwid.BoxAdapter(urwid.Filler(self._edit, "top"), rows), rows
