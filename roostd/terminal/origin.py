"""Work out which agent process ran a hook, and whether it is in the tab that the hook names."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

import psutil

from roostd.brands import Brand
from roostd.core.hook import Origin
from roostd.core.model import Pane, Process
from roostd.system.user import OPTED_IN
from roostd.terminal import processes
from roostd.terminal.environment import SHELLS


@dataclass(frozen=True)
class Misplaced:
    """The hook ran under something that has left its tab, so its tab id means nothing."""

    # Set if that is a server, which tabs can share.
    server: Process | None = None
    name: str = ""


def trace(
    brand: Brand, hook_pid: int | None, hint_pid: int, child: Process | None, foreground: int
) -> Origin | Misplaced:
    """Start from the hook while it still runs, else from the ancestor that it wrote down."""
    try:
        chain = _above_hook(hook_pid) or processes.lineage(hint_pid)
        if not chain or chain[0].status() == psutil.STATUS_ZOMBIE:
            return Origin(gone=hint_pid > 0)
        command = tuple(chain[0].cmdline())
        if (shared := brand.shared_server) and shared.argument in command[1:3]:
            return Misplaced(processes.identity_of(chain[0]), f"{brand.name} {shared.argument}")
        pids = [process.pid for process in chain]
        if child is None or child.pid not in pids:
            if (head := next(filter(_is_detached, chain), None)) is None:
                return Origin()
            # A multiplexer gives its agents terminals. One whose tab has just closed has none.
            if not processes.has_terminal(chain[0]):
                return Misplaced()
            return Misplaced(processes.identity_of(head), head.name().split(":")[0])
        agent, *ancestors = map(processes.identity_of, chain[: pids.index(child.pid) + 1])
        # An agent's own children are in its job. One that a tool call detached is not.
        group = os.getpgid(agent.pid)
        return Origin(
            agent,
            tuple(ancestors),
            processes.identify(foreground if foreground in pids else group),
            in_foreground=group == foreground
            or (foreground in pids and processes.has_terminal(chain[0])),
            command=command,
            variables=_values_of(brand.account_variables, chain[0]),
        )
    except (psutil.Error, OSError):
        return Origin(gone=True)


def trace_elsewhere(brand: Brand, hook_pid: int | None, hint_pid: int) -> Origin:
    """For an agent that may have no tab. With no `agent`, there is none to give a seat to."""
    try:
        chain = _above_hook(hook_pid) or processes.lineage(hint_pid)
        if not chain or chain[0].status() == psutil.STATUS_ZOMBIE:
            return Origin(gone=True)
        command = tuple(chain[0].cmdline())
        if (shared := brand.shared_server) and shared.argument in command[1:3]:
            return Origin()
        agent, *ancestors = map(processes.identity_of, chain)
        variables = _values_of(brand.account_variables, chain[0])
        return Origin(
            agent, tuple(ancestors), in_foreground=True, command=command, variables=variables
        )
    except (psutil.Error, OSError):
        return Origin(gone=True)


def pane_of(source: Origin, pane_id: str, tmux: str) -> Pane | None:
    """`tmux` is SOCKET,PID,SESSION. It counts only for a process below that server."""
    socket, *numbers = tmux.rsplit(",", 2)
    server = next((it for it in source.ancestors if [str(it.pid)] == numbers[:1]), None)
    if server is None or not re.fullmatch(r"%[0-9]{1,10}", pane_id) or not socket.isprintable():
        return None
    return Pane(os.path.join(processes.cwd_of(server.pid) or "/", socket), server, pane_id)


def has_opted_in(agent: Process) -> bool:
    """Whether it has the variables of `roost env`."""
    try:
        return OPTED_IN in psutil.Process(agent.pid).environ()
    except (psutil.Error, OSError):
        return False


def _above_hook(hook_pid: int | None) -> list[psutil.Process]:
    """The hook's ancestors, less the shells that run the installed command."""
    chain = processes.lineage(hook_pid)[1:] if hook_pid else []
    with suppress(psutil.Error):
        while (
            chain
            and chain[0].name() in (*SHELLS, "agent-hook")
            and "agent-hook" in " ".join(chain[0].cmdline())
        ):
            del chain[0]
        if chain and chain[0].cmdline():
            return chain
    return []


def _values_of(names: tuple[str, ...], process: psutil.Process) -> dict[str, str]:
    with suppress(psutil.AccessDenied):
        return {name: value for name, value in process.environ().items() if name in names}
    return {}


def _is_detached(process: psutil.Process) -> bool:
    """Such as tmux's server: it left the tab that started it, and took that tab's id along."""
    try:
        leads_session = os.getsid(process.pid) == process.pid
        return (
            leads_session
            and not processes.has_terminal(process)
            and "ROOST_TAB_ID" in process.environ()
        )
    except (psutil.Error, OSError):
        return False
