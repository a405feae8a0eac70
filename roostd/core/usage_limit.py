"""A usage limit: a failure that only time or money mends.

It ends the turn as failed. The agent keeps the limit until some work succeeds, so that a retry
which meets it again raises no second alert.
"""

from roost_protocol.shapes import UsageLimit
from roostd.core.agent import Agent, State
from roostd.core.reset_time import read_reset
from roostd.core.status import Alert, Status
from roostd.core.workspace import summary

# A limit that is met this long after the last one was to reset is another.
LAPSE_SECONDS = 60
# Words that span a screen's rows may have the sides of a box between them.
BORDERS = str.maketrans("│┃", "  ")


def reached(status: Status, agent: Agent, words: str) -> None:
    """Any signal may say so: in the turn, or after another has said only that the turn failed."""
    words = " ".join(words.translate(BORDERS).split())
    known, limit = agent.limit, UsageLimit(summary(words), *read_reset(words, status.now))
    is_same_failure = not agent.open_turn and agent.state in (State.FAILED, State.LIMITED)
    if known and agent.state is State.LIMITED and (known.resets_at or not limit.resets_at):
        limit = known  # A second witness counts only if it adds the time.
    is_news = not is_same_failure and (known is None or _has_lapsed(known, limit, status.now))
    agent.limit = limit
    if agent.state is State.SUSPENDED:
        agent.resting = State.LIMITED
    else:
        alert = Alert(status.workspace.traits_of(agent.source).title, limit.message)
        status.move(agent, State.LIMITED, alert if is_news else None, reason=limit.message)
    turns = status.workspace.turns
    turn = turns.find(agent.tab_id, agent.open_turn or agent.session.last_turn)
    if turn and agent.open_turn:
        turn.limit = limit
        status.end_turn(agent, "failed", limit.message)
    elif turn and is_same_failure and turn.outcome == "failed" and turn.limit != limit:
        turn.limit, turn.reason = limit, limit.message
        turns.publish(turn)


def tries_again(status: Status, agent: Agent) -> None:
    """It works with no new prompt, so the turn that the limit ended goes on."""
    last = status.workspace.turns.find(agent.tab_id, agent.session.last_turn)
    if last and last.limit and agent.state is State.LIMITED:
        status.reopen_turn(agent, last)


def _has_lapsed(known: UsageLimit, limit: UsageLimit, now: float) -> bool:
    due = known.resets_at
    return due is not None and now > due + LAPSE_SECONDS and limit.resets_at != due
