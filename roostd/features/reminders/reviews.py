"""Ask git and the user's command about a directory. Everything here blocks."""

import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from roostd.system.checkouts import checkout_of

SOURCE_SECONDS = 2
MAX_HISTORY_COMMITS = 5000
USUAL_TRUNKS = ("main", "master")


@dataclass(frozen=True)
class Checkout:
    directory: str
    worktree: str
    # The main checkout, even from a worktree.
    root: str
    branch: str
    head: str


def checkout_at(directory: str) -> Checkout | None:
    if not (found := checkout_of(directory)).root:
        return None
    is_usual = found.repository.endswith("/.git")
    root = os.path.dirname(found.repository) if is_usual else found.root
    head = git(directory, "rev-parse", "--verify", "--quiet", "HEAD")
    return Checkout(directory, found.root, root, git(directory, "branch", "--show-current"), head)


def git(directory: str, *arguments: str) -> str:
    return _output(["git", *arguments], directory) or ""


def own_commits(checkout: Checkout) -> list[str]:
    """A branch's commits since it left the trunk. The trunk and a detached HEAD own them all."""
    default = git(checkout.directory, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    trunks = (default.removeprefix("refs/remotes/origin/"),) if default else USUAL_TRUNKS
    is_side_branch = checkout.branch and checkout.branch not in trunks
    shared = [
        f"^refs/{place}/{trunk}"
        for trunk in (trunks if is_side_branch else ())
        for place in ("heads", "remotes/origin")
    ]
    limit = f"-{MAX_HISTORY_COMMITS}"
    return git(
        checkout.directory, "rev-list", "--ignore-missing", limit, "HEAD", *shared, "--"
    ).split()


def count_by_command(command: str, checkout: Checkout) -> int | None:
    said = _output(["/bin/sh", "-c", command], checkout.directory) or ""
    return int(said) if said.isascii() and said.isdecimal() and len(said) < 10 else None


def _output(argv: list[str], directory: str) -> str | None:
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        done = subprocess.run(
            argv,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=SOURCE_SECONDS,
        )
        return None if done.returncode else os.fsdecode(done.stdout).strip()
    return None
