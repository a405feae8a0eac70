"""How the shell and the process table move a tab: prompts, exits and job control."""

from roost_protocol.ops.agents import AgentReport
from roostd.core import report as machine
from roostd.core.model import Process, Session
from roostd.core.status import Status
from roostd.core.workspace import Workspace


def take_mark(status: Status, body: str, foreground: int) -> None:
    """Apply an OSC 133 body. `foreground` is the process group that has the terminal now."""
    session = status.session
    if session and session.process and _holds_terminal(session, foreground):
        # The agent printed it (pi does), or it is a stale one from before the agent began.
        body = "C" if status.wire.shell_state == "at_prompt" and body[:1] == "C" else ""
    before, left = status.snapshot(), False
    if not machine.apply_mark(status.wire, body):
        return
    if session and status.wire.shell_state == "at_prompt" and session.present:
        session.resting = before[3]
        _step_aside(status, session)
        # With no job to watch, or a prompt from inside the job (ssh), this is all we will hear.
        if session.job is None or session.job.pid == foreground:
            status.abandon_turn(session)
            left = session.program_state == "clear"
    if status.snapshot() != before:
        status.publish(before)
        status.note("shell", "command started" if body[0] == "C" else "prompt")
    if session and left:
        status.release(session)


def take_foreground(status: Status, foreground: int) -> None:
    """The terminal has changed hands, which any shell shows, with or without marks."""
    _reclaim_for_resumed(status, foreground)
    session = status.session
    if session is None or session.job is None or session.exited:
        return
    shell = status.tab.child
    if session.present and shell and foreground == shell.pid != session.job.pid:
        session.resting = status.wire.agent_lifecycle
        _step_aside(status, session)
        status.show(session, "inactive")
        status.note("process", "the shell has the terminal again")
    elif not session.present and foreground == session.job.pid:
        if session.process or session.open_turn:
            status.bring_back(session)
            status.note("process", "the agent has the terminal again")


def take_exit(workspace: Workspace, process: Process, now: float) -> None:
    """A watched process has exited. Its sessions stay on their tabs as labels."""
    for session in list(workspace.sessions):
        if process == (session.process or session.job):
            take_departure(workspace, session, now)


def take_departure(workspace: Workspace, session: Session, now: float) -> None:
    if session.exited:
        return
    session.exited = True
    workspace.sessions.save(session)
    if tab := workspace.tabs.get(session.tab_id):
        status = Status(workspace, tab, tab.wire, now)
        status.end_session(session)
        if status.session is session and session.program_state == "clear":
            status.release(session)
        elif status.session is session:
            status.show(session, "inactive")
            status.note("process", f"{session.source} exited")


def take_tab_end(status: Status) -> None:
    """The tab is closing, and every agent in it goes too."""
    for session in list(status.workspace.sessions):
        if session.tab_id == status.wire.id:
            session.tab_name = status.wire.title if status.wire.user_titled else ""
            status.end_session(session)


def _reclaim_for_resumed(status: Status, foreground: int) -> None:
    """`fg` may bring back an agent that lost the tab to another while it was suspended."""
    owner, shell = status.session, status.tab.child
    if (owner and _holds_terminal(owner, foreground)) or (shell and shell.pid == foreground):
        return
    for session in status.workspace.sessions:
        waits = session.tab_id == status.wire.id and session.id and not session.ended
        if waits and _holds_terminal(session, foreground):
            claim = AgentReport(status.wire.id, session.source, "claim", session.id, "inactive")
            if not machine.refusal(status.wire, claim):
                status.apply(claim)
            return


def _holds_terminal(session: Session, foreground: int) -> bool:
    return not session.exited and session.job is not None and session.job.pid == foreground


def _step_aside(status: Status, session: Session) -> None:
    session.present = False
    session.stirred_at = None
    status.workspace.sessions.save(session)
