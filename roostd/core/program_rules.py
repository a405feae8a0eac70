"""How OSC 7501 moves a tab.

Most reports have a twin among the hooks, which may come first or second, so each rule does only
what is still undone. Three things have to wait, and `wake` settles them: `working` may be a false
start, `done` leaves the Stop hook a moment to decide, and `clear` may be only a Ctrl-Z.
"""

from collections.abc import Callable

from roost_protocol.ops.agents import AgentReport
from roost_protocol.shapes import Lifecycle
from roostd.core import report as machine
from roostd.core.changes import WakeAt, WatchProcess
from roostd.core.model import Process, ProgramState, Session
from roostd.core.program_status import ProgramStatus
from roostd.core.status import TURN_COMPLETE, Status

# Claude's /clear is `working` for about 40 ms.
FALSE_START_SECONDS = 0.4
STOP_GRACE_SECONDS = 0.5
LEAVING_SECONDS = 0.5
# OpenCode 2 says `idle` however a turn ends, and does not wait for the hook that tells how.
ENDS_TURNS_WITH_IDLE = frozenset({"opencode"})
TRAILING_HOOK_SECONDS = 5.0
UNNAMED_SOURCE = "program"
NEEDS = {
    "permission": "Needs permission",
    "question": "Has a question",
    "auth": "Needs you to sign in",
}


def take_program_status(status: Status, record: ProgramStatus, job: Process | None) -> None:
    """`job` leads the terminal's foreground job, unless that is the tab's own shell."""
    session = _session_of(status, record, job)
    state = _state_of(session, record) if session else None
    if session is None or state is None:
        return
    previous, session.program_state = session.program_state, state
    if state == previous:
        return
    if session.grace_until and session.hooked and session.source in ENDS_TURNS_WITH_IDLE:
        if state != "clear":
            session.grace_until = None  # Its hooks will end the one turn and begin the next.
    elif session.grace_until and state != "error":
        _finish(status, session)
    RULES[state](status, session, record, previous)
    status.workspace.sessions.save(session)
    status.note("terminal", f"{session.source} {state}")


def wake(status: Status) -> None:
    if (session := status.session) is None:
        return
    if session.program_state == "clear" and session.present:
        status.release(session)
    elif session.grace_until and session.grace_until <= status.now:
        _finish(status, session)
        status.note("timer", f"no Stop hook followed `{session.program_state}`")
    elif session.stirred_at and not session.hooked:
        if session.stirred_at + FALSE_START_SECONDS <= status.now:
            status.begin_turn(session)


def _session_of(status: Status, record: ProgramStatus, job: Process | None) -> Session | None:
    owner = status.session
    live = owner is not None and owner.present and owner.source not in machine.BY_HAND
    if owner and live and record.source in ("", owner.source):
        return owner
    if record.state == "clear" or (record.id and record.state != "blocked"):
        return None
    claim = AgentReport(
        status.wire.id, record.source or UNNAMED_SOURCE, "claim", lifecycle="inactive"
    )
    # An owner that is itself known only from the terminal has just lost it.
    if owner and live and (owner.id or owner.program_state is None):
        status.drop("terminal", claim, "not_owner")
        return None
    if owner and not owner.id:
        owner.exited = True
    status.apply(claim)
    session = status.session
    assert session is not None
    session.job = job
    if job:
        status.workspace.changes.effects.append(WatchProcess(job))
    return session


def _state_of(session: Session, record: ProgramStatus) -> ProgramState | None:
    """A part of the program matters only while it is the one that is blocked."""
    if not record.id or record.state == "blocked":
        session.blocked_part = record.id
        return record.state
    if f"{session.blocked_part}/".startswith(f"{record.id}/"):
        session.blocked_part = ""
        return "working" if session.open_turn else "idle"
    return None


def _alert(status: Status, session: Session, lifecycle: Lifecycle, body: str) -> None:
    title = status.workspace.agent_titles.get(session.source, session.source)
    status.show(session, lifecycle, attention="set", title=title, body=body)


