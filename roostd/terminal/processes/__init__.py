"""Facts from the process table. Any process may vanish while it is being looked at."""

import os
import sys
from collections.abc import Callable, Container
from contextlib import suppress

import psutil

from roostd.core.model import Process
from roostd.system.loop import Loop
from roostd.terminal.processes.facts import Facts

if sys.platform == "linux":
    from roostd.terminal.processes import linux as native
elif sys.platform == "darwin":
    from roostd.terminal.processes import macos as native
else:
    from roostd.terminal.processes import portable as native

_facts: Facts = native

MAX_ANCESTORS = 64
MAX_DESCENDANTS = 32
# Only where the kernel cannot tell us of an exit, as in Linux before 5.3.
EXIT_POLL_SECONDS = 0.5


def identify(pid: int) -> Process | None:
    """The running process with this pid."""
    try:
        found = psutil.Process(pid)
        return None if found.status() == psutil.STATUS_ZOMBIE else identity_of(found)
    except (psutil.Error, ValueError):
        return None


def identity_of(process: psutil.Process) -> Process:
    return Process(process.pid, round(_facts.started(process), 2))


def is_alive(process: Process) -> bool:
    return identify(process.pid) == process


def is_asleep(pid: int) -> bool:
    try:
        return _facts.is_asleep(psutil.Process(pid))
    except (psutil.Error, ValueError):
        return False


def has_terminal(process: psutil.Process) -> bool:
    return _facts.has_terminal(process)


def lineage(pid: int) -> list[psutil.Process]:
    """The process and its ancestors, nearest first."""
    chain: list[psutil.Process] = []
    with suppress(psutil.Error, ValueError):
        while pid > 1 and len(chain) < MAX_ANCESTORS:
            chain.append(psutil.Process(pid))
            pid = chain[-1].ppid()
    return chain


def cwd_of(pid: int) -> str | None:
    try:
        return psutil.Process(pid).cwd() or None
    except (psutil.Error, ValueError):
        return None


def command_of(pid: int) -> list[str]:
    try:
        return psutil.Process(pid).cmdline()
    except (psutil.Error, ValueError):
        return []


def commands_under(pid: int, skipped: Container[str]) -> list[list[str]]:
    """Of the process and its descendants, nearest first, less these programs and theirs."""
    pids = [pid] * (pid > 0)
    commands: list[list[str]] = []
    while pids and len(commands) < MAX_DESCENDANTS:
        command = command_of(pid := pids.pop(0))
        if command and os.path.basename(command[0]) not in skipped:
            commands.append(command)
            with suppress(psutil.Error):
                pids += [child.pid for child in psutil.Process(pid).children()]
    return commands


def jobs_of(shell: int) -> dict[int, int]:
    """A pid for each process group that the shell has started, running or suspended."""
    jobs: dict[int, int] = {}
    with suppress(psutil.Error, ValueError):
        for child in psutil.Process(shell).children():
            with suppress(OSError):
                if (group := os.getpgid(child.pid)) != shell and identify(child.pid):
                    jobs.setdefault(group, child.pid)
    return jobs


def signal_group(leader: Process, number: int) -> None:
    if is_alive(leader):
        with suppress(OSError):
            os.killpg(leader.pid, number)


def watch_exit(loop: Loop, process: Process, callback: Callable[[], None]) -> None:
    """Call back once, and never from within this call, when `process` has exited."""
    try:
        fd = _facts.exit_descriptor(process.pid)
    except OSError:
        _poll_for_exit(loop, process, callback, 0)
        return

    def exited() -> None:
        loop.forget(fd)
        os.close(fd)
        callback()

    if is_alive(process):  # Checked after opening, in case the pid had been reused.
        loop.when_readable(fd, exited)
    else:
        loop.call_later(0, exited)


def _poll_for_exit(loop: Loop, process: Process, callback: Callable[[], None], wait: float) -> None:
    def look() -> None:
        if is_alive(process):
            _poll_for_exit(loop, process, callback, EXIT_POLL_SECONDS)
        else:
            callback()

    loop.call_later(wait, look)
