"""Ops on what agents have left behind."""

from typing import Annotated

from msgspec import Meta

from roost_protocol.ops.table import Id, Name, Params, Title, op
from roost_protocol.shapes import ResumeOffer, Shape

MAX_SEARCH_RESULTS = 200


class Resumed(Shape):
    """With an `offer`, nothing was started. `tab_id` is as its own host knows it."""

    tab_id: str
    offer: ResumeOffer | None = None


@op("agent.resume", Resumed, about_agents=True)
class AgentResume(Params):
    """Reopen an ended agent's session with the same launch, or else offer the command in a tab.

    That is its own tab if that is at a free prompt, else a new one. A tab's id stands for the
    agent that it offers to resume, or for its last. `session_id` picks an earlier session of the
    agent. It is refused with `busy` while that session is live, or is being reopened.
    """

    tab_id: Id
    session_id: Name = ""


class Match(Shape):
    """A turn whose reply has the words. `ref` and `turn` are what `tab.turns` needs."""

    ref: str
    turn: int
    source: str
    session_id: str
    at: float
    snippet: str
    # Absent once the agent's record has gone.
    agent: str | None = None
    title: str = ""
    # An agent has its session now; or `agent.resume` can reopen it.
    live: bool = False
    resumable: bool = False
    # The agent went on to another session, so a resume must name this one.
    earlier_session: bool = False


class Matches(Shape):
    results: list[Match]
    more: bool = False
    # One for each host that could not be searched.
    warnings: list[str] = []


@op("replies.search", Matches, read_only=True)
class RepliesSearch(Params):
    """Find the replies that have all the words of `text`, the newest first."""

    text: Title
    all_hosts: bool = False
    limit: Annotated[int, Meta(ge=1, le=MAX_SEARCH_RESULTS)] = 20


class Forgot(Shape):
    agents: int
    turns: int


@op("replies.forget", Forgot, about_agents=True)
class RepliesForget(Params):
    """Erase the finished turns of an agent, of a tab's agents, or of all on this machine.

    An agent that has ended loses its record too. It answers once the store's files hold no trace.
    """

    tab_id: Id = ""
    everything: bool = False
