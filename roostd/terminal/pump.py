"""One tab's PTY: its output goes to the screen, the viewers and the OSC scanner."""

import os
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

from roost_protocol import RoostError
from roostd.system import limits
from roostd.system.loop import Channel, Loop
from roostd.terminal import keeper
from roostd.terminal.checkpoint import Checkpoint
from roostd.terminal.osc import Clipboard, LostCopy, OscScanner
from roostd.terminal.screen import DEFAULT_BACKGROUND, Screen, is_light

COLOR_SCHEME_REPORTS = 2031
REDRAW_SECONDS = 0.1
STATUS_QUERY = b"7501;?"
MAX_DRAIN_BYTES = 128 * 1024
# A PTY gives about 4 KiB a read. After one this long, more is probably waiting.
FULL_READ_BYTES = 4000
# Reads are gathered until they pass this. More would hold up other tabs and requests.
GATHER_BYTES = 12 * 1024
# Scrolling is most of the work, so a read of many short lines is enough by itself.
GATHER_LINES = 256
# A program that asks questions and never reads the answers gets no more than this.
MAX_UNREAD_ANSWER_BYTES = 64 * 1024


class Viewer(Protocol):
    def show(self, sequence: int, data: bytes) -> None: ...
    def copied(self, copy: Clipboard | LostCopy) -> None: ...
    def resized(self, cols: int, rows: int) -> None: ...
    def ended(self, sequence: int, code: int) -> None: ...


class Listener(Protocol):
    def on_output(self, sequences: list[bytes], rang: bool) -> None:
        """Called after each read, with the bodies of the OSC sequences that it completed."""


class Pump:
    def __init__(
        self,
        loop: Loop,
        master: int,
        cols: int,
        rows: int,
        listener: Listener,
        saved: Screen | None = None,
        scrollback: int = limits.SCROLLBACK_ROWS,
    ) -> None:
        self.channel = Channel(loop, master)
        self.captured: bytearray | None = None  # What was sent to the program, in test mode.
        self.screen = saved or Screen(cols, rows)
        self.screen.connect(self._answer, self._ring, scrollback=scrollback)
        if (cols, rows) != (self.screen.cols, self.screen.rows):
            self.screen.resize(cols, rows)
        self.checkpoint = Checkpoint()
        self.viewers: list[Viewer] = []
        self.sequence = 0
        self._listener = listener
        self._scanner = OscScanner()
        self._bytes_read = 0
        self._rang = False
        self._held: bytearray | None = None
        self._background = DEFAULT_BACKGROUND
        self.channel.on_data = self._gather
        # Only the child's exit ends a tab: it may close its terminal and run on.
        self.channel.on_eof = self.channel.on_write_error = lambda: None

    def _gather(self, data: bytes) -> None:
        """Each feed has a fixed cost, as great as that of drawing a full read."""
        last, is_enough = data, data.count(b"\n") > GATHER_LINES
        while not is_enough and len(last) >= FULL_READ_BYTES and len(data) < GATHER_BYTES:
            try:
                last = os.read(self.channel.fd, GATHER_BYTES)
            except OSError:
                break  # If it is the end, the channel's next read finds that too.
            data += last
        self._bytes_read += len(data)
        self.feed(data)

    def feed(self, data: bytes) -> None:
        found = self._scanner.feed(data)
        fed = 0
        for end, body in found:
            if body == STATUS_QUERY:
                # In its place among the other answers: a program takes a later one to mean no.
                self.screen.feed(data[fed:end])
                self._answer(b"\x1b]" + STATUS_QUERY + b"\x1b\\")
                fed = end
        self.screen.feed(data[fed:] if fed else data)
        self.checkpoint.note(data)
        self.sequence += 1
        if self.viewers:
            for viewer in self.viewers[:]:
                viewer.show(self.sequence, data)
        rang, self._rang = self._rang, False
        self._listener.on_output([body for _, body in found] if found else [], rang)

    @property
    def unfinished_copy(self) -> int:
        return self._scanner.unfinished_copy

    def drain(self, most: int = MAX_DRAIN_BYTES) -> None:
        """Catch up with the program, so that what it printed first is applied first."""
        limit = self._bytes_read + most
        while self._bytes_read < limit and self.channel.read_once():
            pass

    def write(self, data: bytes) -> None:
        if self._unwritten() + len(data) > limits.MAX_UNREAD_INPUT_BYTES:
            raise RoostError("busy", "the tab's program is not reading its input")
        if self._held is None:
            self.write_ahead(data)
        else:
            self._held += data

    @contextmanager
    def holding_writes(self) -> Iterator[bytearray]:
        """Keep keys and answers out of the middle of what is given to `write_ahead`."""
        self._held = held = bytearray()
        try:
            yield held
        finally:
            self._held = None
            self.write_ahead(bytes(held))

    def write_ahead(self, data: bytes) -> None:
        if self.captured is not None:
            self.captured += data
            del self.captured[: -limits.MAX_UNREAD_INPUT_BYTES]
        self.channel.write(data)

    def resize(self, cols: int, rows: int) -> None:
        if (cols, rows) != (self.screen.cols, self.screen.rows):
            self.drain()
            with suppress(OSError):
                keeper.set_size(self.channel.fd, cols, rows)
            self.screen.resize(cols, rows)
            self.checkpoint.invalidate()
            for viewer in self.viewers[:]:
                viewer.resized(cols, rows)

    def ask_for_redraw(self, loop: Loop) -> None:
        """Many programs redraw only for a size that has really changed."""

        def set_size(narrower: int) -> None:
            with suppress(OSError, ValueError):
                keeper.set_size(
                    self.channel.fd, max(self.screen.cols - narrower, 1), self.screen.rows
                )

        set_size(1)
        loop.call_later(REDRAW_SECONDS, lambda: set_size(0))

    def set_colors(self, foreground: str, background: str) -> None:
        self.screen.set_colors(foreground, background)
        if background != self._background and self.screen.mode(COLOR_SCHEME_REPORTS):
            self._answer(b"\x1b[?997;2n" if is_light(background) else b"\x1b[?997;1n")
        self._background = background

    def foreground(self) -> int:
        """The process group that has the terminal, or 0."""
        try:
            return os.tcgetpgrp(self.channel.fd)
        except OSError:
            return 0

    def edits_lines(self) -> bool:
        return bool(self._local_modes() & termios.ICANON)

    def hides_input(self) -> bool:
        return self._local_modes() & (termios.ICANON | termios.ECHO) == termios.ICANON

    def _local_modes(self) -> int:
        try:
            return int(termios.tcgetattr(self.channel.fd)[3])
        except (termios.error, ValueError):
            return 0

    def close(self, code: int) -> None:
        for viewer in self.viewers[:]:
            viewer.ended(self.sequence + 1, code)
        self.channel.close()
        self.screen.close()
        self.checkpoint.close()

    def _unwritten(self) -> int:
        return len(self.channel.unsent) + len(self._held or b"")

    def _answer(self, data: bytes) -> None:
        if self._unwritten() < MAX_UNREAD_ANSWER_BYTES:
            self.write(data)

    def _ring(self) -> None:
        self._rang = True
