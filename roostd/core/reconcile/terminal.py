"""OSC 7501.

Three things have to wait, and `wake` settles them: `working` may be a false start, `done` leaves
the Stop hook a moment, and `clear` may be only a Ctrl-Z.
"""

from roostd.core import usage_limit
from roostd.core.agent import AT_REST, BUSY, Agent, ProgramState, State
from roostd.core.changes import WakeAt
from roostd.core.reconcile.endings import SCREEN_SECONDS, UNEXPLAINED, finish, move_with_alert
from roostd.core.status import Status
from roostd.core.workspace import summary

# Clearing a conversation can be `working` for about 40 ms.
FALSE_START_SECONDS = 0.4
STOP_GRACE_SECONDS = 0.5
LEAVING_SECONDS = 0.5
TRAILING_HOOK_SECONDS = 5.0
ASKED_IN_TURNS = ("permission", "question")


def terminal_said(
    status: Status, agent: Agent, previous: ProgramState | None, message: str
) -> None:
    word = agent.terminal
    agent.session.hear(status.now)
    if word.grace_until and agent.hooks and _hooks_trail(status, agent):
        if word.state != "clear":
            word.grace_until = None  # Its hooks will end the one turn and begin the next.
    elif word.grace_until and word.state != "error":
        finish(status, agent)
    match word.state:
        case "working":
            _working(status, agent, previous)
        case "blocked":
            _blocked(status, agent, message or "Needs your input")
        case "done" if not agent.held and _has_turn_to_end(status, agent, previous):
            if _awaits_stop(status, agent) and agent.state in BUSY:
                word.grace_until = _wake_in(status, STOP_GRACE_SECONDS)
            else:
                finish(status, agent)
        case "error" if status.workspace.traits_of(agent.source).is_usage_limit(message):
            _has_turn_to_end(status, agent, previous)
            usage_limit.reached(status, agent, message)
        case "error" if _has_turn_to_end(status, agent, previous):
            _error(status, agent, message)
        case "idle" if agent.open_turn and _hooks_trail(status, agent):
            grace = TRAILING_HOOK_SECONDS if agent.hooks else STOP_GRACE_SECONDS
            word.grace_until = _wake_in(status, grace)
        case "idle" if agent.open_turn and not agent.held:
            status.move(agent, State.FINISHED, seen=True)
            status.end_turn(agent, "interrupted")
        case "idle" if word.stirred_at:
            word.stirred_at = None
            status.move(agent, State.IDLE if agent.resting in BUSY else agent.resting, seen=True)
        case "clear" if previous is None:  # Some other program is tidying up after itself.
            word.state = None
        case "clear" if agent.job:  # Whether it exits or only stops shows in a moment.
            _wake_in(status, LEAVING_SECONDS)
        case "clear":
            status.release(agent)
        case _ if agent.state is State.WAITING:
            status.move(agent, State.WORKING if agent.held else State.IDLE, seen=True)


def wake(status: Status) -> None:
    if (agent := status.agent) is None:
        return
    status.signal, word = "timer", agent.terminal
    if word.state == "clear" and agent.present:
        status.release(agent)
    elif word.grace_until and word.grace_until <= status.now:
        missed = "no usage limit" if word.failing else "no Stop hook"
        finish(status, agent)
        status.note(f"{missed} followed `{word.state}`")
    elif word.stirred_at and word.stirred_at + FALSE_START_SECONDS <= status.now:
        if not _hook_begins_turns(status, agent):
            status.begin_turn(agent)


def make_up_for_working(
    status: Status, agent: Agent, previous: ProgramState | None, kind: str
) -> None:
    """An agent reports as it draws, so a slow one can reach a turn's dialog or end in one step."""
    word = agent.terminal
    # Where `idle` also ends turns, any dialog between two of them would pass for a finished turn.
    if agent.hooks or agent.open_turn or word.stirred_at or _hooks_trail(status, agent):
        return
    asks = word.state == "blocked" and previous in AT_REST and kind in ASKED_IN_TURNS
    if asks or (previous == "idle" and word.state in ("done", "error")):
        _stir(status, agent)


def _stir(status: Status, agent: Agent) -> None:
    word = agent.terminal
    word.stirred_at, word.dialogs, agent.resting = status.now, 0, agent.state


def _hook_begins_turns(status: Status, agent: Agent) -> bool:
    return bool(agent.hooks) and status.workspace.traits_of(agent.source).has_prompt_hook


def _awaits_stop(status: Status, agent: Agent) -> bool:
    """With no hook for prompts, only a Stop marks the turn as the hooks' own."""
    return _hook_begins_turns(status, agent) or bool(agent.hooks and not agent.hooks.turn)


def _hooks_trail(status: Status, agent: Agent) -> bool:
    """It says `idle` however a turn ends, and does not wait for the hook that tells how."""
    return status.workspace.traits_of(agent.source).ends_turns_with_idle


def _wake_in(status: Status, seconds: float) -> float:
    status.workspace.changes.effects.append(WakeAt(status.wire.id, status.now + seconds))
    return status.now + seconds


def _error(status: Status, agent: Agent, message: str) -> None:
    if message or not status.workspace.traits_of(agent.source).has_limit_rule:
        move_with_alert(status, agent, State.FAILED, message or UNEXPLAINED)
        status.end_turn(agent, "failed", message)
        return
    agent.terminal.failing, agent.terminal.grace_until = True, _wake_in(status, SCREEN_SECONDS)


def _has_turn_to_end(status: Status, agent: Agent, previous: ProgramState | None) -> bool:
    """Open one if this ending is the first that we hear of it."""
    unannounced = previous is None and agent.state is State.IDLE
    if not agent.open_turn and (agent.terminal.stirred_at or unannounced):
        status.begin_turn(agent)
    return bool(agent.open_turn)


def _working(status: Status, agent: Agent, previous: ProgramState | None) -> None:
    word = agent.terminal
    if not agent.open_turn and not word.stirred_at:
        _stir(status, agent)
        _wake_in(status, FALSE_START_SECONDS)
    elif agent.state is State.WAITING and previous != "blocked":
        return  # The hook has run ahead, to a dialog that the terminal has yet to report.
    status.move(agent, State.WORKING, seen=True)


def _blocked(status: Status, agent: Agent, message: str) -> None:
    if agent.terminal.stirred_at and not _hook_begins_turns(status, agent):
        status.begin_turn(agent)
    agent.terminal.dialogs += 1
    if agent.state is not State.WAITING:
        move_with_alert(status, agent, State.WAITING, message)
    elif agent.decided_by == "screen" and agent.dialogs and not agent.dialogs[0].calls:
        agent.dialogs[0].text = summary(message)  # As if the terminal had told us first.
        status.show_dialog(agent)
