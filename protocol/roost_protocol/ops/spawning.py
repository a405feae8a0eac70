"""The ops that start an agent, and that say what can be started where."""

from typing import Annotated

from msgspec import Meta

from roost_protocol.ops.table import Body, Name, Params, PathText, Title, op
from roost_protocol.shapes import Shape, Tab

MAX_ENVIRON_BYTES = 2 * 1024 * 1024


class Spawned(Shape):
    tab: Tab
    warnings: list[str] = []


@op("agent.spawn", Spawned)
class AgentSpawn(Params):
    """Run a command in a new tab, leaving the selection alone.

    `project` is an id, or a name that is created if need be; by default it is
    that of the repository at `cwd`. `worktree` names a branch of the
    repository at `cwd`, and `base` is where it starts and what it is merged into. `name` is refused
    while a tab has been given it. The command's environment
    is `environ` (base64 of what `env -0` prints), or with `login` the login shell's, or else the
    daemon's with `path` as its PATH. With both, `environ` goes over the login shell's. A caller on
    another machine gets the login shell's.
    """

    argv: Annotated[list[str], Meta(min_length=1)]
    cwd: PathText = ""
    project: Name = ""
    name: Title = ""
    worktree: Name = ""
    path: Body = ""
    environ: Annotated[bytes, Meta(max_length=MAX_ENVIRON_BYTES)] | None = None
    login: bool = False
    base: Name = ""


class InstalledBrand(Shape):
    name: str
    title: str
    # What `agent.spawn` takes, with `login`.
    argv: list[str]


class InstalledBrands(Shape):
    brands: list[InstalledBrand]


@op("brand.installed", InstalledBrands, read_only=True)
class BrandInstalled(Params):
    """List the brands whose command is on this machine's login PATH."""


class Directories(Shape):
    directories: list[str]
    # The text with as much added as all of its completions share.
    completed: str


@op("directory.suggest", Directories, read_only=True)
class DirectorySuggest(Params):
    """List the directories that complete `text`, then those in recent use that contain it.

    A relative path starts at home. Paths under home are given with `~`.
    """

    text: PathText = ""
