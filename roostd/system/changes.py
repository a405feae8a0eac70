"""Hear when a path may have come to mean something else, without waking while it has not.

Each step on the way to it is watched, since dotfiles are often links, and a link can be pointed
elsewhere. A folder's entries are watched only where one is awaited: HOME is a busy place.
"""

import ctypes
import errno
import os
import select
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from enum import Enum
from pathlib import Path

MAX_LINKS = 40
_DONT_FOLLOW_AND_ADD = 0x2000000 | 0x20000000
# macOS's O_EVTONLY and O_SYMLINK.
_OPEN_FOR_EVENTS = 0x8000 | 0x200000
# It has gone since we looked, or is a folder that we may only pass through.
_NOT_OURS_TO_WATCH = (errno.ENOENT, errno.ENOTDIR, errno.EACCES)


class Interest(Enum):
    """With inotify's mask for it."""

    PLACE = 0x400 | 0x800  # DELETE_SELF, MOVE_SELF
    CONTENT = PLACE | 0x2 | 0x4  # MODIFY, ATTRIB
    ARRIVALS = PLACE | 0x80 | 0x100  # MOVED_TO, CREATE


Targets = set[tuple[Path, Interest]]


def targets(paths: Iterable[Path]) -> Targets:
    return {target for path in paths for target in _on_the_way(path.absolute())}


def _on_the_way(path: Path) -> Iterator[tuple[Path, Interest]]:
    here, ahead, links = Path("/"), list(path.parts), 0
    while ahead and links < MAX_LINKS:
        step = Path(os.path.normpath(here / ahead.pop(0)))
        try:
            mode = step.lstat().st_mode
            if stat.S_ISLNK(mode):
                ahead[:0], links = step.readlink().parts, links + 1
        except OSError:
            yield here, Interest.ARRIVALS
            return
        yield step, Interest.PLACE if stat.S_ISDIR(mode) else Interest.CONTENT
        if not stat.S_ISLNK(mode):
            here = step
    if here.is_dir():
        yield here, Interest.ARRIVALS
        # A deleted folder says nothing while it is some shell's directory.
        yield here.parent, Interest.ARRIVALS


def open_watch(wanted: Targets, held: ExitStack) -> int:
    """A descriptor that is readable after a change. Raises OSError if the kernel will not watch."""
    if sys.platform == "linux":
        libc = ctypes.CDLL(None, use_errno=True)
        if (fd := int(libc.inotify_init1(os.O_CLOEXEC))) < 0:
            raise OSError("no inotify")
        held.callback(os.close, fd)
        for path, interest in wanted:
            mask = interest.value | _DONT_FOLLOW_AND_ADD
            failed = libc.inotify_add_watch(fd, os.fsencode(path), mask) < 0
            if failed and ctypes.get_errno() not in _NOT_OURS_TO_WATCH:
                raise OSError(f"cannot watch {path}")
        return fd
    queue = select.kqueue()
    held.callback(queue.close)
    for path, interest in wanted:
        notes = select.KQ_NOTE_DELETE | select.KQ_NOTE_RENAME
        notes |= 0 if interest is Interest.PLACE else select.KQ_NOTE_WRITE
        try:
            fd = os.open(path, _OPEN_FOR_EVENTS | os.O_NONBLOCK)
        except OSError as error:
            if error.errno in _NOT_OURS_TO_WATCH:
                continue
            raise
        held.callback(os.close, fd)
        flags = select.KQ_EV_ADD | select.KQ_EV_CLEAR
        queue.control([select.kevent(fd, select.KQ_FILTER_VNODE, flags, notes)], 0)
    return queue.fileno()


def drain(fd: int) -> None:
    """Take the news from a watch that is readable, so that it can go on being used."""
    if sys.platform == "linux":
        os.read(fd, 65536)
    else:
        with closing(select.kqueue.fromfd(os.dup(fd))) as queue:
            queue.control(None, 64, 0)
