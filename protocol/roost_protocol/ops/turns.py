"""Ops for driving an agent: prompt it, and wait for that prompt's turn."""

from typing import Annotated

from msgspec import Meta

from roost_protocol.ops.table import Count, Id, Name, Params, Title, op
from roost_protocol.shapes import Shape, Turn

Seconds = Annotated[float, Meta(ge=0, le=10**9)]


class TurnNumber(Shape):
    turn: int


@op("tab.prompt", TurnNumber, abandonable=True, about_agents=True)
class TabPrompt(Params):
    """Deliver a prompt, once any running turn has ended, and answer when its own has begun.

    It is refused with `blocked`, `draft`, `no-agent` or `queue-timeout` before anything is typed,
    and with `stalled` afterwards, or `no-agent` if the agent left meanwhile. A repeat of a `token`
    types nothing, and gets the same turn. The turn is 0 for a command that began none.
    """

    tab_id: Id
    text: Annotated[str, Meta(min_length=1, max_length=1024 * 1024)]
    force: bool = False
    when_idle: bool = False
    queue_seconds: Seconds = 300
    start_seconds: Seconds = 30
    token: Name = ""


class Turns(Shape):
    turns: list[Turn]


@op("tab.turns", Turns, read_only=True, about_agents=True)
class TabTurns(Params):
    """List a tab's recent turns, also after it has closed. Only turn `reply_of` has its reply."""

    tab_id: Id
    reply_of: int | None = None


@op("turn.current", TurnNumber, read_only=True, about_agents=True)
class TurnCurrent(Params):
    """Name the newest turn, once prompts on their way have begun theirs. With none yet, 1."""

    tab_id: Id


class TurnResult(Shape):
    turn: Turn


@op("turn.wait", TurnResult, read_only=True, about_agents=True)
class TurnWait(Params):
    """Answer when this turn has ended, at once if it has. `no-agent` if it can no longer begin."""

    tab_id: Id
    turn: Count


class Found(Shape):
    tab_id: str | None = None


@op("tab.find_closed", Found, read_only=True)
class TabFindClosed(Params):
    """Find the last closed tab of this name that had an agent."""

    name: Title
