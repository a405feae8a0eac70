"""Find or add a branch's worktree. Everything here blocks."""

import os
import subprocess
from contextlib import suppress
from typing import NamedTuple

from roost_protocol import RoostError

GIT_SECONDS = 300


class Worktree(NamedTuple):
    path: str
    is_new: bool = False
    new_branch: str = ""


def worktree_for(repository: str, branch: str) -> Worktree:
    """Reuse the branch's worktree, or add one beside the repository."""
    if (
        branch.startswith("-")
        or _git(repository, "check-ref-format", f"refs/heads/{branch}").returncode
    ):
        raise RoostError("invalid-param", f"{branch!r} is not a branch name")
    listing = _git(repository, "worktree", "list", "--porcelain")
    if listing.returncode:
        raise RoostError("invalid-param", f"{repository} is not in a git repository; give --cwd")
    entries = [entry.split("\n") for entry in listing.stdout.strip().split("\n\n")]
    paths = [entry[0].removeprefix("worktree ") for entry in entries]
    for path, entry in zip(paths, entries, strict=True):
        if f"branch refs/heads/{branch}" in entry:
            if not os.path.isdir(path):
                raise RoostError("failed", f"the worktree {path} is gone; run `git worktree prune`")
            return Worktree(path)
    path = f"{paths[0]}.worktrees/{branch}"
    is_local = not _git(repository, "show-ref", "--verify", f"refs/heads/{branch}").returncode
    known = is_local or _git(repository, "for-each-ref", f"refs/remotes/*/{branch}").stdout
    worktree = Worktree(path, not os.path.exists(path), "" if is_local else branch)
    added = _git(
        repository, "worktree", "add", *([path, branch] if known else ["-b", branch, path])
    )
    if added.returncode:
        undo(repository, worktree)  # A hook can fail after git has made both.
        cause = added.stderr.strip().rpartition("\n")[2]
        raise RoostError("failed", f"git cannot add {path}: {cause}")
    return worktree


def undo(repository: str, worktree: Worktree) -> None:
    """Remove only what `worktree_for` has just made, in which nothing has run."""
    if worktree.is_new:
        _git(repository, "worktree", "remove", "--force", worktree.path)
        with suppress(OSError):
            os.removedirs(os.path.dirname(worktree.path))  # It stops at one that is not empty.
    if worktree.new_branch:
        _git(repository, "branch", "-D", worktree.new_branch)


def _git(directory: str, *arguments: str) -> "subprocess.CompletedProcess[str]":
    try:
        return subprocess.run(
            ["git", "-C", directory, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=GIT_SECONDS,
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise RoostError("failed", f"--worktree needs git: {error}") from None
