"""A repository's worktrees, and what git says of each."""

import os
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import trio

from roost_protocol import RoostError
from roostd.git.bases import Bases, bases_of
from roostd.git.names import shown
from roostd.git.repository import (
    HEADS,
    Config,
    Place,
    checkout_at,
    config_of,
    main_checkout,
    place_of,
)
from roostd.git.run import git

MAX_NAMED = 20
MAX_SIDE_BY_SIDE = 4
USAGE_STATUS = 129
# What is in a checkout's git directory while one of these is unfinished.
UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class Tree(NamedTuple):
    path: str
    # "" before the first commit, and on a detached HEAD, in that order.
    head: str
    branch: str
    is_main: bool
    # The reason, which may be empty, if it is locked.
    lock: str | None

    @property
    def name(self) -> str:
        return shown(self.branch or os.path.basename(self.path))

    @property
    def exists(self) -> bool:
        return os.path.exists(os.path.join(self.path, ".git"))


class Repository(NamedTuple):
    # Where it was asked about.
    place: Place
    config: Config
    main: str
    trees: list[Tree]

    async def bases(self, *branches: str) -> Bases:
        """Of these, or else of every worktree's branch."""
        return await bases_of(
            self.place.root, self.config, branches or [it.branch for it in self.trees]
        )

    def on_branch(self, branch: str) -> Tree | None:
        return next((it for it in self.trees if branch and it.branch == branch), None)

    def named(self, name: str) -> Tree | None:
        """By its branch. One with none, as during a rebase, goes by its folder."""
        detached = [it for it in self.trees if not it.branch and f"/{it.path}".endswith(f"/{name}")]
        return self.on_branch(name) or (detached[0] if len(detached) == 1 else None)

    def holding(self, directory: str) -> Tree | None:
        """The innermost, since one may be kept inside another."""
        around = (it for it in self.trees if is_within(directory, it.path))
        return max(around, key=lambda it: len(it.path), default=None)


async def repository_at(directory: str) -> Repository | None:
    place = await place_in_repository(directory)
    return await repository_of(place) if place else None


async def place_in_repository(directory: str) -> Place | None:
    return await place_of(directory) or await _place_without_files(directory)


def has_linked_trees(place: Place) -> bool:
    """git removes this folder with the last of them."""
    return os.path.exists(os.path.join(place.common_dir, "worktrees"))


async def repository_of(place: Place) -> Repository:
    config = await config_of(place.root)
    main, trees = main_checkout(place, config), []
    ran = await git(place.root, "worktree", "list", "--porcelain", "-z", check=False)
    listing, end = os.fsdecode(ran.out), "\0"
    if ran.status:  # -z came with git 2.36.
        listing = os.fsdecode((await git(place.root, "worktree", "list", "--porcelain")).out)
        end = "\n"
    for at, entry in enumerate(filter(None, listing.split(end * 2))):
        facts = dict(line.partition(" ")[::2] for line in entry.split(end))
        if "bare" not in facts:
            # For a submodule, git lists its git directory in place of its checkout.
            path = os.path.realpath(facts["worktree"]) if at else main
            head = facts["HEAD"] if facts.get("HEAD", "").strip("0") else ""
            branch = facts.get("branch", "").removeprefix(HEADS)
            trees.append(Tree(path, head, branch, not at, facts.get("locked")))
    return Repository(place, config, main, trees)


async def for_each(some: Sequence[Tree], job: Callable[[Tree], Awaitable[None]]) -> dict[Tree, str]:
    """A few at a time. Returns why it failed for some, in their order."""
    waiting, failures = iter(some), {}

    async def work() -> None:
        for tree in waiting:
            try:
                await job(tree)
            except RoostError as error:
                failures[tree] = error.message

    async with trio.open_nursery() as nursery:
        for _ in range(MAX_SIDE_BY_SIDE):
            nursery.start_soon(work)
    return {tree: failures[tree] for tree in some if tree in failures}


async def _place_without_files(directory: str) -> Place | None:
    """In a bare repository, or inside `.git`."""
    question = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    if (ran := await git(directory, *question, check=False)).status:
        return None
    return Place(ran.line.removesuffix("/.git"), ran.line, ran.line, ".")


async def unsaved_in(path: str) -> dict[str, str]:
    """Each changed or untracked file, with its two letters from `git status`."""
    options = ("--untracked-files=all", "--ignore-submodules=none", "--no-renames")
    ran = await git(path, "status", "--porcelain", "-z", *options)
    return {entry[3:]: entry[:2] for entry in ran.fields}


async def unfinished_in(path: str) -> str:
    git_dir = (await checkout_at(path)).git_dir
    found = (what for name, what in UNFINISHED.items() if os.path.exists(f"{git_dir}/{name}"))
    return next(found, "")


async def submodules_of(path: str) -> dict[str, str]:
    """The name of each, by its path."""
    query = ("--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$")
    entries = (it.partition("\n") for it in (await git(path, "config", *query, check=False)).fields)
    return {
        inner: key.removeprefix("submodule.").removesuffix(".path")
        for key, _, inner in entries
        if is_within(os.path.dirname(os.path.realpath(os.path.join(path, inner))), path)
    }


async def paths_between(
    root: str, old: str, new: str, *options: str, env: Mapping[str, str] | None = None
) -> list[str]:
    asked = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", *options, old, new, "--")
    return (await git(root, *asked, env=env)).fields


async def is_ancestor(root: str, commit: str, of: str) -> bool:
    return not (await git(root, "merge-base", "--is-ancestor", commit, of, check=False)).status


async def count_commits(root: str, *revisions: str) -> int:
    return int((await git(root, "rev-list", "--count", *revisions, "--")).line)


class Trial(NamedTuple):
    tree: str
    is_clean: bool
    conflicted: list[str]


async def try_merge(root: str, ours: str, theirs: str, env: Mapping[str, str]) -> Trial:
    """`env` keeps what it writes out of the repository."""
    options = ("--write-tree", "-z", "--name-only", "--no-messages")
    ran = await git(root, "merge-tree", *options, ours, theirs, env=env, check=False)
    if ran.status == USAGE_STATUS or "--write-tree" in ran.complaint:
        raise RoostError("not-supported", "finding conflicts needs git 2.38 or later")
    if ran.status not in (0, 1) or not ran.fields:
        raise RoostError("failed", f"git cannot merge them: {shown(ran.complaint)}")
    return Trial(ran.fields[0], not ran.status, [it for it in ran.fields[1:] if it])


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def listed(names: Iterable[str]) -> str:
    every: Sequence[str] = sorted(names)
    more = f" and {len(every) - MAX_NAMED:,} more" if len(every) > MAX_NAMED else ""
    return ", ".join(map(shown, every[:MAX_NAMED])) + more
