"""Job control. The process table says only whether the agent has the terminal."""

from roost_protocol.shapes import ShellState
from roostd.core.agent import BUSY, Agent, State
from roostd.core.status import Status


def shell_is_back(
    status: Status, agent: Agent | None, shell: ShellState | None = None, for_good: bool = False
) -> None:
    if agent is None or not agent.present:
        status.show(shell=shell)
        return
    agent.resting, agent.terminal.stirred_at = agent.state, None
    if for_good:
        status.abandon_turn(agent)
    status.move(agent, State.SUSPENDED, shell=shell)
    if for_good and agent.terminal.state == "clear":
        status.release(agent)


def bring_back(status: Status, agent: Agent) -> None:
    if agent.terminal.state == "clear":
        agent.terminal.state = None
    state = State.IDLE if agent.resting in BUSY else agent.resting
    if agent.open_turn:
        state = State.WAITING if agent.resting is State.WAITING else State.WORKING
    status.tab.foreground_agent_id = agent.id
    last = status.workspace.turns.find(agent.tab_id, agent.session.last_turn)
    reasons = {
        State.FAILED: last and last.reason,
        State.LIMITED: agent.limit and agent.limit.message,
        State.WAITING: agent.dialogs and agent.dialogs[0].text,
    }
    status.move(agent, state, reason=reasons.get(state) or "")
