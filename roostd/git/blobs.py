"""Store the files that a survey found changed."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio

from roost_protocol import RoostError
from roost_protocol.text import one_line
from roostd.git import objects, survey
from roostd.git.objects import LINK, SUBMODULE, Entry
from roostd.git.repository import stamp
from roostd.git.run import MAX_CAUSE_CHARS, git
from roostd.git.survey import ABSENT, Change, Rules

MIB = 1024 * 1024
MAX_FILE_BYTES = 8 * MIB
MAX_SNAPSHOT_BYTES = 128 * MIB
MAX_FAILED_FILES = 20


class Stored(NamedTuple):
    # None for a file that is gone.
    entry: Entry | None
    # Why the entry only stands in for the file.
    left_out: str = ""


class Blobs:
    def __init__(
        self, root: str, store: Path, rules: Rules, facts: Mapping[str, os.stat_result | None]
    ) -> None:
        self._root, self._store, self._rules, self._facts = root, store, rules, facts
        self._stored: dict[str, Stored] = {}
        self._modes: dict[str, str] = {}
        self._with_crlf: list[str] = []

    async def store(self, changes: Mapping[str, Change]) -> dict[str, Stored]:
        root, rules = self._root, self._rules
        unstaged = [path for path, it in changes.items() if not it.is_as_staged]
        filters = await survey.filters_of(root, unstaged, rules)
        # Without its filter, git finds a change in any file that is as new as the index.
        stamps = await survey.staged_stamps(root, [p for p in filters if changes[p].staged], rules)
        for path, change in changes.items():
            facts = self._facts[path]
            is_untouched = facts and stamps.get(path) == (facts.st_mtime_ns, facts.st_size)
            if change.is_as_staged or is_untouched:
                self._stored[path] = Stored(change.staged)
            elif change.mode == SUBMODULE:
                ran = await git(os.path.join(root, path), "rev-parse", "HEAD", check=False)
                self._stored[path] = Stored(
                    change.staged if ran.status else Entry(SUBMODULE, ran.line)
                )
        files = await trio.to_thread.run_sync(self._sift, changes, filters)
        verbatim = await survey.keeping_crlf(root, self._with_crlf, rules)
        await self._hash([path for path in files if path not in verbatim])
        await self._hash(sorted(verbatim), "--no-filters")
        return self._stored

    def _sift(self, changes: Mapping[str, Change], filters: Mapping[str, str]) -> list[str]:
        """Deal with all but the ordinary files, and return those."""
        files, total = [], 0
        for path in changes.keys() - self._stored.keys():
            change, facts, whole = changes[path], self._facts[path], os.path.join(self._root, path)
            is_link = facts and stat.S_ISLNK(facts.st_mode)
            if change.mode == ABSENT or not facts or not (is_link or stat.S_ISREG(facts.st_mode)):
                self._stored[path] = Stored(None)
                continue
            runs = self._rules.trusts_modes and facts.st_mode & stat.S_IXUSR
            self._modes[path] = LINK if is_link else change.mode or ("100755" if runs else "100644")
            if is_link:
                with suppress(OSError):
                    self._put(path, os.fsencode(os.readlink(whole)))
            elif path in filters:
                self._stand_in(path, f"git stores it through the filter {filters[path]}")
            elif facts.st_size > MAX_FILE_BYTES:
                self._stand_in(path, f"it is over {MAX_FILE_BYTES // MIB} MiB")
            elif not os.access(whole, os.R_OK):
                self._stand_in(path, "it cannot be read")
            elif (total := total + facts.st_size) > MAX_SNAPSHOT_BYTES:
                problem = (
                    f"the changed files in {self._root} are over {MAX_SNAPSHOT_BYTES // MIB} MiB"
                )
                raise RoostError("failed", f"{problem}: commit some, or add them to .gitignore")
            else:
                files.append(path)
                if change.staged and _has_crlf(whole):
                    self._with_crlf.append(path)
        return files

    async def _hash(self, paths: list[str], *options: str) -> None:
        # With no alternates, since git would set the time of an object that it found there.
        env = self._rules.env | {
            "GIT_OBJECT_DIRECTORY": str(self._store),
            "GIT_INDEX_FILE": str(self._store / "index"),
        }
        failures = 0
        while paths:
            asked = os.fsencode("".join(f"{objects.quoted(path)}\n" for path in paths))
            command = ("hash-object", "-w", "--stdin-paths", *options)
            ran = await git(self._root, *command, check=False, env=env, stdin=asked)
            names = ran.line.split()
            for path, name in zip(paths, names, strict=False):
                self._stored[path] = Stored(Entry(self._modes[path], name))
            if paths := paths[len(names) :]:  # It stops at a file that has gone meanwhile.
                cause = f"git: {one_line(ran.complaint, MAX_CAUSE_CHARS)}"
                if (failures := failures + 1) > MAX_FAILED_FILES:
                    raise RoostError("failed", cause)
                await trio.to_thread.run_sync(self._give_up, paths.pop(0), cause)

    def _give_up(self, path: str, cause: str) -> None:
        if os.path.lexists(os.path.join(self._root, path)):
            self._stand_in(path, cause)
        else:
            self._stored[path] = Stored(None)

    def _stand_in(self, path: str, why: str) -> None:
        """A few bytes that change when the file does. The NUL makes them binary to git."""
        self._put(path, os.fsencode(f"\0{path} {stamp(self._facts[path])[1:3]}"), why)

    def _put(self, path: str, body: bytes, left_out: str = "") -> None:
        name = objects.put(self._store, self._rules.algorithm, "blob", body)
        self._stored[path] = Stored(Entry(self._modes[path], name), left_out)


def _has_crlf(path: str) -> bool:
    # It may have become a FIFO since it was looked at.
    with suppress(OSError), open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return b"\r\n" in (file.read(MAX_FILE_BYTES) or b"")
    return False
