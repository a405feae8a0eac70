"""Hear of deletions in a few folders, without waking while there are none."""

import ctypes
import os
import select
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from roostd.system.loop import Loop

# inotify's MOVED_FROM, DELETE, DELETE_SELF and MOVE_SELF.
INOTIFY_MASK = 0x40 | 0x200 | 0x400 | 0x800
# Only where the kernel will not watch for us, as when the user has too many watches.
POLL_SECONDS = 5.0


def watch_once(loop: Loop, folders: Iterable[Path], callback: Callable[[], None]) -> None:
    """Call back at the first deletion in one of them."""
    held: list[int] = []

    def finish() -> None:
        for fd in held:
            loop.forget(fd)
            with suppress(OSError):
                os.close(fd)
        callback()

    try:
        _open_watch(folders, held)
        loop.when_readable(held[0], finish)
    except OSError:
        loop.call_later(POLL_SECONDS, finish)


def _open_watch(folders: Iterable[Path], held: list[int]) -> None:
    """Add what it opens to `held`. The first of those becomes readable."""
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        if (fd := libc.inotify_init1(os.O_CLOEXEC)) < 0:
            raise OSError("no inotify")
        held.append(fd)
        if any(libc.inotify_add_watch(fd, os.fsencode(it), INOTIFY_MASK) < 0 for it in folders):
            raise OSError("cannot watch a folder")
    else:
        queue, notes = select.kqueue(), select.KQ_NOTE_WRITE | select.KQ_NOTE_RENAME
        held.append(os.dup(queue.fileno()))
        try:
            for folder in folders:
                held.append(os.open(folder, os.O_RDONLY))
                queue.control([select.kevent(held[-1], select.KQ_FILTER_VNODE, fflags=notes)], 0)
        finally:
            queue.close()
