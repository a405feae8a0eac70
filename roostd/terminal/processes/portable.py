"""Process facts from psutil alone. Two need its private parts, which the contract tests cover."""

from importlib import import_module
from typing import Any, cast

import psutil


def started(process: psutil.Process) -> float:
    # The public `create_time` adds however far the clock has been set since psutil was imported.
    return float(cast(Any, process)._proc.create_time(monotonic=True))


def has_terminal(process: psutil.Process) -> bool:
    if process.terminal() is None:
        # psutil lists the terminals once, and so misses each new one.
        import_module("psutil._psposix").get_terminal_map.cache_clear()
    return process.terminal() is not None


def is_asleep(process: psutil.Process) -> bool:
    return process.status() == psutil.STATUS_SLEEPING


def exit_descriptor(pid: int) -> int:
    raise OSError("psutil cannot tell of an exit")
