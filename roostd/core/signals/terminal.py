"""OSC 7501, by which a program tells its terminal what it is doing."""

from dataclasses import dataclass

from roost_protocol.shapes import DialogKind
from roostd.core import reconcile
from roostd.core.agent import BY_HAND, Agent, Matter, ProgramState
from roostd.core.changes import WatchProcess
from roostd.core.model import Process
from roostd.core.status import Status

UNNAMED_SOURCE = "program"
NEEDS = {
    "permission": "Needs permission",
    "question": "Has a question",
    "auth": "Needs you to sign in",
}
KINDS: dict[str, DialogKind] = {"question": "question", "auth": "start-up"}


@dataclass(frozen=True)
class ProgramStatus:
    state: ProgramState
    source: str = ""
    # Empty for the program as a whole, else a path to one of its parts.
    id: str = ""
    kind: str = ""
    message: str = ""


def take_program_status(status: Status, record: ProgramStatus, job: Process | None) -> None:
    """`job` leads the terminal's foreground job, unless that is the tab's own program."""
    status.signal = "terminal"
    agent = _agent_of(status, record, job)
    state = _state_of(agent, record) if agent else None
    if agent is None or state is None:
        return
    own_previous = agent.terminal.own_state
    if not record.id:
        agent.terminal.own_state = state
    if state == agent.terminal.state:
        return
    previous, agent.terminal.state = agent.terminal.state, state
    message = record.message or NEEDS.get(record.kind, "") * (state == "blocked")
    if not record.id:
        reconcile.make_up_for_working(status, agent, own_previous, record.kind)
    reconcile.terminal_said(status, agent, previous, message)
    if state == "blocked" and record.kind in KINDS:
        for untold in (it for it in agent.dialogs if it.matter == Matter()):
            status.workspace.agents.keep_matter(agent, untold, Matter(KINDS[record.kind]))
    status.workspace.agents.save(agent)
    status.note(f"{agent.source} {state}")


def _agent_of(status: Status, record: ProgramStatus, job: Process | None) -> Agent | None:
    owner, source = status.agent, record.source or UNNAMED_SOURCE
    live = owner is not None and owner.present and owner.source not in BY_HAND
    if owner and live and record.source in ("", owner.source):
        return owner
    if record.state == "clear" or (record.id and record.state != "blocked"):
        return None
    # An owner that is itself known only from the terminal has just lost it.
    if owner and live and (owner.session.id or owner.terminal.state is None):
        status.drop(source, "", "claim", "not_owner")
        return None
    if owner and not owner.session.id and owner.is_in(source, ""):
        status.end(owner, "left")
    agent = status.claim(source, "", None, job)
    reconcile.claimed(status, agent)
    if job:
        agent.job = job
        status.workspace.changes.effects.append(WatchProcess(job))
    return agent


def _state_of(agent: Agent, record: ProgramStatus) -> ProgramState | None:
    """A part of the program matters only while it is the one that is blocked."""
    if not record.id or record.state == "blocked":
        agent.terminal.blocked_part = record.id
        return record.state
    if f"{agent.terminal.blocked_part}/".startswith(f"{record.id}/"):
        agent.terminal.blocked_part = ""
        return "working" if agent.open_turn else "idle"
    return None
