"""Remove a worktree and its branch, and say first what that would lose."""

import filecmp
import os
from collections.abc import Iterator

import trio

from roost_protocol import RoostError
from roostd.features.worktrees import trees
from roostd.features.worktrees.furnishing import MAX_SUBMODULE_DEPTH
from roostd.features.worktrees.making import remove_empty_parents
from roostd.features.worktrees.merging import was_squashed
from roostd.features.worktrees.trees import MAX_NAMED, Repository, Tree, listed
from roostd.git.bases import BASE_KEY, Bases
from roostd.git.names import shown
from roostd.git.objects import SUBMODULE
from roostd.git.repository import HEADS, REMOTES, commit_of
from roostd.git.run import git
from roostd.git.snapshots import commit_aside, private_objects

# Ignored, and made again by a tool. If these counted, every removal would need --force.
CACHES = ("node_modules", "__pycache__", ".DS_Store")
CACHE_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")
MAX_INDEX_BYTES = 128 * 1024 * 1024


def refuse_fixed(repository: Repository, tree: Tree) -> None:
    """No force gets past these."""
    path = shown(tree.path)
    if tree.is_main:
        raise RoostError("invalid-param", f"{path} is the main checkout, which stays")
    if tree.lock is not None:
        why = f" ({shown(tree.lock)})" if tree.lock else ""
        raise RoostError("busy", f"{path} is locked{why}; run `git worktree unlock` on it first")
    others = (it.path for it in repository.trees if it != tree and it.exists)
    if inner := [it for it in others if trees.is_within(it, tree.path)]:
        raise RoostError("busy", f"{path} holds other worktrees; first remove {listed(inner)}")


async def keeps_branch(repository: Repository, tree: Tree) -> bool:
    """The trunk stays, and so does a branch with nothing that it could have been merged into."""
    bases = await repository.bases(tree.branch)
    return HEADS + tree.branch == bases.trunk or not _targets(bases, tree)


async def losses(repository: Repository, tree: Tree) -> list[str]:
    found = []
    if tree.exists:
        found += await _files_lost(tree.path, repository.main, "", MAX_SUBMODULE_DEPTH)
    if tree.head and not (tree.branch and await keeps_branch(repository, tree)):
        found += await _commits_lost(repository, tree)
    return found


async def remove(repository: Repository, tree: Tree) -> None:
    keeps = await keeps_branch(repository, tree)
    outside = repository.place.common_dir  # It may have been asked for from inside.
    if tree.branch and not keeps and tree.head != await commit_of(outside, HEADS + tree.branch):
        raise RoostError("busy", f"{tree.name} has just moved; try again")
    # Our checks are the stricter, and git would refuse any worktree that has a submodule.
    await git(outside, "worktree", "remove", "--force", tree.path)
    remove_empty_parents(tree.path)
    if tree.branch and tree.head and not keeps:
        await git(outside, "branch", "-D", "--", tree.branch)


async def remove_left_branch(repository: Repository, branch: str) -> bool:
    """A removal that was cut short leaves its branch. Only a merged one that we made goes."""
    root = repository.place.root
    head = await commit_of(root, HEADS + branch)
    tree = Tree("", head, branch, is_main=False, lock=None)
    is_ours = head and repository.config.get(BASE_KEY.format(branch))
    if not is_ours or await keeps_branch(repository, tree):
        return False
    if await _commits_lost(repository, tree):
        return False
    await git(root, "branch", "-D", "--", branch)
    return True


def _targets(bases: Bases, tree: Tree) -> list[str]:
    """A pull request is merged into the base's upstream, which may not have been pulled."""
    refs = [bases.of(tree.branch), bases.trunk]
    refs += [bases.upstream_of(it) for it in refs]
    others = (it for it in refs if it.startswith("refs/") and it != HEADS + tree.branch)
    return list(dict.fromkeys(others))


async def _commits_lost(repository: Repository, tree: Tree) -> list[str]:
    root = repository.place.root
    bases = _targets(await repository.bases(tree.branch), tree)
    kept = bases if tree.branch else [f"--glob={HEADS}*", f"--glob={REMOTES}*", "--tags"]
    own = (tree.head, "--not", *kept)
    if not (count := await trees.count_commits(root, *own)):
        return []
    for base in bases:
        if await _has_its_changes(repository, tree, base):
            return []
    options = ("--no-show-signature", f"--max-count={MAX_NAMED}", "--format=%h %<(60,trunc)%s")
    lines = (await git(root, "log", *options, *own, "--")).line.split("\n")
    named = ", ".join(shown(it.rstrip()) for it in lines) + ", …" * (count > MAX_NAMED)
    return [f"{count:,} unmerged commit{'s' * (count != 1)}: {named}"]


