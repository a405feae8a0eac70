"""Each rule for a hook returns its reason for doing less than the hook asked, if it has one.

Most hooks have a twin in OSC 7501, which may come first or second, so each rule for those does only
what is still undone.
"""

from collections.abc import Callable

from roostd.core import dialogs, usage_limit
from roostd.core.agent import BUSY, Agent, Dialog, HookWord, State
from roostd.core.hook import Hook, Moment
from roostd.core.reconcile.endings import (
    TURN_COMPLETE,
)
from roostd.core.status import Alert, Status
from roostd.core.workspace import summary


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
    status.workspace.agents.keep_dialogs(agent, [])
    _show(status, agent, hook, None if busy else State.IDLE)


def session_named(status: Status, agent: Agent, hook: Hook) -> None:
    """The hook names the session that the screen has followed, so its last turn is that one's."""
    last_turn = agent.session.last_turn
    status.workspace.agents.begin_session(agent, hook.session_id)
    if turn := status.workspace.turns.find(agent.tab_id, last_turn):
        agent.session.last_turn, turn.session_id = turn.number, hook.session_id
        status.workspace.turns.save(turn)
    _show(status, agent, hook, None)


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
    may_go_on = (
        (turn.number, turn.outcome) == (status.tab.turn_count, "done")
        and agent.terminal.state in (None, "working", "blocked")
        and not agent.terminal.stirred_at
    )
    is_prompt = hook.moment is Moment.PROMPT and not hook.steers
    if may_go_on and is_prompt and agent.hooks and agent.hooks.prompted == number:
        # A second prompt, typed while the Stop hook ran, may keep the old key. It is a new turn.
        agent.hooks.turn_keys.pop(hook.turn_key, None)
        return None
    stop_was_blocked = may_go_on and hook.moment in _WORK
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
    reason: str = "",
) -> None:
    if agent.state is State.SUSPENDED and agent.process and state:
        agent.resting, state = state, None  # Show this when it is back.
    agent.session.hear(status.now, hook.detail, hook.metadata)
    status.move(agent, state, Alert(hook.title, alert) if alert else None, seen=seen, reason=reason)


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
    word.turn, word.prompted = "prompted", agent.open_turn
    if not (_terminal_shows_dialog(agent) and agent.terminal.dialogs):
        _show(status, agent, hook, State.WORKING, seen=True)


def _terminal_shows_dialog(agent: Agent) -> bool:
    return agent.state is State.WAITING and agent.terminal.state == "blocked"


def _activity(status: Status, agent: Agent, word: HookWord, hook: Hook) -> str | None:
    waiting = agent.state is State.WAITING
    others = dialogs.still_open(agent.dialogs, word, hook)
    if waiting and (others or _terminal_shows_dialog(agent)):
        if others and others != agent.dialogs:
            status.workspace.agents.keep_dialogs(agent, others)
            status.show_dialog(agent)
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
    untold = [it for it in agent.dialogs[-1:] if not it.calls]
    is_on_screen = untold and (agent.decided_by == "screen" or untold[0].drawn)
    if word.dialogs <= agent.terminal.dialogs or is_on_screen:
        for twin in agent.dialogs[-1:]:
            if twin.calls and twin.drawn:  # The user may have read another command under its id.
                twin.was_left = True
            _describe(status, agent, twin, word, hook)
        _show(status, agent, hook, None, reason=agent.dialogs[0].text if agent.dialogs else "")
        return "the terminal told us first"
    status.open_dialog(agent, hook.body)
    _describe(status, agent, agent.dialogs[-1], word, hook)
    alert = hook.body * (agent.state is not State.WAITING)
    _show(status, agent, hook, State.WAITING, alert, reason=agent.dialogs[0].text)
    return None


def _describe(status: Status, agent: Agent, dialog: Dialog, word: HookWord, hook: Hook) -> None:
    """The hook knows best what a dialog is about, whichever signal opened it."""
    dialogs.tie(dialog, word, hook)
    matter = dialogs.matter_of(dialog, word, hook)
    status.workspace.agents.keep_matter(agent, dialog, matter)
    dialog.text = dialogs.text_of(matter, hook.body)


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
    if hook.is_lone_stop and agent.terminal.state == "working":
        # A prompt typed before its `done` would be queued, and nothing would tell of that turn.
        word.turn = "prompted"
        return "the terminal will end its turn"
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


_WORK = (Moment.TOOL_START, Moment.CONTINUE, Moment.DIALOG)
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


def silently_failed(status: Status, agent: Agent, words: str, *, is_limit: bool) -> None:
    """The transcript shows a failure that no hook and no report told us of."""
    status.signal = "transcript"
    if is_limit:
        usage_limit.reached(status, agent, words)
    else:
        alert = Alert(status.workspace.traits_of(agent.source).title, summary(words))
        status.move(agent, State.FAILED, alert)
        status.end_turn(agent, "failed", summary(words))
    status.note(f"{agent.source} failed")


def silently_interrupted(status: Status, agent: Agent) -> None:
    """The transcript shows an Esc or a No that no hook and no report told us of."""
    status.signal = "transcript"
    agent.session.hear(status.now, "interrupt")
    status.move(agent, State.FINISHED, seen=True)
    status.end_turn(agent, "interrupted")
    status.note(f"{agent.source} interrupted")
