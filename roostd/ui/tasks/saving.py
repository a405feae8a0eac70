"""The tasks on disk, in one file that every open UI shares.

A UI never writes back what it merely read. Under a lock, it applies what it has changed since its
last look to what the file now holds, so two UIs cannot undo each other's work.
"""

import fcntl
import os
from asyncio import AbstractEventLoop
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import DecodeError, Raw, Struct, json, structs

from roostd.system import changes, state_files
from roostd.ui import layout
from roostd.ui.layout import Arrangement
from roostd.ui.reactor import Timer
from roostd.ui.tasks.state import MAX_CLOSED_TABS, MAX_RECENT_TABS, ClosedTab, Tasks

MAX_FILE_BYTES = 2**20
RETRY_SECONDS = 0.1
DAMAGE = (DecodeError, UnicodeDecodeError, RecursionError)


class Record(Struct):
    tasks: list[Arrangement] = []
    closed: list[ClosedTab] = []
    # Of the UI that wrote last, for the next one to start from.
    recent: list[str] = []
    sidebar: bool = True


class LooseRecord(Struct):
    """Its entries are decoded one by one, so that a bad one costs only itself."""

    tasks: list[Raw] = []
    closed: list[Raw] = []
    recent: list[str] = []
    sidebar: bool = True


class ReleasedRecord(Arrangement):
    """0.1.0's ui.json, which had one arrangement. It is only read."""

    sidebar: bool = True


class SavedTasks:
    def __init__(self, state_dir: Path) -> None:
        self.path, self._released = state_dir / "ui" / "tasks.json", state_dir / "ui.json"
        # What this UI had at its last look, and the file that it saw.
        self._base = Record()
        self._stamp: tuple[int, ...] | None = None
        self._trouble = ""
        self._is_failing = False
        self._watch = ExitStack()
        self._retry: Timer | None = None

    def load(self) -> Tasks:
        self._stamp = self._look()
        record, tasks = self._read(), Tasks()
        if record and not self._trouble:  # Else the first sync mends it.
            self._base = record
        record = record or (Record() if self._stamp else self._read_released())
        tasks.adopt(record.tasks)
        tasks.closed, tasks.sidebar = list(record.closed), record.sidebar
        tasks.recent = [ref for ref in record.recent if layout.is_sound(ref)][-MAX_RECENT_TABS:]
        if tasks.recent:
            tasks.show(tasks.recent[-1])
        return tasks

    def watch(self, loop: AbstractEventLoop, on_change: Callable[[], None]) -> None:
        """Where the kernel will not, another UI's change is seen at the next key or event."""
        self._retry = Timer(loop, on_change)

        def changed() -> None:
            changes.drain(fd)
            if self._look() != self._stamp:
                on_change()

        with suppress(OSError):
            self.path.parent.mkdir(mode=0o700, exist_ok=True)
            fd = changes.open_watch({(self.path.parent, changes.Interest.ARRIVALS)}, self._watch)
            loop.add_reader(fd, changed)

    def sync(self, tasks: Tasks) -> bool:
        """Save our changes and take in the others'. Returns whether there were any of those."""
        if _record_of(tasks) == self._base:
            if (stamp := self._look()) == self._stamp:
                return False
            if theirs := self._read():
                _merge(tasks, self._base, theirs)
                self._base, self._stamp = _record_of(tasks), stamp
                return True
        try:
            with self._locked():
                theirs = self._read() if self._look() != self._stamp else None
                if theirs:
                    _merge(tasks, self._base, theirs)
                state_files.replace_file(self.path, json.encode(_record_of(tasks)))
                self._base, self._stamp, self._is_failing = _record_of(tasks), self._look(), False
                return theirs is not None
        except BlockingIOError:
            if self._retry:
                self._retry.set(RETRY_SECONDS)
        except OSError as error:
            if not self._is_failing:
                self._trouble = f"Layouts are not being saved: {error.strerror}: {self.path}"
            self._is_failing = True
        return False

    def take_trouble(self) -> str:
        trouble, self._trouble = self._trouble, ""
        return trouble

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """It never waits, since a UI that is suspended may have the lock."""
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
        finally:
            os.close(folder)

    def _look(self) -> tuple[int, ...] | None:
        try:
            found = self.path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def _read(self) -> Record | None:
        try:
            data = _bytes_of(self.path)
        except OSError:
            return None
        record, is_whole = _decode(data)
        if not is_whole:
            aside = self.path.with_suffix(".damaged")
            with suppress(OSError):
                state_files.replace_file(aside, data)
            self._trouble = f"Saved layouts were damaged; no tab is lost. A copy is in {aside}"
        return record

    def _read_released(self) -> Record:
        with suppress(OSError, *DAMAGE):
            old = json.decode(_bytes_of(self._released), type=ReleasedRecord)
            if old.root and layout.is_sound(old.root) and old.focus in old.refs():
                return Record([old], [], [old.focus], old.sidebar)
        return Record()


def _bytes_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES)


def _decode(data: bytes) -> tuple[Record | None, bool]:
    """What can be used, and whether that is all of it."""
    try:
        loose = json.decode(data, type=LooseRecord)
    except DAMAGE:
        return None, False
    record = Record([], [], loose.recent, loose.sidebar)
    for raw in loose.tasks:
        with suppress(*DAMAGE):
            if (task := json.decode(raw, type=Arrangement)).root and layout.is_sound(task.root):
                record.tasks.append(task)
    for raw in loose.closed:
        with suppress(*DAMAGE):
            closed = json.decode(raw, type=ClosedTab)
            if layout.is_sound(closed.layout or closed.ref):
                record.closed.append(closed)
    return record, (len(record.tasks), len(record.closed)) == (len(loose.tasks), len(loose.closed))


def _record_of(tasks: Tasks) -> Record:
    shared = [structs.replace(task) for task in tasks.shared]
    return Record(shared, list(tasks.closed), list(tasks.recent), tasks.sidebar)


def _merge(tasks: Tasks, base: Record, theirs: Record) -> None:
    """Where both have placed a tab, we have it, as the later."""
    before, now = {it.root for it in base.tasks}, {it.root for it in tasks.shared}
    ours = [task for task in tasks.shared if task.root not in before]
    tasks.adopt(ours + [task for task in theirs.tasks if task.root not in before - now])

    reopened = {it.ref for it in base.closed} - {it.ref for it in tasks.closed}
    closed = {it.ref: it for it in theirs.closed if it.ref not in reopened}
    had = {it.ref for it in base.closed}
    for it in tasks.closed:
        # Both saw it close, and the first to record that still had its place.
        if it not in base.closed and (it.ref in had or it.ref not in closed):
            closed[it.ref] = it
    tasks.closed = list(closed.values())[-MAX_CLOSED_TABS:]
