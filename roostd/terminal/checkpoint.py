"""A copy of a tab's screen that the keeper holds for the next daemon.

It is a snapshot followed by the output since, in a file with no name: it is never visible on disk,
and goes when the tab does. Output is appended once it has settled, which is cheap. When too much
has gathered, a new snapshot replaces it all.
"""

import os
import struct
import tempfile
from contextlib import suppress

from roostd.system.limits import MAX_SCROLLBACK_ROWS
from roostd.terminal.screen import BUILD, Screen

MAX_JOURNAL_BYTES = 256 * 1024
MAX_FILE_BYTES = 256 * 1024 * 1024
# The library's build, since only that one can read its snapshots, and the snapshot's length.
HEADER = struct.Struct("<64sI")


class Checkpoint:
    def __init__(self) -> None:
        self.unwritten = bytearray()
        # Appending will not do: the next save needs a snapshot.
        self.outdated = True
        self.fd = -1
        self._room = 0

    def note(self, data: bytes) -> None:
        self._room -= len(data)
        if self._room >= 0:
            self.unwritten += data
        else:
            self.outdated = True

    def invalidate(self) -> None:
        self._room, self.outdated = -1, True

    def append(self) -> None:
        if self.unwritten and not self.outdated:
            try:
                _write(self.fd, bytes(self.unwritten))
            except OSError:
                self.invalidate()
        self.unwritten.clear()

    def renew(self, screen: Screen, *, portable: bool = False) -> None:
        """Make a new file for the keeper. A `portable` one is slow, but any build can read it."""
        snapshot, journal = (b"", screen.repaint()) if portable else (screen.save(), b"")
        fd = _nameless_file()
        try:
            _write(fd, HEADER.pack(BUILD.encode(), len(snapshot)) + snapshot + journal)
        except OSError:
            os.close(fd)
            raise
        self.close()
        self.fd, self._room, self.outdated = fd, MAX_JOURNAL_BYTES, False

    def close(self) -> None:
        if self.fd >= 0:
            os.close(self.fd)
        self.fd = -1
        self.unwritten.clear()


def recover(fd: int, cols: int, rows: int) -> Screen | None:
    """Close the file, and return the screen that it held."""
    with open(fd, "rb") as file, suppress(OSError, ValueError, struct.error):
        file.seek(0)
        build, length = HEADER.unpack(file.read(HEADER.size))
        if length and build.rstrip(b"\0") != BUILD.encode():
            return None
        # It has no `on_reply`: these queries were answered the first time.
        screen = (
            Screen.load(file.read(length))
            if length
            else Screen(cols, rows, scrollback=MAX_SCROLLBACK_ROWS)
        )
        screen.feed(file.read(MAX_FILE_BYTES))
        return screen
    return None


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        fd: int = os.memfd_create("roostd-screen")
        return fd
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _write(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]
