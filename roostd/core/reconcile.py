"""The one place that weighs a signal against what the others have said, and moves the agent.

A report is taken at its word. Most hooks have a twin in OSC 7501, which may come first or second,
so each rule for those does only what is still undone. The process table says only whether the
agent has the terminal. Three things have to wait, and `wake` settles them: the terminal's `working`
may be a false start, its `done` leaves the Stop hook a moment, and `clear` may be only a Ctrl-Z.
"""

from collections.abc import Callable

from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Lifecycle, Outcome, ShellState
from roostd.core import dialogs, usage_limit
from roostd.core.agent import BUSY, Agent, HookWord, ProgramState, ScreenWord, Sighting, State
from roostd.core.changes import WakeAt
from roostd.core.hook import Hook, Moment
from roostd.core.status import Alert, Status
from roostd.core.workspace import summary

TURN_COMPLETE, UNEXPLAINED = "Turn complete", "Stopped with an error"
# Clearing a conversation can be `working` for about 40 ms.
FALSE_START_SECONDS = 0.4
STOP_GRACE_SECONDS = 0.5
LEAVING_SECONDS = 0.5
TRAILING_HOOK_SECONDS = 5.0
# How long a screen must stay so: to outlast a redraw, to let a hook tell it first, and for a Stop.
SCREEN_SECONDS, HOOK_FIRST_SECONDS, MISSING_STOP_SECONDS = 0.5, 0.7, 1.3
OUTCOME_OF: dict[str, Outcome] = {"finished": "done", "failed": "failed", "inactive": "interrupted"}


# Reports, and changes of owner.


def reported(
    status: Status, agent: Agent, report: AgentReport, lifecycle: Lifecycle, alert: Alert | None
) -> None:
    """Its turns follow its lifecycle."""
    claims, seen = report.ownership_action == "claim", report.attention == "clear"
    if not claims and lifecycle == status.wire.agent_lifecycle:
        status.move(agent, None, alert, seen=seen)
        return
    state = State("idle" if lifecycle == "inactive" else lifecycle)
    reason = (report.body or report.detail) if state is State.FAILED else ""
    status.move(agent, state, alert, seen=seen, reason=reason)
    if lifecycle == "working" and not agent.open_turn:
        status.begin_turn(agent)
    elif agent.open_turn and agent.state not in BUSY:
        status.end_turn(agent, OUTCOME_OF[lifecycle], reason)


def claimed(
    status: Status, agent: Agent, detail: str = "", metadata: dict[str, str] | None = None
) -> None:
    agent.session.hear(status.now, detail, metadata)
    status.move(agent, None)


def session_changed(status: Status, agent: Agent, hook: Hook) -> None:
    """What the agent was doing carries over, unless that had its own prompt in the old session."""
    turn = status.workspace.turns.find(agent.tab_id, agent.open_turn)
    busy = agent.state in BUSY
    if turn and agent.session.id and agent.hooks and agent.hooks.turn:
        status.end_turn(agent, "interrupted")
        busy, turn = False, None
    status.workspace.agents.begin_session(agent, hook.session_id)
    if turn:
        agent.session.last_turn, turn.session_id = turn.number, hook.session_id
        status.workspace.turns.save(turn)
    agent.dialogs = []
    _show(status, agent, hook, None if busy else State.IDLE)


# Job control.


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


# Hooks. Each rule returns its reason for doing less than the hook asked, if it has one.


def hooked(
    status: Status, agent: Agent, word: HookWord, hook: Hook, ended_turn: int | None
) -> str | None:
    if ended_turn and (verdict := _late(status, agent, hook, ended_turn)):
        return verdict
    if hook.subagent is not None and hook.moment in (Moment.PROMPT, *_ENDS):
        return "ignored: a subagent's"
    return HOOK_RULES[hook.moment](status, agent, word, hook)


def _late(status: Status, agent: Agent, hook: Hook, number: int) -> str | None:
    turns = status.workspace.turns
    if (turn := turns.find(agent.tab_id, number)) is None:
        return "ignored: its turn is long over"
    stop_was_blocked = (
        hook.moment in (Moment.TOOL_START, Moment.CONTINUE, Moment.DIALOG)
        and (turn.number, turn.outcome) == (status.tab.turn_count, "done")
        and agent.terminal.state in (None, "working", "blocked")
        and not agent.terminal.stirred_at
    )
    if stop_was_blocked or (hook.recovers and turn.outcome == "failed"):
        status.reopen_turn(agent, turn)
        return None
    if turn.outcome == "done":
        turns.keep_reply(agent.tab_id, number, hook.reply)
    if hook.usage_limit and number == agent.session.last_turn and turn.outcome == "failed":
        if agent.state in (State.FAILED, State.LIMITED):
            usage_limit.reached(status, agent, hook.usage_limit)
            return "a usage limit ended its turn"
    if hook.moment is Moment.FAILURE and turn.outcome == "failed" and not turn.reason:
        turn.reason = summary(hook.body)
        turns.save(turn)
        if agent.state is State.FAILED and number == agent.session.last_turn:
            agent.reason = turn.reason
            status.show()
    return "ignored: its turn has ended"


