"""How a hook moves a tab.

First the hook is matched to a session: a start or a prompt may claim the tab, and anything else
must come from the owner. Then it is matched to a turn, by the agent's own key where there is
one, so that a late event cannot touch a newer turn. Only then does its moment apply.
"""

from collections.abc import Callable
from typing import Any

from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Lifecycle, OwnershipAction
from roostd.core import limits
from roostd.core import report as machine
from roostd.core.changes import WatchProcess
from roostd.core.hook import Hook, Moment, Origin
from roostd.core.model import Session
from roostd.core.status import TURN_COMPLETE, Status

STARTS = (Moment.START, Moment.RESTART)
ENDINGS = (Moment.STOP, Moment.PAUSE, Moment.FAILURE, Moment.INTERRUPT)
OUTSIDE_TURNS = (*STARTS, Moment.END, Moment.NOTICE, Moment.REMARK, Moment.IDLE_REMINDER)


def take_hook(status: Status, hook: Hook, origin: Origin) -> Session | None:
    """Apply a hook, and return its session unless it was dropped."""
    session = _session_of(status, hook, origin)
    if session is None:
        return None
    _learn(status, session, hook, origin)
    verdict = _verdict_if_late(status, session, hook) or RULES[hook.moment](status, session, hook)
    if hook.turn_key and session.open_turn and hook.moment not in OUTSIDE_TURNS:
        _remember_key(session, hook)
    status.workspace.sessions.save(session)
    status.note("hook", _said(hook), verdict or "")
    return session


def is_current(owner: Session, hook: Hook) -> bool:
    """Whether the hook is the owner's own, and not of an earlier turn."""
    mine = (owner.source, owner.id, None) == (hook.source, hook.session_id, hook.subagent)
    return (
        mine and not owner.ended and owner.turn_keys.get(hook.turn_key) in (None, owner.open_turn)
    )


def _said(hook: Hook) -> str:
    return f"{hook.source} {hook.moment.name.lower()}" + (f" ({hook.detail})" * bool(hook.detail))


def _report(status: Status, hook: Hook, action: OwnershipAction, **fields: Any) -> AgentReport:
    return AgentReport(
        status.wire.id,
        hook.source,
        action,
        hook.session_id,
        detail=hook.detail,
        metadata=hook.metadata,
        **fields,
    )


def _session_of(status: Status, hook: Hook, origin: Origin) -> Session | None:
    owner = status.session
    is_owner = owner is not None and (owner.source, owner.id) == (hook.source, hook.session_id)
    claims = hook.moment in STARTS or (hook.moment is Moment.PROMPT and hook.subagent is None)
    if owner and is_owner and not owner.exited and not (claims and _is_other(owner, origin)):
        return owner
    known = status.workspace.sessions.find(hook.source, hook.session_id)
    over = known is not None and (known.ended or known.exited)
    revived = hook.moment in STARTS or origin.agent is not None
    if over and not (claims and revived and not origin.gone):
        status.note("hook", _said(hook), "ignored: that session is over")
        return None
    if not claims:
        action: OwnershipAction = "release" if hook.moment is Moment.END else "preserve"
        status.drop("hook", _report(status, hook, action), "not_owner")
        return None
    return _claim(status, owner, hook, origin)


def _is_other(session: Session, origin: Origin) -> bool:
    return None not in (session.process, origin.agent) and session.process != origin.agent


def _is_nested(status: Status, owner: Session, origin: Origin) -> bool:
    """Whether the claimant runs under the live owner, as a tool of its turn."""
    if owner.exited or (origin.agent and origin.agent == owner.process):
        return False
    if owner.process:
        # Not below it, yet not in charge of the terminal either: a job that it left running.
        aside = origin.gone or (origin.agent is not None and not origin.in_foreground)
        return owner.process in origin.ancestors or (owner.present and aside)
    busy = status.wire.agent_lifecycle in machine.BUSY and owner.source not in machine.BY_HAND
    return busy and origin.agent is not None and not origin.in_foreground


def _claim(status: Status, owner: Session | None, hook: Hook, origin: Origin) -> Session | None:
    stays = bool(
        owner and owner.source == hook.source and owner.present and not _is_other(owner, origin)
    )
    busy = stays and status.wire.agent_lifecycle in machine.BUSY
    report = _report(status, hook, "claim", lifecycle=None if busy else "inactive")
    nested = owner is not None and _is_nested(status, owner, origin)
    if reason := "nested_claim" if nested else machine.refusal(status.wire, report):
        status.drop("hook", report, reason)
        return None
    if owner and stays:
        _pass_on(status, owner, report)
    else:
        if owner and (owner.source, owner.id) == (hook.source, hook.session_id):
            owner.exited = True  # Another process has resumed the conversation.
        status.apply(report)
    return status.session


