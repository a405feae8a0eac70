"""Facts from the process table. Any process may vanish while it is being looked at."""

import os
import select
import sys
from collections.abc import Callable
from contextlib import suppress

import psutil

from roostd.core.model import Process
from roostd.system.loop import Loop

MAX_ANCESTORS = 64
# Only where the kernel cannot tell us of an exit: Linux before 5.3.
EXIT_POLL_SECONDS = 0.5


def identify(pid: int) -> Process | None:
    """The running process with this pid."""
    try:
        found = psutil.Process(pid)
        return None if found.status() == psutil.STATUS_ZOMBIE else identity_of(found)
    except (psutil.Error, ValueError):
        return None


def identity_of(process: psutil.Process) -> Process:
    # Linux derives start times from the boot time, which moves whenever the clock is set.
    origin = psutil.boot_time() if sys.platform == "linux" else 0
    return Process(process.pid, round(process.create_time() - origin, 2))


def is_alive(process: Process) -> bool:
    return identify(process.pid) == process


def is_asleep(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() == psutil.STATUS_SLEEPING
    except (psutil.Error, ValueError):
        return False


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


def signal_group(leader: Process, number: int) -> None:
    if is_alive(leader):
        with suppress(OSError):
            os.killpg(leader.pid, number)


def watch_exit(loop: Loop, process: Process, callback: Callable[[], None]) -> None:
    """Call back once, and never from within this call, when `process` has exited."""
    try:
        fd = _exit_descriptor(process.pid)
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


def _exit_descriptor(pid: int) -> int:
    if sys.platform == "linux":
        if not hasattr(os, "pidfd_open"):
            raise OSError("this Python was built without pidfd_open")
        return os.pidfd_open(pid)
    else:  # noqa: RET505 - mypy follows platform checks only in this form.
        queue = select.kqueue()
        try:
            event = select.kevent(pid, select.KQ_FILTER_PROC, fflags=select.KQ_NOTE_EXIT)
            queue.control([event], 0)
            return os.dup(queue.fileno())
        finally:
            queue.close()


def _poll_for_exit(loop: Loop, process: Process, callback: Callable[[], None], wait: float) -> None:
    def look() -> None:
        if is_alive(process):
            _poll_for_exit(loop, process, callback, EXIT_POLL_SECONDS)
        else:
            callback()

    loop.call_later(wait, look)
