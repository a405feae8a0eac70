"""What git says of a directory: its checkout, its repository and its branch's base."""

import os
import re
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from roostd.git.run import git

# In a branch's section of the repository's config, so that git renames and deletes it too.
BASE_KEY = "roostBase"
# With --separate-git-dir, git itself cannot get from a linked worktree to the main one.
MAIN_KEY = "roost.mainCheckout"
DEFAULT_BRANCH_KEY = "init.defaultBranch"
HEADS, REMOTES = "refs/heads/", "refs/remotes/"
USUAL_TRUNKS = ("main", "master", "trunk")
_WHEREABOUTS = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix")
# No answer before the first commit. One cannot pass for a path, which begins with a slash.
_HEAD_NAME = ("--revs-only", "--symbolic-full-name", "HEAD")


class Place(NamedTuple):
    root: str
    # The git directory of this checkout, and the one that all of its worktrees share.
    git_dir: str
    common_dir: str
    # From the root to the directory that was asked about.
    prefix: str
    # "" on a detached HEAD.
    branch: str


class Base(NamedTuple):
    # Such as "main" or "origin/main". "HEAD" if there is nothing else to compare with.
    name: str
    # Where the two parted. Before the first commit, the empty tree.
    commit: str
    # What `base_ref` said on the way.
    ref: str = ""


async def place_of(directory: str) -> Place | None:
    """None outside a checkout."""
    ask = partial(git, directory, "rev-parse", "--path-format=absolute", check=False)
    if (ran := await ask(*_HEAD_NAME, *_WHEREABOUTS)).status:
        return None
    answers = ran.line.split("\n")
    head = "" if answers[0].startswith("/") else answers.pop(0)
    if len(answers) != len(_WHEREABOUTS):  # A path holds a line feed.
        answers = [(await ask(question)).line for question in _WHEREABOUTS]
    root, git_dir, common_dir, prefix = answers
    if head.startswith(HEADS):
        branch = head.removeprefix(HEADS)
    else:
        branch = (await git(root, "branch", "--show-current")).line
    return Place(root, git_dir, common_dir, os.path.normpath(prefix), branch)


async def main_checkout(place: Place) -> str:
    """The folder that stands for the repository: of a bare one, the repository itself."""
    if place.git_dir == place.common_dir:
        return place.root
    shared = ("--file", os.path.join(place.common_dir, "config"))
    keys = ("core.worktree", MAIN_KEY)  # A submodule has the first.
    for named in await settings(place.root, keys, *shared):
        if named:
            path = os.path.realpath(os.path.join(place.common_dir, named))
            if os.path.isdir(path):
                return path
    return place.common_dir.removesuffix("/.git")


async def base_of(place: Place) -> Base:
    """What the checkout's changes are measured from. A trunk's are what it has not pushed."""
    trunk = await base_ref(place.root, place.branch)
    # A local base may lag behind its upstream, on which the branch may have been rebased.
    pushed = await upstream_of(place.root, trunk or HEADS + place.branch)
    if refs := [ref for ref in (trunk, pushed) if ref]:
        parted = await git(place.root, "merge-base", "HEAD", *refs, check=False)
        if not parted.status:
            return Base(short_name(refs[0]), parted.line, trunk)
    if head := await commit_of(place.root, "HEAD"):
        return Base("HEAD", head, trunk)
    empty = (await git(place.root, "hash-object", "-t", "tree", "--stdin")).line
    return Base("HEAD", empty, trunk)


async def base_ref(root: str, branch: str) -> str:
    """The full name of the recorded base, or if that is gone, of the trunk. "" for the trunk."""
    recorded, default = await settings(root, (f"branch.{branch}.{BASE_KEY}", DEFAULT_BRANCH_KEY))
    if recorded and (ref := await full_name(root, recorded)):
        return ref
    trunk = await _trunk_given(root, default)
    return "" if trunk == HEADS + branch else trunk


async def trunk_of(root: str) -> str:
    """The full name of the default branch, or "" if nothing says which that is."""
    return await _trunk_given(root, await setting(root, DEFAULT_BRANCH_KEY))


async def _trunk_given(root: str, configured: str) -> str:
    remote = (await git(root, "symbolic-ref", "-q", f"{REMOTES}origin/HEAD", check=False)).line
    wanted = [HEADS + remote.removeprefix(f"{REMOTES}origin/"), remote] if remote else []
    wanted += [HEADS + name for name in (configured, *USUAL_TRUNKS) if name]
    known = (await git(root, "for-each-ref", "--format=%(refname)", *wanted)).line.split("\n")
    return next((ref for ref in wanted if ref in known), "")


async def upstream_of(root: str, ref: str) -> str:
    if not ref.startswith(HEADS) or ref == HEADS:
        return ""
    return await full_name(root, ref.removeprefix(HEADS) + "@{upstream}")


async def full_name(root: str, revision: str) -> str:
    """A ref's full name, any other revision's commit, or "" if there is no such commit."""
    if revision.startswith(("-", "^")):
        return ""
    asked = ("--revs-only", revision + "^{commit}", "--symbolic-full-name", revision)
    ran = await git(root, "rev-parse", *asked, check=False)
    commit, _, name = ran.line.partition("\n")
    if ran.status or not re.fullmatch("[0-9a-f]+", commit) or "^" in name:  # A range has a ^.
        return ""
    return name if name.startswith("refs/") else commit


async def commit_of(root: str, revision: str) -> str:
    if revision.startswith(("-", "^")):
        return ""
    return (
        await git(root, "rev-parse", "-q", "--verify", revision + "^{commit}", check=False)
    ).line


def short_name(ref: str) -> str:
    return ref.split("/", 2)[-1] if ref.startswith("refs/") else ref[:12]


async def setting(root: str, key: str, *options: str) -> str:
    return (await git(root, "config", *options, "--get", key, check=False)).line


async def settings(root: str, keys: Sequence[str], *options: str) -> list[str]:
    """Several in one run, with "" for each that is not set."""
    ran = await git(root, "config", *options, "-z", "--list", check=False)
    found = dict(it.partition("\n")[::2] for it in ran.fields)
    # git lists a key's last part in lower case, but a branch's name as it is.
    parts = (key.rpartition(".") for key in keys)
    return [found.get(f"{section}.{name.lower()}", "") for section, _, name in parts]


async def recorded_base(root: str, branch: str) -> str:
    return await setting(root, f"branch.{branch}.{BASE_KEY}")


async def record_base(root: str, branch: str, base: str) -> None:
    await git(root, "config", f"branch.{branch}.{BASE_KEY}", base)
