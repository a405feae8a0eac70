"""A checkout as it is now, as a git tree, with nothing written under its `.git`.

`git status` says what differs from HEAD. Those files, and the folders above them, go into an object
directory of our own. There is no index of ours to keep in step with the user's, or to write out:
the cost beyond `git status` follows the size of the change, not that of the repository.

A caller says how new a snapshot must be. So the end of a turn, the size in a list and the forecast
of conflicts all use the same one.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import trio

from roost_protocol import RoostError
from roostd.git import objects, trees
from roostd.git.blobs import Blobs, Stored
from roostd.git.recent import Recent
from roostd.git.repository import Config, Place, stamp
from roostd.git.survey import MAX_REMEMBERED_CHECKOUTS, Change, Survey, rules_of, survey

MAX_REMEMBERED_STATES = 4
# A file that is newer could change again and keep its time.
SETTLED_SECONDS = 2
# The kernel dates files by a clock that lags by up to a tick or two.
FILE_CLOCK_LAG_SECONDS = 0.02
# A new object may belong to a snapshot, or a trial merge, that is still in use.
IN_USE_SECONDS = 60


class Snapshot(NamedTuple):
    survey: Survey
    tree: str
    # Under these variables git can read the tree, and writes only to our object directory.
    env: dict[str, str]
    # The files that it has only a stand-in for, and why.
    left_out: dict[str, str]
    # The files that are not as they are on disk, because of `as_of`.
    wound_back: set[str]


class _State(NamedTuple):
    seen_by: float
    tree: str
    files: dict[str, Stored]


@dataclass(frozen=True)
class _Last:
    """A checkout's last snapshot, which spares the next one most of its work."""

    store: Path
    survey: Survey
    tree: str = ""
    folders: dict[str, trees.Listing] = field(default_factory=dict)
    files: dict[str, Stored] = field(default_factory=dict)
    settled: dict[str, tuple[Change, tuple[int, ...]]] = field(default_factory=dict)
    # Oldest first, and ending in this one. Another snapshot may overtake one that looks back.
    states: tuple[_State, ...] = ()


_last = Recent[str, _Last](MAX_REMEMBERED_CHECKOUTS)
_locks = WeakValueDictionary[Path, trio.Lock]()


def private_objects(place: Place, config: Config, *, merge_drivers: bool = False) -> dict[str, str]:
    """One directory for all of a repository's worktrees, so that their trees can be merged."""
    return objects_env(place.common_dir) | rules_of(config, merge_drivers=merge_drivers).env


def objects_env(common_dir: str) -> dict[str, str]:
    store = objects.store_of(common_dir)
    with _storing():
        objects.make(store)
    return {
        "GIT_OBJECT_DIRECTORY": str(store),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects.quoted(os.path.join(common_dir, "objects")),
        "GIT_INDEX_FILE": str(store / "index"),
    }


async def snapshot(root: str, since: float | None = None, as_of: float | None = None) -> Snapshot:
    """Untracked files too. It was begun after `since`, on the monotonic clock, or else after now.

    A file written after `as_of`, on the wall clock, is taken as it was last seen before.
    """
    found = await survey(root, time.monotonic() if since is None else since)
    root, store = found.place.root, objects.store_of(found.place.common_dir)
    async with _locks.setdefault(store, trio.Lock()):
        if not store.is_dir():
            _forget_last(store)
        env = objects_env(found.place.common_dir) | found.rules.env
        with _storing():
            last = _last.keep(root, await _take(store, found, _last.get(root)))
            tree, files = last.tree, last.files
            if as_of is not None:
                earlier = next((it.files for it in last.states[::-1] if it.seen_by <= as_of), {})
                if files or earlier:
                    files = await trio.to_thread.run_sync(_wind_back, root, files, earlier, as_of)
            if files != last.files:
                tree, _ = await _build(last, files)
    left_out = {path: it.left_out for path, it in files.items() if it.left_out}
    wound_back = {path for path, _ in files.items() ^ last.files.items()}
    return Snapshot(found, tree, env, left_out, wound_back)


