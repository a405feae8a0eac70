"""The user's own terminal: its modes, what is drawn on it, and putting it back."""

import base64
import os
import re
import subprocess
import termios
import tty
from asyncio import AbstractEventLoop
from collections.abc import Callable
from contextlib import suppress

from roost_protocol.text import one_line
from roostd.terminal.screen import InputModes

# A row is its pieces in the order of painting: the column, and the text with its styles.
Frame = list[list[tuple[int, str]]]

ASK_COLORS = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\"
# The title is pushed, then: the alternate screen, no wrapping, mouse, focus, pastes, news of a
# change of colours, and an entry of our own on the kitty keyboard stack.
ENTER = (
    "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?1002h\x1b[?1006h\x1b[?1004h\x1b[?2004h\x1b[?2031h\x1b[>0u"
    + ASK_COLORS
)
LEAVE = (
    "\x18\x1b[?2026l\x1b[<u\x1b[>4m\x1b[?1l\x1b>\x1b[?2031l\x1b[?2004l\x1b[?1004l\x1b[?1003l\x1b[?1002l"
    "\x1b[?1006l\x1b[?7h\x1b]8;;\x1b\\\x1b[0m\x1b[0 q\x1b[?25h\x1b[?1049l\x1b[23;0t"
)
GUARD = """trap '' HUP INT QUIT TERM TTOU; read -r _ || { printf %s "$1"; stty "$2" <&1; }"""
MAX_UNSENT_BYTES = 8 * 1024 * 1024
_COLOR = re.compile(rb"\x1b\](1[01]);rgba?:(\w\w)\w*/(\w\w)\w*/(\w\w)")


class Outer:
    def __init__(self, loop: AbstractEventLoop, on_drained: Callable[[], None]) -> None:
        self.colors: dict[str, str] = {}
        self.cols, self.rows = 80, 24
        self._loop, self._on_drained = loop, on_drained
        self._saved = termios.tcgetattr(0)
        try:
            # Opened afresh, so that the shell's own descriptor is never left non-blocking.
            self._out = os.open(os.ttyname(1), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        except OSError:
            self._out = os.dup(1)
        self._guard = -1
        # What is drawn goes through this, for a terminal that lacks some colours.
        self.recolor: Callable[[str], str] = str
        self._unsent = bytearray()
        self._shown: Frame = []
        self._state: dict[str, str] = {}

    @property
    def busy(self) -> bool:
        return bool(self._unsent)

    def enter(self) -> None:
        tty.setraw(0, termios.TCSANOW)
        self._state.clear()
        self.write(ENTER)
        self.measure()

    def post_guard(self) -> None:
        """Leave a process that restores the terminal if we die with no chance to."""
        alive, self._guard = os.pipe()
        settings = subprocess.run(["stty", "-g"], capture_output=True, text=True).stdout.strip()
        subprocess.Popen(
            ["/bin/sh", "-c", GUARD, "sh", LEAVE, settings], stdin=alive, stderr=subprocess.DEVNULL
        )
        os.close(alive)

    def dismiss_guard(self) -> None:
        with suppress(OSError):
            os.write(self._guard, b"\n")

    def leave(self) -> None:
        self._unsent.clear()
        with suppress(OSError, termios.error):
            os.write(1, LEAVE.encode())
            termios.tcsetattr(0, termios.TCSAFLUSH, self._saved)

    def measure(self) -> None:
        cols, rows = os.get_terminal_size(self._out)
        self.cols, self.rows, self._shown = cols or 80, rows or 24, []

    def take_answer(self, raw: bytes) -> bool:
        """Say whether it completes a pair of colours."""
        if raw.startswith(b"\x1b[?997;"):
            self.write(ASK_COLORS)
        if found := _COLOR.match(raw):
            name = "foreground" if found[1] == b"10" else "background"
            self.colors[name] = "#" + b"".join(found.groups()[1:]).decode()
            return name == "background" and len(self.colors) == 2
        return False

    def draw(
        self,
        frame: Frame,
        cursor: tuple[int, int] | None,
        cursor_shape: int,
        *,
        covered: bool,
        cursor_shows: bool,
    ) -> None:
        """`covered` says that some pieces lie over others."""
        out = [] if self._shown else ["\x1b[0m\x1b[2J"]
        for y, pieces in enumerate(frame):
            old = self._shown[y] if self._shown else []
            if pieces != old:
                steady = not covered and [x for x, _ in pieces] == [x for x, _ in old]
                out += [
                    f"\x1b[{y + 1};{x + 1}H{text}"
                    for at, (x, text) in enumerate(pieces)
                    if not steady or old[at][1] != text
                ]
        self._shown = frame
        placed = f"\x1b[{cursor[1] + 1};{cursor[0] + 1}H" if cursor else ""
        placed += "\x1b[?25h" if cursor and cursor_shows else "\x1b[?25l"
        if out:
            self._state["cursor"] = placed
            self.write(f"\x1b[?2026h\x1b[?25l{self.recolor(''.join(out))}{placed}\x1b[?2026l")
        self._set("cursor", placed)
        self._set("shape", f"\x1b[{cursor_shape} q")

    def mirror(self, modes: InputModes) -> None:
        """Take on the focused tab's modes, so that the terminal sends what that tab would get."""
        self._set("kitty", f"\x1b[={modes.kitty_flags}u")
        self._set("other keys", "\x1b[>4;2m" if modes.modify_other_keys else "\x1b[>4m")
        self._set("arrows", "\x1b[?1h" if 1 in modes.dec else "\x1b[?1l")
        self._set("keypad", "\x1b=" if 66 in modes.dec else "\x1b>")
        self._set("motion", "\x1b[?1003h" if 1003 in modes.dec else "\x1b[?1003l\x1b[?1002h")

    def set_title(self, title: str) -> None:
        self._set("title", f"\x1b]2;{one_line(title, 200)}\x1b\\")

    def notify(self, title: str, body: str, style: str) -> None:
        title, body = one_line(title, 200).replace(";", ","), one_line(body, 300)
        alert = f"777;notify;{title};{body}" if style == "777" else f"9;roost: {title}: {body}"
        self.write(f"\x1b]{alert}\x1b\\")

    def copy(self, data: bytes) -> None:
        self.write(f"\x1b]52;c;{base64.b64encode(data).decode()}\x1b\\")

    def write(self, text: str) -> None:
        if len(self._unsent) < MAX_UNSENT_BYTES:
            self._unsent += text.encode(errors="replace")
            self._flush()

    def _set(self, name: str, sequence: str) -> None:
        if self._state.get(name) != sequence:
            self._state[name] = sequence
            self.write(sequence)

    def _flush(self) -> None:
        with suppress(BlockingIOError):
            del self._unsent[: os.write(self._out, self._unsent)]
        if self._unsent:
            self._loop.add_writer(self._out, self._on_writable)
        else:
            self._loop.remove_writer(self._out)

    def _on_writable(self) -> None:
        self._flush()
        if not self._unsent:
            self._on_drained()
