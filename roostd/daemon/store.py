"""state.db: JSON records by kind and key, in SQLite.

A file that is damaged, or that a newer version wrote, is never written to. The daemon then runs
from memory and says so.
"""

import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec import DecodeError, json

from roostd.system import state_files

Records = dict[str, dict[str, Any]]

# Step N takes `user_version` from N to N + 1.
MIGRATIONS: list[str] = [
    "CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key))",
]


class Unusable(Exception):
    pass


class Store:
    def __init__(self, path: Path, decoders: Mapping[str, Callable[[str], Any]]) -> None:
        self.path = path
        self.records: Records = {kind: {} for kind in decoders}
        # Why the file has been set aside for this whole run.
        self.refusal: str | None = None
        self._database: sqlite3.Connection | None = None
        try:
            if path.exists() and path.stat().st_size:
                self._read(decoders)
        except (sqlite3.Error, DecodeError, OSError) as error:
            self.records = {kind: {} for kind in decoders}
            self.refusal = (
                f"{path} cannot be read ({error}) and is left as it is; move it away, then run "
                "`roostctl session restart`"
            )
        except Unusable as error:
            self.refusal = str(error)

    def write(self, changes: Mapping[tuple[str, str], object | None]) -> str | None:
        """Save all the changes or none, and return what went wrong."""
        if self.refusal:
            return self.refusal
        try:
            database = self._database or self._open()
            with database:
                for (kind, key), record in changes.items():
                    if record is None:
                        database.execute("DELETE FROM records WHERE kind=? AND key=?", (kind, key))
                    else:
                        database.execute(
                            "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (kind, key) "
                            "DO UPDATE SET value=excluded.value",
                            (kind, key, json.encode(record).decode()),
                        )
        except (sqlite3.Error, OSError, Unusable) as error:
            return f"cannot save to {self.path} ({error}); free some space or fix its permissions"
        return None

    def checkpoint(self) -> None:
        """Fold the log into the file. This waits for the disk, so it belongs in a thread."""
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=rw", uri=True)) as database:
            database.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _read(self, decoders: Mapping[str, Callable[[str], Any]]) -> None:
        with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > len(MIGRATIONS):
                raise Unusable(
                    f"{self.path} was written by a newer roostd (format {version}) and is left as "
                    "it is; upgrade roostd, or move the file away"
                )
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            if version:
                for kind, key, value in database.execute("SELECT * FROM records ORDER BY rowid"):
                    if kind in decoders:
                        self.records[kind][key] = decoders[kind](value)

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            os.close(state_files.open_private(self.path))
        if not self.path.stat().st_mode & 0o200:
            raise Unusable("it is read-only")
        database = sqlite3.connect(self.path, timeout=0)
        try:
            database.execute("PRAGMA journal_mode=WAL")
            # A commit then never waits for the disk, and still survives a crash of the daemon.
            database.execute("PRAGMA synchronous=NORMAL")
            database.execute("PRAGMA wal_autocheckpoint=0")
            database.execute("PRAGMA journal_size_limit=4194304")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            for number, step in enumerate(MIGRATIONS[version:], start=version + 1):
                database.executescript(f"BEGIN; {step}; PRAGMA user_version={number}; COMMIT")
        except sqlite3.Error:
            database.close()
            raise
        self._database = database
        return database
