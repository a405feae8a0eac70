"""What git says of a directory: its checkout, its repository and its settings."""

import os
import re
from functools import partial
from typing import NamedTuple

from roost_protocol import RoostError
from roostd.git.names import spelled
from roostd.git.recent import Recent
from roostd.git.run import git

# With --separate-git-dir, git itself cannot get from a linked worktree to the main one.
MAIN_KEY = "roost.mainCheckout"
HEADS, REMOTES = "refs/heads/", "refs/remotes/"
MAX_REMEMBERED_PLACES = 256
_WHEREABOUTS = ("--show-toplevel", "--git-dir", "--git-common-dir", "--show-prefix")


class Place(NamedTuple):
    root: str
    # The git directory of this checkout, and the one that all of its worktrees share.
    git_dir: str
    common_dir: str
    # From the root to the directory that was asked about.
    prefix: str


class Config(NamedTuple):
    # By key, as git lists them: the first and last parts in lower case, and a name between as is.
    listed: dict[str, str]

    def get(self, key: str) -> str:
        section, _, name = key.rpartition(".")
        return self.listed.get(f"{section}.{name.lower()}", "")

    def is_off(self, key: str) -> bool:
        return self.get(key).lower() in ("false", "no", "off", "0")

    @property
    def algorithm(self) -> str:
        return self.get("extensions.objectFormat") or "sha1"


_places = Recent[str, tuple[tuple[int, ...], Place]](MAX_REMEMBERED_PLACES)


def likely_root(directory: str) -> str:
    """The nearest folder with a `.git`, or "". It spares running git where there is none."""
    if not directory.startswith("/") or "\0" in directory:
        return ""
    path = os.path.realpath(directory)
    while not os.access(f"{path}/.git", os.F_OK, follow_symlinks=False):
        if path == "/":
            return ""
        path = path.rpartition("/")[0] or "/"
    return path


def stamp(facts: os.stat_result | None) -> tuple[int, ...]:
    return (facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size, facts.st_ino) if facts else ()


async def place_of(directory: str) -> Place | None:
    """None outside a checkout. For its root, git's answer stands until `.git` changes."""
    try:
        now = stamp(os.stat(f"{directory}/.git"))
    except (OSError, ValueError):
        now = ()
    then, place = _places.get(directory, ((), None))
    if place and then == now and os.path.isdir(place.git_dir):
        return place
    ask = partial(git, directory, "rev-parse", "--path-format=absolute", check=False)
    if (ran := await ask(*_WHEREABOUTS)).status:
        return None
    answers = ran.line.split("\n")
    if len(answers) != len(_WHEREABOUTS):  # A path holds a line feed.
        answers = [(await ask(question)).line for question in _WHEREABOUTS]
    root, git_dir, common_dir, prefix = answers
    place = Place(root, git_dir, common_dir, os.path.normpath(prefix))
    if now and root == directory:
        _places.keep(directory, (now, place))
    return place


async def checkout_at(directory: str) -> Place:
    if not os.path.isdir(directory):
        raise RoostError("not-found", spelled(f"the directory {directory} is gone"))
    if place := await place_of(directory):
        return place
    if likely_root(directory):
        await git(directory, "rev-parse", "--show-toplevel")  # For git's own reason.
    raise RoostError("not-found", spelled(f"{directory} is not in a git checkout"))


async def config_of(root: str) -> Config:
    ran = await git(root, "config", "-z", "--list", check=False)
    return Config(dict(it.partition("\n")[::2] for it in ran.fields))


def main_checkout(place: Place, config: Config) -> str:
    """The folder that stands for the repository: of a bare one, the repository itself."""
    if place.git_dir == place.common_dir:
        return place.root
    for named in filter(None, map(config.get, ("core.worktree", MAIN_KEY))):  # A submodule's first.
        path = os.path.realpath(os.path.join(place.common_dir, named))
        if path != place.root and os.path.isdir(path):
            return path
    return place.common_dir.removesuffix("/.git")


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