def _pass_on(status: Status, old: Session, report: AgentReport) -> None:
    """The agent in the tab has a new session id. What it was doing carries over."""
    turn = status.workspace.turns.find(old.tab_id, old.open_turn)
    if old.id and old.prompted and turn:
        # That turn had its own prompt, so it belongs to the conversation that was left.
        status.end_turn(old, "interrupted")
        report.lifecycle, turn = "inactive", None
    carried = {
        name: getattr(old, name)
        for name in ("process", "job", "ready", "program_state", "stirred_at", "grace_until")
    }
    old.open_turn = 0
    status.apply(report)
    new = status.session
    assert new is not None
    for name, value in carried.items():
        setattr(new, name, value)
    if turn:
        new.open_turn = new.last_turn = turn.number
        turn.session_id = new.id
        status.workspace.turns.save(turn)


def _learn(status: Status, session: Session, hook: Hook, origin: Origin) -> None:
    session.hooked = True
    session.seen_at = status.now
    if hook.subagent is None:
        session.transcript = hook.transcript or session.transcript
        session.cwd = session.cwd or hook.cwd
    if origin.agent and session.process is None:
        session.process, session.job = origin.agent, origin.job
        status.workspace.changes.effects.append(WatchProcess(origin.agent))
    is_back = session.process is None or origin.in_foreground
    if not session.present and is_back and hook.moment in (*STARTS, Moment.PROMPT):
        status.bring_back(session)


def _remember_key(session: Session, hook: Hook) -> None:
    session.turn_keys.setdefault(hook.turn_key, session.open_turn or session.last_turn)
    if len(session.turn_keys) > limits.MAX_TURN_KEYS:
        del session.turn_keys[next(iter(session.turn_keys))]


def _verdict_if_late(status: Status, session: Session, hook: Hook) -> str | None:
    """Deal with a hook whose turn has ended."""
    number = session.turn_keys.get(hook.turn_key)
    if hook.moment in OUTSIDE_TURNS or hook.subagent is not None:
        return None
    if number is None and (hook.moment in ENDINGS or hook.recovers) and not session.open_turn:
        # With no key, or a turn known only from the terminal, an ending repeats the last one.
        repeats = not hook.turn_key or not session.prompted
        number = (
            session.last_turn if repeats and session.last_turn and not session.stirred_at else None
        )
    if number is None or number == session.open_turn:
        return None
    turn = status.workspace.turns.find(session.tab_id, number)
    if turn is None:
        return "ignored: its turn is long over"
    stop_was_blocked = (
        hook.moment in (Moment.TOOL_START, Moment.CONTINUE, Moment.DIALOG)
        and (turn.number, turn.outcome) == (status.tab.turn_count, "done")
        and session.program_state in (None, "working", "blocked")
        and not session.stirred_at
    )
    if stop_was_blocked or (hook.recovers and turn.outcome == "failed"):
        status.reopen_turn(session, turn)
        return None
    if hook.reply is not None and turn.outcome == "done":
        status.keep_reply(session, number, hook.reply)
    if hook.moment is Moment.FAILURE and turn.outcome == "failed" and not turn.reason:
        turn.reason = hook.body[: limits.MAX_SUMMARY_CHARS]
        status.workspace.turns.save(turn)
    return "ignored: its turn has ended"


def _show(
    status: Status, session: Session, hook: Hook, lifecycle: Lifecycle | None, **fields: Any
) -> None:
    if not session.present and session.process and lifecycle:
        session.resting, lifecycle = lifecycle, None  # It is suspended: show this when it is back.
    status.apply(_report(status, hook, "preserve", lifecycle=lifecycle, **fields))


def _alert(
    status: Status, session: Session, hook: Hook, lifecycle: Lifecycle | None, body: str
) -> None:
    _show(status, session, hook, lifecycle, attention="set", title=hook.title, body=body)


def _ensure_turn(status: Status, session: Session, hook: Hook) -> None:
    if not session.open_turn:
        status.begin_turn(session)
    if hook.turn_key:
        _remember_key(session, hook)
    if hook.reply is not None:
        status.keep_reply(session, session.open_turn, hook.reply)


def _dialog_stays(status: Status, session: Session, hook: Hook) -> bool:
    """Whether a dialog is on screen that this hook says nothing about."""
    return status.wire.agent_lifecycle == "waiting" and (
        session.program_state == "blocked" or session.dialog_by != _speaker(hook)
    )


def _speaker(hook: Hook) -> str:
    return "" if hook.subagent is None else f"subagent {hook.subagent}"


def _start(status: Status, session: Session, hook: Hook) -> None:
    idle = status.wire.agent_lifecycle not in machine.BUSY and hook.moment is Moment.START
    status.apply(_report(status, hook, "claim", lifecycle="inactive" if idle else None))


