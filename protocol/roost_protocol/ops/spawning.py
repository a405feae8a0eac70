"""The op that starts an agent."""

from typing import Annotated

from msgspec import Meta

from roost_protocol.ops.table import Body, Name, Params, PathText, Title, op
from roost_protocol.ops.tabs import TabResult


@op("agent.spawn", TabResult)
class AgentSpawn(Params):
    """Run a command in a new tab, leaving the selection alone.

    `project` is an id, or a name that is created if need be. `worktree` names a branch of the
    repository at `cwd`. `path` is the PATH to give the command.
    """

    argv: Annotated[list[str], Meta(min_length=1)]
    cwd: PathText = ""
    project: Name = ""
    name: Title = ""
    worktree: Name = ""
    path: Body = ""
