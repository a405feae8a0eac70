"""Ops on what agents have left behind."""

from roost_protocol.ops.table import Id, Name, Params, op
from roost_protocol.shapes import ResumeOffer, Shape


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
