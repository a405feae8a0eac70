"""The shell and the process table: prompts, job control and exits."""

from roost_protocol.limits import OUTLASTS_PROMPT
from roostd.core import reconcile
from roostd.core.agent import Agent, State
from roostd.core.signals import report
from roostd.core.status import Status

# What a shell reports for a job that was stopped: 128 and a signal, on Linux or macOS.
STOPPED = range(145, 151)


def take_mark(status: Status, body: str, foreground: int) -> bool:
    """Apply an OSC 133 body, and say if it is a known mark. `foreground` has the terminal now."""
    status.signal, agent, mark = "shell", status.agent, body[:1]
    before = (status.wire.shell_state, status.wire.agent_lifecycle)
    if mark == "C" and before[0] == "at_prompt" and _is_a_result(agent):
        reconcile.shell_is_back(status, agent, shell="foreground_process")
    elif mark in ("A", "B", "D") and _is_a_result(agent) and status.wire.has_notification:
        status.show(shell="at_prompt")
    elif mark == "C":
        if before[0] == "at_prompt" or not _is_its_own(agent, foreground):
            status.show(shell="foreground_process")
    elif mark in ("A", "B", "D") and not _is_its_own(agent, foreground):
        _note_exit_status(status, body)
        # With no job to watch, or a prompt from inside the job (ssh), this is all we will hear.
        final = agent is not None and (agent.job is None or agent.job.pid == foreground)
        reconcile.shell_is_back(status, agent, shell="at_prompt", for_good=final)
    if before != (status.wire.shell_state, status.wire.agent_lifecycle):
        status.note("command started" if mark == "C" else "prompt")
    return mark in ("A", "B", "C", "D")


def take_seen(status: Status) -> None:
    """The tab's alert has been seen, which ends a result that outlasted the prompt."""
    if status.wire.shell_state == "at_prompt" and _is_a_result(status.agent):
        status.signal = "shell"
        reconcile.shell_is_back(status, status.agent)
        status.note("its result was seen")


def take_foreground(status: Status, foreground: int) -> None:
    """The terminal has changed hands, which any shell shows, with or without marks."""
    status.signal, agent, shell = "process", status.agent, status.tab.child
    if shell and foreground == shell.pid:
        if agent and agent.present and agent.job and agent.job.pid != foreground:
            reconcile.shell_is_back(status, agent)
            status.note("the shell has the terminal again")
    elif not (agent and holds_terminal(agent, foreground)):
        agent = _resumed_by_fg(status, foreground)
    if agent and agent.state is State.SUSPENDED and holds_terminal(agent, foreground):
        if agent.process or agent.open_turn:
            reconcile.bring_back(status, agent)
            status.note("the agent has the terminal again")


def take_exit(status: Status, agent: Agent) -> None:
    """Its process has exited. It stays on its tab as a label."""
    status.signal = "process"
    status.end(agent, "exited")
    if status.agent is agent and agent.terminal.state == "clear":
        status.release(agent)
    elif status.agent is agent:
        status.show()
        status.note(f"{agent.source} exited")


def take_tab_end(status: Status, exit_status: int | None, *, exited: bool) -> list[Agent]:
    """Every agent in the tab goes too. Return those whose last screen this is."""
    status.signal, wire, agents = "process", status.wire, status.workspace.agents
    if exited and exit_status and status.tab.spawned and not agents.newest_in(wire.id):
        status.new_agent("shell")  # A shell is no agent, but its failure is worth keeping.
    ending = agents.live_in(wire.id)
    for agent in ending:
        status.end(agent, "exited" if exited else "closed")
    if newest := agents.newest_in(wire.id):
        newest.tab_name = wire.title if wire.user_titled else ""
        agents.save(newest)
        if exited and (newest in ending or not status.tab.runs_shell):
            newest.exit_status = exit_status
            ending.append(newest)
    return ending


def _is_a_result(agent: Agent | None) -> bool:
    is_over = agent is not None and agent.state in (State.FINISHED, State.FAILED)
    return is_over and agent is not None and OUTLASTS_PROMPT in agent.session.metadata


def _is_its_own(agent: Agent | None, foreground: int) -> bool:
    """Some agents print marks themselves, and one may be left over from before it began."""
    if agent is None or not holds_terminal(agent, foreground):
        return False
    # One that is known by its screen alone was found in the process table, and is not behind ssh.
    return agent.process is not None or (agent.screen is not None and not agent.is_told)


def _note_exit_status(status: Status, mark: str) -> None:
    code, tab = mark.removeprefix("D;").partition(";")[0], status.tab
    if code.isascii() and code.isdecimal() and len(code) <= 3:
        agent = status.workspace.agents.by_id.get(tab.foreground_agent_id)
        tab.foreground_agent_id = ""
        if agent and int(code) not in STOPPED:
            agent.exit_status = int(code)
            status.workspace.agents.save(agent)


def _resumed_by_fg(status: Status, foreground: int) -> Agent | None:
    """`fg` may bring back an agent that lost the tab to another while it was suspended."""
    for agent in status.workspace.agents.live_in(status.wire.id):
        waits = agent.state is State.SUSPENDED and agent.session.id
        if waits and holds_terminal(agent, foreground):
            if not report.is_nested(status.wire, agent.source):
                status.claim(agent.source, agent.session.id, agent.process, agent.job)
                reconcile.claimed(status, agent)
                return agent
    return None


def holds_terminal(agent: Agent, foreground: int) -> bool:
    return agent.state is not State.ENDED and agent.job is not None and agent.job.pid == foreground
