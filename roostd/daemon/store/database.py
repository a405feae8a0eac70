"""state.db: JSON records by kind and key, in SQLite.

A file that is damaged, that a newer version wrote, or that cannot be brought to this version's
format is never written to. The daemon then runs from memory and says so.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeVar

from msgspec import DecodeError, json

from roostd.daemon.store import reply_index
from roostd.daemon.store.formats import MIGRATIONS, PUT
from roostd.system import state_files

T = TypeVar("T")

MAX_READ_SECONDS = 5.0
RESTING_LOG_BYTES = 4 * 1024 * 1024
STEPS_BETWEEN_LOOKS = 10_000
DELETE = "DELETE FROM records WHERE kind=? AND key=?"
RESTART = "then run `roostctl session restart`"
# What reading a damaged file, or a damaged record in it, may raise.
DAMAGE = (sqlite3.Error, DecodeError, ValueError, LookupError, TypeError, AttributeError)


class Store:
    def __init__(self, path: Path) -> None:
        self.path, self._log = path, f"{path}-wal"
        # Why the file has been set aside for this whole run.
        self.refusal: str | None = None
        # Held by a thread that writes to the file.
        self.upkeep = threading.Lock()
        self._writer: sqlite3.Connection | None = None
        self._reader = sqlite3.connect(":memory:")
        try:
            if path.exists() and path.stat().st_size:
                self._take_file()
        except (*DAMAGE, OSError) as error:
            self._refuse_damaged(error)
        _migrate(self._reader)

    def load(self, kind: str, shape: Any) -> dict[str, Any]:
        decode = json.Decoder(shape).decode
        query = "SELECT key, value FROM records WHERE kind=? ORDER BY rowid"
        try:
            return {key: decode(value) for key, value in self._reader.execute(query, (kind,))}
        except DAMAGE as error:
            self._refuse_damaged(error)
            return {}

    def text(self, kind: str, key: str) -> str | None:
        """One of the records that are too large to keep in memory."""
        return text_in(self._reader, kind, key)

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """For a thread. SQLite interrupts a query that takes too long."""
        deadline = time.monotonic() + MAX_READ_SECONDS
        with closing(self._connect("ro")) as database:
            database.set_progress_handler(lambda: time.monotonic() > deadline, STEPS_BETWEEN_LOOKS)
            return work(database)

    def write(self, changes: Mapping[tuple[str, str], object | None]) -> str | None:
        """Save all the changes or none, and return what went wrong."""
        try:
            with self._writer or self._open() as database:
                _write(database, changes)
        except (sqlite3.Error, OSError) as error:
            return f"cannot save to {self.path} ({error}); free some space or fix its permissions"
        return None

    def checkpoint(self) -> None:
        """Fold the log into the file. This waits for the disk, so it belongs in a thread."""
        if not self.refusal:
            with self.upkeep, closing(self._connect("rw")) as database:
                database.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def log_bytes(self) -> int:
        try:
            return 0 if self.refusal else os.stat(self._log).st_size
        except OSError:
            return 0

    def empty_log(self) -> str | None:
        """Return what went wrong. For a thread, while nothing is saved."""
        try:
            with self.upkeep, closing(self._connect("rw")) as database:
                database.execute("PRAGMA busy_timeout=0")
                if not database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    return None
            problem = "close the program that is reading it"
        except sqlite3.Error as error:
            problem = f"free some space ({error})"
        return f"cannot save to {self.path}, whose log is full; {problem}"

    def scrub(self) -> None:
        """Write the file afresh, without what was deleted. For a thread, while nothing is saved."""
        with self.upkeep, closing(self._connect("rw")) as database:
            database.execute(f"PRAGMA busy_timeout={2000 * MAX_READ_SECONDS:.0f}")
            with database:
                reply_index.rebuild(database)
            database.execute("VACUUM")
            if database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("its log is being read")

    def mend(self) -> None:
        """If the file has been deleted, write it again from the connection that still has it."""
        if self._writer and not self.refusal and not self.path.exists():
            fix = f"{self.path} was deleted, and cannot be written again; free some space"
            self._run_from_memory(fix, copy=True)
            for leftover in ("-wal", "-shm"):
                self.path.with_name(self.path.name + leftover).unlink(missing_ok=True)
            os.close(state_files.open_private(self.path))
            with closing(self._connect("rw")) as file:
                self._reader.backup(file)
            self._open()
            self.refusal = None

    def close(self) -> None:
        """Later changes are not kept. What was saved can still be read."""
        with suppress(sqlite3.Error, OSError):
            self.mend()
            if self._writer and not self.refusal:
                self._writer.close()
                self._reader = self._connect("ro")
        _migrate(memory := sqlite3.connect(":memory:"))
        self._writer = memory

    def _take_file(self) -> None:
        # Reading beside a log needs room on the disk for its index. With no log, none is needed.
        self._reader = reader = self._connect("ro" if self.log_bytes() else "ro&immutable=1")
        (version,) = reader.execute("PRAGMA user_version").fetchone()
        if version > len(MIGRATIONS):
            self._run_from_memory(
                f"{self.path} was written by a newer roostd (format {version}) and is left as it "
                "is; upgrade roostd, or move the file away"
            )
        elif (verdict := reader.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        elif version < len(MIGRATIONS) and (error := self.write({})):
            self._run_from_memory(f"{error}, {RESTART}", copy=True)
        elif self._writer:  # The log now holds a copy of all that was migrated.
            with suppress(sqlite3.Error):
                self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def _refuse_damaged(self, error: Exception) -> None:
        cause = f"{self.path} cannot be read ({error}) and is left as it is"
        fix = "free some space" if "I/O" in str(error) else "move it away"
        self._run_from_memory(f"{cause}; {fix}, {RESTART}")

    def _run_from_memory(self, refusal: str | None, *, copy: bool = False) -> None:
        memory = sqlite3.connect(":memory:")
        if copy:
            self._reader.backup(memory)
        self._reader.close()
        self.refusal, self._reader, self._writer = refusal, memory, memory
        _migrate(memory)

    def _connect(self, mode: str) -> sqlite3.Connection:
        return sqlite3.connect(f"{self.path.as_uri()}?mode={mode}", uri=True)

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            os.close(state_files.open_private(self.path))
        if not self.path.stat().st_mode & 0o200:
            raise OSError("it is read-only")
        database = sqlite3.connect(self.path, timeout=0)
        try:
            database.execute("PRAGMA journal_mode=WAL")
            # A commit then never waits for the disk, and still survives a crash of the daemon.
            database.execute("PRAGMA synchronous=NORMAL")
            database.execute("PRAGMA wal_autocheckpoint=0")
            database.execute(f"PRAGMA journal_size_limit={RESTING_LOG_BYTES}")
            _migrate(database)
        except DAMAGE:
            database.close()
            raise
        self._reader.close()
        self._reader = self._writer = database
        return database


def _write(database: sqlite3.Connection, changes: Mapping[tuple[str, str], object | None]) -> None:
    kept, deleted, deleted_replies = [], [], []
    for (kind, key), record in changes.items():
        if record is not None:
            kept.append((kind, key, json.encode(record).decode()))
            if kind == "reply":
                reply_index.put(database, key, str(record))
        elif kind == "reply":
            deleted_replies.append((kind, key))
        else:
            deleted.append((kind, key))
    database.executemany(PUT, kept)
    if deleted:
        database.executemany(DELETE, deleted)
    # A turn's reply is deleted with it, whether or not it had one.
    if deleted_replies and database.executemany(DELETE, deleted_replies).rowcount:
        for _, key in deleted_replies:
            reply_index.put(database, key, None)


def text_in(database: sqlite3.Connection, kind: str, key: str) -> str | None:
    query = "SELECT value FROM records WHERE kind=? AND key=?"
    found = database.execute(query, (kind, key)).fetchone()
    return json.decode(found[0], type=str) if found else None


def _migrate(database: sqlite3.Connection) -> None:
    (version,) = database.execute("PRAGMA user_version").fetchone()
    for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
        with database:
            database.execute("BEGIN")
            step(database)
            database.execute(f"PRAGMA user_version={number}")
