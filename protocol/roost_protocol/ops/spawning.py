"""The op that starts an agent."""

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

    `project` is an id, or a name that is created if need be. `worktree` names a branch of the
    repository at `cwd`, and `base` is where it starts and what it is merged into. `name` is refused
    while a tab has been given it. The command's environment
    is `environ` (base64 of what `env -0` prints), or with `login` the login shell's, or else the
    daemon's with `path` as its PATH. A caller on another machine gets the login shell's.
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
