"""What git says of a directory: its checkout, its repository and its branch's base."""

import os
from typing import NamedTuple

from roostd.git.run import git

# In a branch's section of the repository's config, so that git renames and deletes it too.
BASE_KEY = "roostBase"


class Place(NamedTuple):
    root: str
    # The git directory of this checkout, and the one that all of its worktrees share.
    git_dir: str
    common_dir: str
    # From the root to the directory that was asked about.
    prefix: str
    # "" on a detached HEAD.
    branch: str


async def place_of(directory: str) -> Place | None:
    """None outside a checkout."""
    answers = []
    # One at a time, since a path may hold a line feed.
    for question in ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix"):
        ran = await git(directory, "rev-parse", "--path-format=absolute", question, check=False)
        if ran.status:
            return None
        answers.append(ran.line)
    root, git_dir, common_dir, prefix = answers
    branch = (await git(root, "branch", "--show-current")).line
    return Place(root, git_dir, common_dir, os.path.normpath(prefix), branch)


async def recorded_base(root: str, branch: str) -> str:
    return (await git(root, "config", "--get", f"branch.{branch}.{BASE_KEY}", check=False)).line


async def record_base(root: str, branch: str, base: str) -> None:
    await git(root, "config", f"branch.{branch}.{BASE_KEY}", base)
