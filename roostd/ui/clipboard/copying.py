"""Each copy goes to the terminal as OSC 52, and to the platform's clipboard program."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from roostd import settings
from roostd.terminal import osc
from roostd.terminal.copies import Copy
from roostd.ui.daemon_link import DaemonLink
from roostd.ui.keys import PASTE_END, PASTE_START
from roostd.ui.outer import Outer
from roostd.ui.reactor import Timer

if TYPE_CHECKING:
    from roostd.system.clipboard import Writer

# Many terminals ignore a larger OSC 52, and say nothing.
LARGE_BYTES = 256 * 1024
BUSY_SECONDS = 0.1
_CONTROLS = bytes({*range(32), 127} - set(b"\t\r\n"))


def as_paste(text: bytes, *, bracketed: bool) -> bytes:
    """As a terminal would send it. A program's copy must not end the paste and go on as keys."""
    text = text.translate(None, _CONTROLS).replace(b"\r\n", b"\r").replace(b"\n", b"\r")
    return PASTE_START + text + PASTE_END if bracketed else text


class Clipboard:
    def __init__(self, link: DaemonLink, outer: Outer) -> None:
        self.last = b""
        self._link, self._outer = link, outer
        self._retry = Timer(link.loop, self._give_to_terminal)
        self._gave_large = False
        self._failure = ""

    def copy(self, data: bytes) -> None:
        if data:
            self.last = data
            self._writer.copy(data)
            self._give_to_terminal()

    def take_from_program(self, ref: str, copy: Copy, *, focused: bool) -> None:
        if isinstance(copy, osc.LostCopy):
            self._link.say_now(f"Not copied: {copy.why} (tab {ref})")
        elif not settings.load().flag("program-copies"):
            self._link.say_now(f"Not copied: program-copies is off (tab {ref})")
        elif not focused:
            self._link.say_now(f"Not copied: tab {ref} lacks the focus")
        else:
            from roostd.system.clipboard import can_write

            self.copy(copy.data)
            if len(copy.data) > LARGE_BYTES and not can_write():
                size = len(copy.data) >> 10
                self._link.say_now(f"Copied {size:,} KiB, if your terminal takes so much")

    def _give_to_terminal(self) -> None:
        """Two large ones at once would overflow what is held for a slow terminal."""
        if self._gave_large and self._outer.busy:
            self._retry.set(BUSY_SECONDS)
        else:
            self._retry.cancel()
            self._gave_large = len(self.last) > LARGE_BYTES
            self._outer.copy(self.last)

    @cached_property
    def _writer(self) -> "Writer":
        from roostd.system.clipboard import Writer

        def failed(why: str) -> None:
            with suppress(RuntimeError):  # The UI has left.
                self._link.loop.call_soon_threadsafe(self._tell_of, why)

        return Writer(failed)

    def _tell_of(self, failure: str) -> None:
        """Once is enough for small copies, which the terminal may well be taking."""
        if failure != self._failure or len(self.last) > LARGE_BYTES:
            self._failure = failure
            self._link.say_now(f"{failure}: only your terminal got the copy")