def _prompt(status: Status, session: Session, hook: Hook) -> str | None:
    if hook.subagent is not None:
        return "ignored: a subagent's prompt"
    if session.open_turn and session.prompted and hook.turn_key not in session.turn_keys:
        if session.held and not hook.steers:
            status.end_turn(session, "done")
        elif not hook.steers and session.program_state is None:
            status.end_turn(session, "interrupted")  # Nothing told us of its end.
    _ensure_turn(status, session, hook)
    session.prompted, session.held = True, False
    status.tab.prompt_count += 1
    status.tab.has_draft = False
    stays = status.wire.agent_lifecycle == "waiting" and session.program_dialogs > 0
    if not (stays and session.program_state == "blocked"):
        _show(status, session, hook, "working", attention="clear")
    return None


def _activity(status: Status, session: Session, hook: Hook) -> str | None:
    waiting = status.wire.agent_lifecycle == "waiting"
    if _dialog_stays(status, session, hook):
        return "ignored: a dialog is open"
    if hook.subagent is not None:
        if not waiting:
            return "ignored: a subagent's work"
        lifecycle: Lifecycle = "working" if session.open_turn else "finished"
        _show(status, session, hook, lifecycle, attention="clear")
        return None
    if not session.open_turn and not hook.turn_key and hook.moment is Moment.ACTIVITY:
        return "ignored: no turn is open"
    _ensure_turn(status, session, hook)
    if hook.moment is Moment.TOOL_START:
        session.held = False  # Its background work has woken it.
    clears = waiting or hook.moment is Moment.CONTINUE
    _show(status, session, hook, "working", attention="clear" if clears else "preserve")
    return None


def _dialog(status: Status, session: Session, hook: Hook) -> str | None:
    if hook.subagent is None:
        _ensure_turn(status, session, hook)
    session.hook_dialogs += 1
    session.dialog_by = _speaker(hook)
    if session.hook_dialogs <= session.program_dialogs:
        _show(status, session, hook, None)
        return "the terminal told us first"
    if status.wire.agent_lifecycle == "waiting":
        _show(status, session, hook, None)
    else:
        _alert(status, session, hook, "waiting", hook.body)
    return None


def _dialog_reminder(status: Status, session: Session, hook: Hook) -> str | None:
    told = session.program_state is not None or session.hook_dialogs > 0
    if told or status.wire.agent_lifecycle != "working":
        return "ignored: a reminder"
    _alert(status, session, hook, "waiting", hook.body)
    return None


def _idle_reminder(status: Status, session: Session, hook: Hook) -> str | None:
    if status.wire.agent_lifecycle != "working" or session.held:
        return "ignored: a reminder"
    _alert(status, session, hook, "finished", hook.body)
    status.end_turn(session, "done")
    return None


def _stop(status: Status, session: Session, hook: Hook) -> str | None:
    if hook.subagent is not None:
        return "ignored: a subagent's end"
    _ensure_turn(status, session, hook)
    session.prompted = True
    if status.wire.agent_lifecycle == "waiting" and session.dialog_by:
        session.held, session.grace_until = True, None
        return "held: a subagent's dialog is open"
    if hook.moment is Moment.PAUSE:
        session.held, session.grace_until = True, None
        _show(status, session, hook, "working")
    else:
        _alert(status, session, hook, "finished", TURN_COMPLETE)
        status.end_turn(session, "done")
    return None


def _failure(status: Status, session: Session, hook: Hook) -> str | None:
    if hook.subagent is not None:
        return "ignored: a subagent's failure"
    _ensure_turn(status, session, hook)
    _alert(status, session, hook, "failed", hook.body)
    status.end_turn(session, "failed", hook.body)
    return None


def _interrupt(status: Status, session: Session, hook: Hook) -> str | None:
    if status.wire.agent_lifecycle not in machine.BUSY and not session.open_turn:
        return "ignored: no turn is open"
    if session.open_turn or session.stirred_at:
        _ensure_turn(status, session, hook)
    _show(status, session, hook, "finished", attention="clear")
    status.end_turn(session, "interrupted")
    return None


def _notice(status: Status, session: Session, hook: Hook) -> None:
    _alert(status, session, hook, None, hook.body)


def _remark(status: Status, session: Session, hook: Hook) -> None:
    if hook.reply is not None and session.open_turn:
        status.keep_reply(session, session.open_turn, hook.reply)
    _show(status, session, hook, None)


def _end(status: Status, session: Session, hook: Hook) -> None:
    if session.held:
        status.end_turn(session, "done")  # It had answered, and chose to leave the rest.
    status.release(session)


RULES: dict[Moment, Callable[[Status, Session, Hook], str | None]] = {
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
    Moment.INTERRUPT: _interrupt,
    Moment.NOTICE: _notice,
    Moment.REMARK: _remark,
    Moment.END: _end,
}


def take_silent_interrupt(status: Status, session: Session) -> None:
    """The transcript shows an Esc or a No that no hook and no report told us of."""
    status.show(session, "finished", attention="clear", detail="interrupt")
    status.end_turn(session, "interrupted")
    status.note("transcript", f"{session.source} interrupted")
