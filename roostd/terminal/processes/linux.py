"""Process facts on Linux."""

import os
from pathlib import Path

import psutil

from roostd.terminal.processes import portable

is_asleep = portable.is_asleep


def started(process: psutil.Process) -> float:
    # Stores hold this value, so it must stay the seconds since boot.
    return process.create_time() - psutil.boot_time()


def has_terminal(process: psutil.Process) -> bool:
    after_name = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2]
    return after_name.split()[4] != b"0"


def exit_descriptor(pid: int) -> int:
    if not hasattr(os, "pidfd_open"):
        raise OSError("this Python was built without pidfd_open")
    fd: int = os.pidfd_open(pid)
    return fd