def _wake_in(status: Status, seconds: float) -> float:
    status.workspace.changes.effects.append(WakeAt(status.wire.id, status.now + seconds))
    return status.now + seconds


def _finish(status: Status, session: Session) -> None:
    if session.present:
        _alert(status, session, "finished", TURN_COMPLETE)
    status.end_turn(session, "done")


def _has_turn_to_end(status: Status, session: Session, previous: ProgramState | None) -> bool:
    """Open one if this ending is the first that we hear of it."""
    unannounced = previous is None and status.wire.agent_lifecycle == "inactive"
    if not session.open_turn and (session.stirred_at or unannounced):
        status.begin_turn(session)
    return bool(session.open_turn)


def _working(
    status: Status, session: Session, record: ProgramStatus, previous: ProgramState | None
) -> None:
    if not session.open_turn and not session.stirred_at:
        session.stirred_at, session.resting = status.now, status.wire.agent_lifecycle
        session.program_dialogs = 0
        _wake_in(status, FALSE_START_SECONDS)
    elif status.wire.agent_lifecycle == "waiting" and previous != "blocked":
        return  # The hook has run ahead, to a dialog that the terminal has yet to report.
    status.show(session, "working", attention="clear")


def _blocked(
    status: Status, session: Session, record: ProgramStatus, previous: ProgramState | None
) -> None:
    if session.stirred_at and not session.hooked:
        status.begin_turn(session)
    session.program_dialogs += 1
    session.ready &= bool(session.open_turn)
    if status.wire.agent_lifecycle != "waiting":
        _alert(
            status, session, "waiting", record.message or NEEDS.get(record.kind, "Needs your input")
        )


def _done(
    status: Status, session: Session, record: ProgramStatus, previous: ProgramState | None
) -> None:
    session.ready = True
    if session.held or not _has_turn_to_end(status, session, previous):
        _leave_dialog(status, session)
    elif session.hooked and status.wire.agent_lifecycle in machine.BUSY:
        session.grace_until = _wake_in(status, STOP_GRACE_SECONDS)
    else:
        _finish(status, session)


def _error(
    status: Status, session: Session, record: ProgramStatus, previous: ProgramState | None
) -> None:
    session.ready = True
    if _has_turn_to_end(status, session, previous):
        _alert(status, session, "failed", record.message or "Stopped with an error")
        status.end_turn(session, "failed", record.message)
    else:
        _leave_dialog(status, session)


def _idle(
    status: Status, session: Session, record: ProgramStatus, previous: ProgramState | None
) -> None:
    session.ready = True
    if session.open_turn and session.source in ENDS_TURNS_WITH_IDLE:
        grace = TRAILING_HOOK_SECONDS if session.hooked else STOP_GRACE_SECONDS
        session.grace_until = _wake_in(status, grace)
    elif session.open_turn and not session.held:
        status.show(session, "finished", attention="clear")
        status.end_turn(session, "interrupted")
    elif session.stirred_at:
        session.stirred_at = None
        rested = "inactive" if session.resting in machine.BUSY else session.resting
        status.show(session, rested, attention="clear")
    else:
        _leave_dialog(status, session)


def _leave_dialog(status: Status, session: Session) -> None:
    if status.wire.agent_lifecycle == "waiting":
        status.show(session, "working" if session.held else "inactive", attention="clear")


def _clear(
    status: Status, session: Session, record: ProgramStatus, previous: ProgramState | None
) -> None:
    if previous is None:  # Some other program is tidying up after itself.
        session.program_state = None
    elif session.job:
        # Codex also says this at Ctrl-Z (0.177.3). Whether it exits or stops shows in a moment.
        _wake_in(status, LEAVING_SECONDS)
    else:
        status.release(session)


RULES: dict[str, Callable[[Status, Session, ProgramStatus, ProgramState | None], None]] = {
    "working": _working,
    "blocked": _blocked,
    "done": _done,
    "error": _error,
    "idle": _idle,
    "clear": _clear,
}
