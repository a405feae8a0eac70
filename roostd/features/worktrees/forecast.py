"""Which worktrees would conflict, with each other or with their bases, counting unsaved work.

Each checkout becomes a commit among our own objects, and `git merge-tree` merges those. Two are
tried only if their own changes share a path, and no pair of commits is tried twice.
"""

from collections.abc import Collection, Mapping
from itertools import combinations
from pathlib import PurePosixPath
from typing import NamedTuple, TypeVar

import trio

from roost_protocol import RoostError
from roostd.features.worktrees import trees
from roostd.features.worktrees.merging import was_squashed
from roostd.features.worktrees.trees import Repository, Tree, shown
from roostd.git.repository import HEADS, REMOTES, base_of, commit_of, place_of, short_name
from roostd.git.run import git
from roostd.git.snapshots import private_objects, snapshot

K = TypeVar("K")
V = TypeVar("V")

MAX_WORKTREES = 40
MAX_REMEMBERED_WORKS = 200
MAX_REMEMBERED_PAIRS = 4096


class Work(NamedTuple):
    """One checkout as it was, while its HEAD and the repository's branches were as in `stamp`."""

    stamp: int
    # Its snapshot, and where it parted from its base.
    span: tuple[str, str]
    commit: str
    base: str
    base_commit: str
    # What it has changed since its base, and the folders above those.
    paths: frozenset[str]
    folders: frozenset[str]

    def meets(self, other: "Work") -> bool:
        return bool(self.paths & (other.paths | other.folders) or self.folders & other.paths)


class Outlook(NamedTuple):
    # By the worktree's path.
    conflicts: dict[str, list[str]]
    warnings: list[str]


class Forecast:
    def __init__(self) -> None:
        self._works: dict[str, Work] = {}
        self._clashes: dict[frozenset[str], bool] = {}
        self._one_at_a_time = trio.Lock()

    async def of(self, repository: Repository, changed: Collection[str]) -> Outlook:
        """Only the worktrees at `changed` are read again, unless a branch has moved."""
        found, warnings = {tree.path: set[str]() for tree in repository.trees}, []
        present = [it for it in repository.trees if it.head and it.exists]
        if len(present) > MAX_WORKTREES:
            warnings.append(f"conflicts are forecast for only the first {MAX_WORKTREES} worktrees")
        if any(not it.is_main for it in present):
            async with self._one_at_a_time:
                env, some = await private_objects(repository.place), present[:MAX_WORKTREES]
                works = await self._read(repository, env, some, changed, warnings)
                await self._compare(repository, env, works, found, warnings)
        conflicts = {path: sorted(names) for path, names in found.items()}
        return Outlook(conflicts, list(dict.fromkeys(warnings)))

    async def _read(
        self,
        repository: Repository,
        env: Mapping[str, str],
        some: list[Tree],
        changed: Collection[str],
        warnings: list[str],
    ) -> dict[Tree, Work]:
        refs, works = (await git(repository.place.root, "for-each-ref", HEADS, REMOTES)).out, {}
        swept = await self._swept(repository.place.root, env, some)

        async def read(tree: Tree) -> None:
            stamp, work = hash((tree, refs)), self._works.pop(tree.path, None)
            if work and (work.commit in swept or work.stamp != stamp):
                work = None
            if not work or tree.path in changed:
                work = await _work_in(tree, stamp, work)
            works[tree] = _keep(self._works, tree.path, work, MAX_REMEMBERED_WORKS)

        failures = await trees.for_each(some, read)
        warnings += [f"no forecast for {tree.name}: {why}" for tree, why in failures.items()]
        return {tree: works[tree] for tree in some if tree in works}

    async def _swept(self, root: str, env: Mapping[str, str], some: list[Tree]) -> set[str]:
        """The remembered commits that have since been cleared out of our object directory."""
        asked = "".join(f"{work.commit}\n" for it in some if (work := self._works.get(it.path)))
        ran = await git(root, "cat-file", "--batch-check", env=env, stdin=asked.encode())
        return {it.split()[0] for it in ran.line.split("\n") if it.endswith(" missing")}

    async def _compare(
        self,
        repository: Repository,
        env: Mapping[str, str],
        works: Mapping[Tree, Work],
        found: dict[str, set[str]],
        warnings: list[str],
    ) -> None:
        async def clash(ours: str, theirs: str) -> bool:
            if (pair := frozenset((ours, theirs))) in self._clashes:
                return self._clashes[pair]
            try:
                trial = await trees.try_merge(repository.place.root, ours, theirs, env)
            except RoostError as error:
                warnings.append(f"the forecast is incomplete: {error.message}")
                for tree in works:  # Their objects may have been cleared away.
                    self._works.pop(tree.path, None)
                return False
            return _keep(self._clashes, pair, not trial.is_clean, MAX_REMEMBERED_PAIRS)

        for tree, work in works.items():
            if work.paths and work.base_commit and await clash(work.base_commit, work.commit):
                found[tree.path].add(work.base)
        for (one, ours), (other, theirs) in combinations(works.items(), 2):
            if ours.meets(theirs) and await clash(ours.commit, theirs.commit):
                found[one.path].add(other.name)
                found[other.path].add(one.name)


async def _work_in(tree: Tree, stamp: int, last: Work | None) -> Work:
    root = tree.path
    if not (place := await place_of(root)):
        raise RoostError("failed", f"git cannot read {shown(root)}")
    taken, (_, since, base) = await snapshot(place), await base_of(place)
    span, name = (taken.tree, since), shown(short_name(base))
    tip = await commit_of(root, base) if base else ""
    if last and (last.span, last.base, last.base_commit) == (span, name, tip):
        return last
    if base and await was_squashed(root, tree.branch, tree.head, base):
        since = tree.head
    paths = frozenset(await trees.paths_between(root, since, taken.tree, env=taken.env))
    folders = frozenset(str(it) for path in paths for it in PurePosixPath(path).parents)
    commit = await trees.commit_aside(root, taken.tree, tree.head, taken.env)
    return Work(stamp, span, commit, name, tip, paths, folders)


def _keep(cache: dict[K, V], key: K, value: V, limit: int) -> V:
    cache[key] = value
    if len(cache) > limit:
        del cache[next(iter(cache))]
    return value
