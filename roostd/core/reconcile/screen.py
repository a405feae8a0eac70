"""The screen fills what the stronger signals leave unsaid, once it has lasted long enough."""

from collections.abc import Callable

from roostd.core import usage_limit
from roostd.core.agent import BUSY, Agent, Matter, ScreenWord, Sighting, State
from roostd.core.hook import Moment
from roostd.core.reconcile.endings import (
    SCREEN_SECONDS,
    finish,
    move_with_alert,
)
from roostd.core.status import Status

# How long it must stay so: to let a hook tell it first, and for a Stop.
HOOK_FIRST_SECONDS, MISSING_STOP_SECONDS = 0.7, 1.3


def screen_showed(
    status: Status, agent: Agent, word: ScreenWord, seen: Sighting | None, told: set[Moment]
) -> float | None:
    """Return how much longer it must last, if it would move the agent and has not lasted enough."""
    shown, told = seen.state if seen else None, told if agent.hooks else set()
    if shown in ("working", "waiting"):
        word.busy_turn = agent.open_turn
    word.saw_dialog = shown == "waiting" or (word.saw_dialog and agent.state is State.WAITING)
    if seen and shown in ("failed", "limited", "interrupted") and not agent.open_turn:
        if _is_announced(agent, told, Moment.FAILURE) or shown == "interrupted":
            word.ending = seen  # A stronger signal has ended its turn.
    has_failed = agent.terminal.failing or (agent.state is State.FAILED and agent.is_told)
    if seen and shown == "limited" and has_failed:
        word.ending = seen  # It says why the turn failed.
        usage_limit.reached(status, agent, seen.text)
        return None
    if (move := _screen_move(agent, word, seen, told)) is None:
        return None
    lasts = SCREEN_SECONDS if shown not in ("working", "waiting") else 0.0
    if agent.is_told:
        lasts = HOOK_FIRST_SECONDS + (MISSING_STOP_SECONDS if move is _screen_ends else 0)
    if (wait := word.since + lasts - status.now) > 0:
        return wait
    move(status, agent, seen, told)
    word.busy_turn = agent.open_turn
    return None


def _is_announced(agent: Agent, told: set[Moment], moment: Moment) -> bool:
    """Whether a stronger signal would have begun the turn that came to this moment."""
    by_hook = Moment.PROMPT in told or moment in told
    return bool(by_hook or agent.terminal.state or agent.decided_by == "report")


ScreenMove = Callable[[Status, Agent, Sighting | None, set[Moment]], None]


def _screen_move(
    agent: Agent, word: ScreenWord, seen: Sighting | None, told: set[Moment]
) -> ScreenMove | None:
    waits, terminal = agent.state is State.WAITING, agent.terminal.state
    if seen and seen.state == "waiting":
        return None if waits else _screen_asks
    if terminal == "blocked" or agent.decided_by == "report":
        return None
    if seen is None:  # It may take back only its own word.
        return _screen_dialog_closed if waits and agent.decided_by == "screen" else None
    if seen.state == "working" and (waits or agent.state is State.WORKING):
        return _screen_dialog_closed if waits and word.saw_dialog else None
    if seen.state == "working":
        if agent.state is State.LIMITED and agent.decided_by == "screen" and not terminal:
            return _screen_works  # A retry from its own menu has no prompt.
        return None if terminal or Moment.PROMPT in told else _screen_works
    if not agent.open_turn:
        if waits:
            return _screen_dialog_closed if word.saw_dialog else None
        has_failed = seen.state in ("failed", "limited")
        return (
            _screen_ends if has_failed and not _is_announced(agent, told, Moment.FAILURE) else None
        )
    if terminal or agent.held:
        return _screen_dialog_closed if waits and agent.decided_by == "screen" else None
    if seen.state != "ready":
        return _screen_ends  # Also of a dialog that was answered before any look found it.
    # An agent may be slow to draw that it has begun.
    has_begun = not agent.hooks or word.busy_turn == agent.open_turn
    return _screen_ends if has_begun and (word.saw_dialog or not waits or not told) else None


def _screen_asks(status: Status, agent: Agent, seen: Sighting | None, told: set[Moment]) -> None:
    assert seen
    agent.resting = agent.state
    if not (
        agent.open_turn or _is_announced(agent, told, Moment.DIALOG) or seen.kind == "start-up"
    ):
        status.begin_turn(agent)
    move_with_alert(status, agent, State.WAITING, seen.text)
    status.workspace.agents.keep_matter(agent, agent.dialogs[-1], Matter(seen.kind))


def _screen_works(status: Status, agent: Agent, seen: Sighting | None, told: set[Moment]) -> None:
    if Moment.PROMPT in told:
        usage_limit.tries_again(status, agent)
    if not agent.open_turn:
        status.begin_turn(agent)
    status.move(agent, State.WORKING, seen=True)


def _screen_dialog_closed(
    status: Status, agent: Agent, seen: Sighting | None, told: set[Moment]
) -> None:
    resting = State.IDLE if agent.resting in BUSY else agent.resting
    status.move(agent, State.WORKING if agent.open_turn else resting, seen=True)


def _screen_ends(status: Status, agent: Agent, seen: Sighting | None, told: set[Moment]) -> None:
    assert seen and agent.screen
    if not agent.open_turn:
        status.begin_turn(agent)
    if seen.state != "ready":
        agent.screen.ending = seen
    is_limit = status.workspace.traits_of(agent.source).is_usage_limit
    if seen.state == "limited" or (seen.state == "failed" and is_limit(seen.text)):
        usage_limit.reached(status, agent, seen.text)
    elif seen.state == "failed":
        move_with_alert(status, agent, State.FAILED, seen.text)
        status.end_turn(agent, "failed", seen.text)
    elif seen.state == "interrupted" or Moment.STOP in told:  # A finished turn would have said so.
        status.move(agent, State.FINISHED, seen=True)
        status.end_turn(agent, "interrupted")
    else:
        finish(status, agent)
