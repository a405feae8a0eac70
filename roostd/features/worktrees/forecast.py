"""Which worktrees would conflict, with each other or with their bases, counting unsaved work.

Each checkout's snapshot becomes a commit among our own objects, and `git merge-tree` merges those.
Two are tried only if their own changes share a path, and no pair is tried twice.
"""

import time
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import trio

from roost_protocol import RoostError
from roostd.features.worktrees import trees
from roostd.features.worktrees.merging import was_squashed
from roostd.features.worktrees.trees import Repository, Tree
from roostd.git.bases import Bases
from roostd.git.names import shown
from roostd.git.recent import Recent
from roostd.git.repository import short_name
from roostd.git.run import git
from roostd.git.snapshots import commit_aside, private_objects, snapshot
from roostd.git.trees import folders_above

MAX_WORKTREES = 40
MAX_REMEMBERED_WORKS = 200
MAX_REMEMBERED_PAIRS = 4096


class Side(NamedTuple):
    """Of a trial merge: a commit, and the snapshot of the unsaved work on it, if any."""

    commit: str
    tree: str = ""


class Reach(NamedTuple):
    # The files that have changed, and the folders that are gone: git takes those as renamed.
    paths: frozenset[str]
    # All that are above those.
    folders: frozenset[str]

    def meets(self, other: "Reach") -> bool:
        return not (
            self.paths.isdisjoint(other.paths)
            and self.paths.isdisjoint(other.folders)
            and self.folders.isdisjoint(other.paths)
        )


class Work(NamedTuple):
    side: Side
    # The commit that its changes are measured from.
    start: str
    reach: Reach


class Outlook(NamedTuple):
    # By the worktree's path.
    conflicts: dict[str, list[str]]
    warnings: list[str]


class Forecast:
    def __init__(self) -> None:
        self._works = Recent[str, Work](MAX_REMEMBERED_WORKS)
        self._clashes = Recent[frozenset[Side], bool](MAX_REMEMBERED_PAIRS)
        # For each repository, a hash of where its branches are, and when they were first so.
        self._moves = Recent[str, tuple[int, float]](MAX_REMEMBERED_WORKS)
        self._one_at_a_time = trio.Lock()

    async def of(self, repository: Repository, bases: Bases, since: Mapping[str, float]) -> Outlook:
        """`since` says by path how new a snapshot must be. Others last until a branch moves."""
        found, warnings = {tree.path: set[str]() for tree in repository.trees}, []
        present = [it for it in repository.trees if it.head and it.exists]
        if len(present) > MAX_WORKTREES:
            warnings.append(f"conflicts are forecast for only the first {MAX_WORKTREES} worktrees")
        if any(not it.is_main for it in present):
            async with self._one_at_a_time:
                moved_at = self._moved_at(repository, bases)
                some = {it: since.get(it.path, moved_at) for it in present[:MAX_WORKTREES]}
                works = await self._read(repository, bases, some, warnings)
                await self._compare(repository, bases, works, found, warnings)
        conflicts = {path: sorted(names) for path, names in found.items()}
        return Outlook(conflicts, list(dict.fromkeys(warnings)))

    def _moved_at(self, repository: Repository, bases: Bases) -> float:
        key, now = repository.place.common_dir, hash((*repository.trees, *bases.refs.items()))
        then, at = self._moves.get(key, (None, 0))
        return self._moves.keep(key, (now, at if then == now else time.monotonic()))[1]

    async def _read(
        self, repository: Repository, bases: Bases, some: Mapping[Tree, float], warnings: list[str]
    ) -> dict[Tree, Work]:
        works = {}

        async def read(tree: Tree) -> None:
            work = await _work_in(repository, bases, tree, some[tree], self._works.get(tree.path))
            works[tree] = self._works.keep(tree.path, work)

        failures = await trees.for_each(list(some), read)
        warnings += [f"no forecast for {tree.name}: {why}" for tree, why in failures.items()]
        return {tree: works[tree] for tree in some if tree in works}

    async def _compare(
        self,
        repository: Repository,
        bases: Bases,
        works: Mapping[Tree, Work],
        found: dict[str, set[str]],
        warnings: list[str],
    ) -> None:
        async def clash(*sides: Side) -> bool:
            if (verdict := self._clashes.get(pair := frozenset(sides))) is None:
                try:
                    verdict = not await _merge_cleanly(repository, *sides)
                except RoostError as error:
                    warnings.append(f"the forecast is incomplete: {error.message}")
                    return False
            return self._clashes.keep(pair, verdict)

        for tree, work in works.items():
            tip = bases.tip_of(base := bases.of(tree.branch))
            has_moved_on = tip not in ("", work.start)
            if work.reach.paths and has_moved_on and await clash(Side(tip), work.side):
                found[tree.path].add(shown(short_name(base)))
        for (one, ours), (other, theirs) in combinations(works.items(), 2):
            if ours.reach.meets(theirs.reach) and await clash(ours.side, theirs.side):
                found[one.path].add(other.name)
                found[other.path].add(one.name)


async def _work_in(
    repository: Repository, bases: Bases, tree: Tree, since: float, last: Work | None
) -> Work:
    taken = await snapshot(tree.path, since)
    if taken.survey.head != tree.head:
        taken = await snapshot(tree.path)
    if not (head := taken.survey.head):
        raise RoostError("failed", "it has no commit yet")
    side = Side(head, taken.tree)
    if await was_squashed(repository, tree.branch, head, bases.of(tree.branch)):
        start = head
    else:
        start = (await bases.parting(tree.branch, head)).commit
    if last and (last.side, last.start) == (side, start):
        return last
    asked = ("diff-tree", "-r", "-t", "-z", "--name-status", "--no-renames", start, taken.tree)
    fields = (await git(tree.path, *asked, "--", env=taken.env)).fields
    changes = list(zip(fields[::2], fields[1::2], strict=True))
    folders = frozenset(folders_above(path for _, path in changes))
    paths = frozenset(path for letter, path in changes if letter == "D" or path not in folders)
    return Work(side, start, Reach(paths, folders))


async def _merge_cleanly(repository: Repository, *sides: Side) -> bool:
    place, config = repository.place, repository.config
    ours, theirs = [
        await commit_aside(place, config, it.tree, it.commit) if it.tree else it.commit
        for it in sides
    ]
    trial = await trees.try_merge(place.root, ours, theirs, private_objects(place, config))
    return trial.is_clean
