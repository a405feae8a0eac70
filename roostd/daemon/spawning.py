"""Find the directory and the PATH for a command that is to be spawned."""

import functools
import os
import subprocess
from pathlib import Path

from roost_protocol import RoostError
from roostd.terminal import environment

GIT_SECONDS = 300
LOGIN_SECONDS = 10
PATH_MARK = "@roostd-path="


@functools.cache
def login_path() -> str:
    """A daemon that ssh started has a bare PATH, and agents are found by the user's rc files."""
    shell = environment.default_shell(os.environ)[0]
    fallback = f"{Path.home()}/.local/bin{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    try:
        shown = subprocess.run(
            [shell, "-l", "-i", "-c", f"printf {PATH_MARK}; printenv PATH"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=LOGIN_SECONDS,
            start_new_session=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return fallback
    _, marked, rest = os.fsdecode(shown).partition(PATH_MARK)
    return os.pathsep.join([rest.partition("\n")[0], fallback]) if marked else fallback


def worktree(repository: str, branch: str) -> str:
    """Reuse the branch's worktree, or add one beside the repository. None is ever removed."""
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
            return path
    path = f"{paths[0]}.worktrees/{branch}"
    known = _git(
        repository, "for-each-ref", f"refs/heads/{branch}", f"refs/remotes/*/{branch}"
    ).stdout
    added = _git(
        repository, "worktree", "add", *([path, branch] if known else ["-b", branch, path])
    )
    if added.returncode:
        cause = added.stderr.strip().rpartition("\n")[2]
        raise RoostError("failed", f"git cannot add {path}: {cause}")
    return path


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