def _show(
    status: Status,
    agent: Agent,
    hook: Hook,
    state: State | None,
    alert: str = "",
    *,
    seen: bool = False,
) -> None:
    if agent.state is State.SUSPENDED and agent.process and state:
        agent.resting, state = state, None  # Show this when it is back.
    agent.session.hear(status.now, hook.detail, hook.metadata)
    status.move(agent, state, Alert(hook.title, alert) if alert else None, seen=seen)


def _ensure_turn(status: Status, agent: Agent, hook: Hook) -> None:
    if not agent.open_turn:
        status.begin_turn(agent)
    if agent.hooks:
        agent.hooks.name_turn(hook.turn_key, agent.open_turn)
    status.workspace.turns.keep_reply(agent.tab_id, agent.open_turn, hook.reply)


def _start(status: Status, agent: Agent, word: HookWord, hook: Hook) -> None:
    agent.session.detail, agent.session.metadata = "", {}
    idle = agent.present and agent.state not in BUSY and hook.moment is Moment.START
    _show(status, agent, hook, State.IDLE if idle else None)


def _prompt(status: Status, agent: Agent, word: HookWord, hook: Hook) -> None:
    if agent.open_turn and word.turn and hook.turn_key not in word.turn_keys and not hook.steers:
        if agent.held:
            status.end_turn(agent, "done")
        elif agent.terminal.state is None:
            status.end_turn(agent, "interrupted")  # Nothing told us of its end.
    _ensure_turn(status, agent, hook)
    word.turn = "prompted"
    if not (_terminal_shows_dialog(agent) and agent.terminal.dialogs):
        _show(status, agent, hook, State.WORKING, seen=True)


def _terminal_shows_dialog(agent: Agent) -> bool:
    return agent.state is State.WAITING and agent.terminal.state == "blocked"


