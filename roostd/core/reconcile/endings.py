"""How a turn ends when the terminal or the screen, and no hook, has told of it."""

from roostd.core.agent import Agent, State
from roostd.core.status import Alert, Status

TURN_COMPLETE, UNEXPLAINED = "Turn complete", "Stopped with an error"
# How long a screen must stay so, to outlast a redraw.
SCREEN_SECONDS = 0.5


def move_with_alert(status: Status, agent: Agent, state: State, body: str) -> None:
    status.move(agent, state, Alert(status.workspace.traits_of(agent.source).title, body))


def settle_failure(status: Status, agent: Agent) -> None:
    """The screen has had its moment to explain an `error`."""
    if agent.terminal.failing:
        if agent.present:
            move_with_alert(status, agent, State.FAILED, UNEXPLAINED)
        status.end_turn(agent, "failed")


def finish(status: Status, agent: Agent) -> None:
    if agent.terminal.failing:
        settle_failure(status, agent)
        return
    if agent.present:
        move_with_alert(status, agent, State.FINISHED, TURN_COMPLETE)
    status.end_turn(agent, "done")