async def _has_its_changes(repository: Repository, tree: Tree, base: str) -> bool:
    """As after a squash or a rebase, here or on a forge."""
    root, env = repository.place.root, private_objects(repository.place, repository.config)
    if await was_squashed(repository, tree.branch, tree.head, base):
        return True
    parted = (await git(root, "merge-base", base, tree.head, check=False)).line
    ours = (await git(root, "rev-parse", f"{tree.head}^{{tree}}")).line
    if not parted:
        return False
    whole = await commit_aside(repository.place, repository.config, ours, parted)
    # The base as it is, or as it was at a commit that has the same patch. That alone is no proof,
    # since patches are compared without their white space.
    twins = ("rev-list", "--cherry-mark", "--left-only", f"{base}...{whole}", "--")
    marked = (await git(root, *twins, env=env)).line.split()
    for commit in [base, *(it[1:] for it in marked if it.startswith("="))]:
        theirs = (await git(root, "rev-parse", f"{commit}^{{tree}}")).line
        try:
            trial = await trees.try_merge(root, commit, tree.head, env)
        except RoostError:
            return False
        if trial.is_clean and trial.tree == theirs:
            return True
    return False


async def _files_lost(path: str, twin: str, prefix: str, depth: int) -> list[str]:
    """`twin` is the same folder in the main checkout."""
    unsaved = await trees.unsaved_in(path)
    ignoring = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = (await git(path, *ignoring)).fields
    index = [
        it.partition("\t")
        for it in (await git(path, "ls-files", "-zvs", limit=MAX_INDEX_BYTES)).fields
    ]
    # Those marked assume-unchanged or skip-worktree.
    hidden = [name for facts, _, name in index if facts[0] in "hsS"]
    # Not from .gitmodules, which lacks a repository that `git add` has swept up.
    nested = sorted({name for facts, _, name in index if facts[2:].startswith(SUBMODULE)})
    cloned = [it for it in nested if os.path.exists(os.path.join(path, it, ".git"))]
    hidden += [it for it in nested if it not in cloned]  # Git does not look in these folders.
    kinds = {
        "files that git was told not to watch": (
            await trio.to_thread.run_sync(_differing, path, twin, hidden)
        ),
        "uncommitted changes": [it for it, state in unsaved.items() if state != "??"],
        "untracked files": [it for it, state in unsaved.items() if state == "??"],
        "ignored files that the main checkout lacks or has otherwise": (
            await trio.to_thread.run_sync(_differing, path, twin, ignored)
        ),
    }
    found = [
        f"{kind}: {listed(prefix + it for it in names)}" for kind, names in kinds.items() if names
    ]
    for inner in cloned if depth else ():
        ours, theirs = os.path.join(path, inner), os.path.join(twin, inner)
        found += await _files_lost(ours, theirs, f"{prefix}{inner}/", depth - 1)
        if only_here := await _commits_only_in(ours, theirs):
            found.append(f"commits of the submodule {shown(prefix + inner)}: {listed(only_here)}")
    return found


async def _commits_only_in(submodule: str, twin: str) -> list[str]:
    """A worktree's submodule is a clone of its own, which goes with it."""
    asked = ("rev-list", "HEAD", "--branches", "--glob=refs/stas[h]", "--not", "--remotes", "--")
    commits = (await git(submodule, *asked)).line.split()
    if commits and os.path.exists(os.path.join(twin, ".git")):
        known = await git(twin, "cat-file", "--batch-check", stdin="\n".join(commits).encode())
        commits = [it.split()[0] for it in known.line.split("\n") if it.endswith(" missing")]
    return [it[:12] for it in commits]


def _differing(path: str, twin: str, names: list[str]) -> list[str]:
    def differs(name: str) -> bool:
        return not all(_is_same(f"{path}/{it}", f"{twin}/{it}") for it in _files(path, name))

    return [it for it in names if differs(it.rstrip("/"))]


def _files(root: str, name: str) -> Iterator[str]:
    """Links are not followed, and removing one loses nothing."""
    path = os.path.join(root, name)
    if os.path.islink(path) or os.path.basename(name) in CACHES:
        return
    if os.path.isfile(path):
        yield name
    elif os.path.isdir(path) and not any(os.path.exists(f"{path}/{it}") for it in CACHE_MARKERS):
        try:
            inside = os.listdir(path)
        except OSError:
            yield name
            return
        for it in inside:
            yield from _files(root, f"{name}/{it}")


def _is_same(ours: str, theirs: str) -> bool:
    try:
        # The main checkout may have only a link to ours.
        return os.path.realpath(theirs) != ours and filecmp.cmp(ours, theirs, shallow=False)
    except OSError:
        return False