def _activity(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    waiting = agent.state is State.WAITING
    others = dialogs.still_open(agent.dialogs, word, hook)
    if waiting and (others or _terminal_shows_dialog(agent)):
        if others and others != agent.dialogs:
            agent.dialogs, agent.reason = others, others[0].text
            status.show()
        return "ignored: a dialog is open"
    if hook.subagent is not None:
        if not waiting:
            return "ignored: a subagent's work"
        _show(status, agent, hook, State.WORKING if agent.open_turn else State.FINISHED, seen=True)
        return None
    if not hook.turn_key:
        usage_limit.tries_again(status, agent)
    if hook.moment is Moment.TOOL_START:
        agent.limit = None
    if not agent.open_turn and not hook.turn_key and hook.moment is Moment.ACTIVITY:
        return "ignored: no turn is open"
    _ensure_turn(status, agent, hook)
    if hook.moment is Moment.TOOL_START and agent.held:
        word.turn = "prompted"  # Its background work has woken it.
    _show(status, agent, hook, State.WORKING, seen=waiting or hook.moment is Moment.CONTINUE)
    return None


def _dialog(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    if hook.subagent is None:
        _ensure_turn(status, agent, hook)
    word.dialogs += 1
    is_on_screen = agent.decided_by == "screen" and agent.dialogs and not agent.dialogs[-1].calls
    if word.dialogs <= agent.terminal.dialogs or is_on_screen:
        for twin in agent.dialogs[-1:]:
            dialogs.tie(twin, word, hook)
        _show(status, agent, hook, None)
        return "the terminal told us first"
    status.open_dialog(agent, hook.body)
    dialogs.tie(agent.dialogs[-1], word, hook)
    _show(status, agent, hook, State.WAITING, hook.body * (agent.state is not State.WAITING))
    return None


def _dialog_reminder(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    if agent.terminal.state or word.dialogs or agent.state is not State.WORKING:
        return "ignored: a reminder"
    _show(status, agent, hook, State.WAITING, hook.body)
    return None


def _idle_reminder(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    if agent.state is not State.WORKING or agent.held:
        return "ignored: a reminder"
    _show(status, agent, hook, State.FINISHED, hook.body)
    status.end_turn(agent, "done")
    return None


def _stop(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    _ensure_turn(status, agent, hook)
    word.turn, agent.terminal.grace_until = "held", None
    # No hook tells of a subagent's dialog that was refused, so only the newest is believed.
    if agent.state is State.WAITING and any(
        dialog.asker and dialog.id == agent.dialog_count for dialog in agent.dialogs
    ):
        return "held: a subagent's dialog is open"
    if hook.moment is Moment.PAUSE:
        _show(status, agent, hook, State.WORKING)
    else:
        _show(status, agent, hook, State.FINISHED, TURN_COMPLETE)
        status.end_turn(agent, "done")
    return None


def _failure(status: Status, agent: Agent, word: HookWord, hook: Hook) -> None:
    _ensure_turn(status, agent, hook)
    if hook.usage_limit:
        agent.session.hear(status.now, hook.detail, hook.metadata)
        usage_limit.reached(status, agent, hook.usage_limit)
        return
    _show(status, agent, hook, State.FAILED, hook.body)
    status.end_turn(agent, "failed", hook.body)


def _retry(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    if not (hook.usage_limit and agent.open_turn):
        return "ignored: it will try again"
    _failure(status, agent, word, hook)
    return None


def _interrupt(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    if agent.state not in BUSY and not agent.open_turn:
        return "ignored: no turn is open"
    if agent.open_turn or agent.terminal.stirred_at:
        _ensure_turn(status, agent, hook)
    _show(status, agent, hook, State.FINISHED, seen=True)
    status.end_turn(agent, "interrupted")
    return None


def _remark(status: Status, agent: Agent, word: HookWord, hook: Hook) -> None:
    status.workspace.turns.keep_reply(agent.tab_id, agent.open_turn, hook.reply)
    _show(status, agent, hook, None)
    if hook.moment is Moment.NOTICE:  # It does not replace the reason for a wait or a failure.
        status.show(Alert(hook.title, hook.body))


def _end(status: Status, agent: Agent, word: HookWord, hook: Hook) -> None:
    if agent.held:
        status.end_turn(agent, "done")  # It had answered, and chose to leave the rest.
    status.release(agent)


_ENDS = (Moment.STOP, Moment.PAUSE, Moment.FAILURE, Moment.RETRY)
HOOK_RULES: dict[Moment, Callable[[Status, Agent, HookWord, Hook], str | None]] = {
    Moment.START: _start,
    Moment.RESTART: _start,
    Moment.PROMPT: _prompt,
    Moment.TOOL_START: _activity,
    Moment.ACTIVITY: _activity,
    Moment.CONTINUE: _activity,
    Moment.DIALOG: _dialog,
    Moment.DIALOG_REMINDER: _dialog_reminder,
    Moment.IDLE_REMINDER: _idle_reminder,
    Moment.STOP: _stop,
    Moment.PAUSE: _stop,
    Moment.FAILURE: _failure,
    Moment.RETRY: _retry,
    Moment.INTERRUPT: _interrupt,
    Moment.NOTICE: _remark,
    Moment.REMARK: _remark,
    Moment.END: _end,
}


def silently_interrupted(status: Status, agent: Agent) -> None:
    """The transcript shows an Esc or a No that no hook and no report told us of."""
    status.signal = "transcript"
    agent.session.hear(status.now, "interrupt")
    status.move(agent, State.FINISHED, seen=True)
    status.end_turn(agent, "interrupted")
    status.note(f"{agent.source} interrupted")


# OSC 7501.


def terminal_said(
    status: Status, agent: Agent, previous: ProgramState | None, message: str
) -> None:
    word = agent.terminal
    agent.session.hear(status.now)
    if word.grace_until and agent.hooks and _hooks_trail(status, agent):
        if word.state != "clear":
            word.grace_until = None  # Its hooks will end the one turn and begin the next.
    elif word.grace_until and word.state != "error":
        _finish(status, agent)
    match word.state:
        case "working":
            _working(status, agent, previous)
        case "blocked":
            _blocked(status, agent, message or "Needs your input")
        case "done" if not agent.held and _has_turn_to_end(status, agent, previous):
            if agent.hooks and agent.state in BUSY:
                word.grace_until = _wake_in(status, STOP_GRACE_SECONDS)
            else:
                _finish(status, agent)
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
        _finish(status, agent)
        status.note(f"{missed} followed `{word.state}`")
    elif word.stirred_at and word.stirred_at + FALSE_START_SECONDS <= status.now:
        if not agent.hooks:
            status.begin_turn(agent)


def _hooks_trail(status: Status, agent: Agent) -> bool:
    """It says `idle` however a turn ends, and does not wait for the hook that tells how."""
    return status.workspace.traits_of(agent.source).ends_turns_with_idle


def _alert(status: Status, agent: Agent, state: State, body: str) -> None:
    status.move(agent, state, Alert(status.workspace.traits_of(agent.source).title, body))


def _wake_in(status: Status, seconds: float) -> float:
    status.workspace.changes.effects.append(WakeAt(status.wire.id, status.now + seconds))
    return status.now + seconds


def _error(status: Status, agent: Agent, message: str) -> None:
    if message or not status.workspace.traits_of(agent.source).has_limit_rule:
        _alert(status, agent, State.FAILED, message or UNEXPLAINED)
        status.end_turn(agent, "failed", message)
        return
    agent.terminal.failing, agent.terminal.grace_until = True, _wake_in(status, SCREEN_SECONDS)


def settle_failure(status: Status, agent: Agent) -> None:
    """The screen has had its moment to explain an `error`."""
    if agent.terminal.failing:
        if agent.present:
            _alert(status, agent, State.FAILED, UNEXPLAINED)
        status.end_turn(agent, "failed")


def _finish(status: Status, agent: Agent) -> None:
    if agent.terminal.failing:
        settle_failure(status, agent)
        return
    if agent.present:
        _alert(status, agent, State.FINISHED, TURN_COMPLETE)
    status.end_turn(agent, "done")


def _has_turn_to_end(status: Status, agent: Agent, previous: ProgramState | None) -> bool:
    """Open one if this ending is the first that we hear of it."""
    unannounced = previous is None and agent.state is State.IDLE
    if not agent.open_turn and (agent.terminal.stirred_at or unannounced):
        status.begin_turn(agent)
    return bool(agent.open_turn)


def _working(status: Status, agent: Agent, previous: ProgramState | None) -> None:
    word = agent.terminal
    if not agent.open_turn and not word.stirred_at:
        word.stirred_at, word.dialogs, agent.resting = status.now, 0, agent.state
        _wake_in(status, FALSE_START_SECONDS)
    elif agent.state is State.WAITING and previous != "blocked":
        return  # The hook has run ahead, to a dialog that the terminal has yet to report.
    status.move(agent, State.WORKING, seen=True)


def _blocked(status: Status, agent: Agent, message: str) -> None:
    if agent.terminal.stirred_at and not agent.hooks:
        status.begin_turn(agent)
    agent.terminal.dialogs += 1
    if agent.state is not State.WAITING:
        _alert(status, agent, State.WAITING, message)


# The screen.


def screen_showed(
    status: Status, agent: Agent, word: ScreenWord, seen: Sighting | None, told: set[Moment]
) -> float | None:
    """Return how much longer it must last, if it would move the agent and has not lasted enough."""
    shown, told = seen.state if seen else None, told if agent.hooks else set()
    if shown in ("working", "waiting"):
        word.busy_turn = agent.open_turn
    word.saw_dialog = shown == "waiting" or (word.saw_dialog and agent.state is State.WAITING)
    if seen and shown in ("failed", "limited", "interrupted") and not agent.open_turn:
        if agent.is_told or shown == "interrupted":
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
        unannounced = seen.state in ("failed", "limited") and not agent.is_told
        return _screen_ends if unannounced else None
    if terminal or agent.held:
        return _screen_dialog_closed if waits and agent.decided_by == "screen" else None
    # An agent may be slow to draw that it has begun.
    has_begun = not agent.hooks or word.busy_turn == agent.open_turn or seen.state != "ready"
    return _screen_ends if has_begun and (word.saw_dialog or not waits or not told) else None


def _screen_asks(status: Status, agent: Agent, seen: Sighting | None, told: set[Moment]) -> None:
    assert seen
    agent.resting = agent.state
    if not (agent.open_turn or agent.is_told or seen.kind == "start-up"):
        status.begin_turn(agent)
    _alert(status, agent, State.WAITING, seen.text)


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
        _alert(status, agent, State.FAILED, seen.text)
        status.end_turn(agent, "failed", seen.text)
    elif seen.state == "interrupted" or Moment.STOP in told:  # A finished turn would have said so.
        status.move(agent, State.FINISHED, seen=True)
        status.end_turn(agent, "interrupted")
    else:
        _finish(status, agent)