async def commit_aside(place: Place, config: Config, tree: str, parent: str) -> str:
    """A commit among our own objects. The same tree and parent always give the same one."""
    who, store = "roostd <roostd@localhost> 0 +0000", objects.store_of(place.common_dir)
    body = f"tree {tree}\nparent {parent}\nauthor {who}\ncommitter {who}\n\nUnsaved work\n".encode()
    with _storing():
        objects.make(store)
        return await trio.to_thread.run_sync(objects.put, store, config.algorithm, "commit", body)


async def sweep(kept: Callable[[Path], Iterable[str]], *, at_once: bool = False) -> int:
    """Remove all but the trees `kept` in each store, and return the bytes that are left."""
    left = 0
    for store in list(objects.stores().glob("*")):
        async with _locks.setdefault(store, trio.Lock()):
            if at_once:
                _forget_last(store)
            ours = {root: it for root, it in _last.items() if it.store == store}
            _last.update({root: replace(it, states=it.states[-1:]) for root, it in ours.items()})
            needed = [*kept(store), *(it.tree for it in ours.values())]
            spare = 0 if at_once else IN_USE_SECONDS
            left += await trio.to_thread.run_sync(objects.sweep, store, needed, spare)
    return left


async def _take(store: Path, found: Survey, last: _Last | None) -> _Last:
    if not last or last.store != store:
        last = _Last(store, found)
    elif last.survey is found:
        return last
    elif last.survey.head != found.head:
        last = _Last(store, found, states=last.states)
    root, states, settled_by = found.place.root, last.states, time.time() - SETTLED_SECONDS
    facts = await trio.to_thread.run_sync(_look, root, found.changes) if found.changes else {}
    now = {path: (change, stamp(facts[path])) for path, change in found.changes.items()}
    files = {
        path: last.files[path]
        for path, it in now.items()
        if last.settled.get(path) == it and found.changes[path].mode != objects.SUBMODULE
    }
    if fresh := {path: it for path, it in found.changes.items() if path not in files}:
        files |= await Blobs(root, store, found.rules, facts).store(fresh)
    tree, folders = last.tree, last.folders
    if not tree or files != last.files:
        tree, folders = await _build(replace(last, survey=found), files)
    settled = {p: now[p] for p in files if (it := facts[p]) and it.st_ctime < settled_by}
    if not states or (states[-1].tree, states[-1].files) != (tree, files):
        states = (*states, _State(time.time(), tree, files))[-MAX_REMEMBERED_STATES:]
    return _Last(store, found, tree, folders, files, settled, states)


async def _build(last: _Last, files: dict[str, Stored]) -> tuple[str, dict[str, trees.Listing]]:
    root, rules, head = last.survey.place.root, last.survey.rules, last.survey.head
    wanted = trees.folders_above(files)
    folders = await trees.read_folders(root, rules.env, head, wanted, last.folders)
    entries = {path: it.entry for path, it in files.items()}
    put = partial(objects.put, last.store, rules.algorithm, "tree")
    return await trio.to_thread.run_sync(trees.overlay, folders, entries, put), folders


def _look(root: str, paths: Iterable[str]) -> dict[str, os.stat_result | None]:
    facts: dict[str, os.stat_result | None] = dict.fromkeys(paths)
    for path in facts:
        with suppress(OSError):
            facts[path] = os.lstat(os.path.join(root, path))
    return facts


def _wind_back(
    root: str, files: dict[str, Stored], earlier: dict[str, Stored], moment: float
) -> dict[str, Stored]:
    def is_later(path: str) -> bool:
        while True:  # A file that is gone is dated by its folder.
            with suppress(OSError):
                return os.lstat(os.path.join(root, path)).st_ctime > moment - FILE_CLOCK_LAG_SECONDS
            if not path:
                return False
            path = path.rpartition("/")[0]

    later = set(filter(is_later, files.keys() | earlier.keys()))
    then = {path: it for path, it in earlier.items() if path in later}
    return {path: it for path, it in files.items() if path not in later} | then


def _forget_last(store: Path) -> None:
    for root in [root for root, it in _last.items() if it.store == store]:
        del _last[root]


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot keep a snapshot in {objects.stores()} ({error.strerror})"
        raise RoostError("failed", f"{problem}; free some space or fix its permissions") from None
