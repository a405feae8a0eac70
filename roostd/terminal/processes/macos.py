"""Process facts on macOS."""

import ctypes
import os
import select
import struct
import sys
from contextlib import closing

import psutil

from roostd.terminal.processes import portable

assert sys.platform == "darwin"

PROC_PIDTASKINFO = 4
# `struct proc_taskinfo` in <sys/proc_info.h>, skipping all but `pti_numrunning`.
RUNNING_THREADS = struct.Struct("=88xi4x")

_libc = ctypes.CDLL(None)

started = portable.started
has_terminal = portable.has_terminal


def is_asleep(process: psutil.Process) -> bool:
    # Only threads sleep here. To psutil, every process that is not stopped or dead is running.
    info = ctypes.create_string_buffer(RUNNING_THREADS.size)
    filled = _libc.proc_pidinfo(process.pid, PROC_PIDTASKINFO, ctypes.c_uint64(0), info, len(info))
    if filled != len(info):
        raise psutil.AccessDenied(process.pid)
    return RUNNING_THREADS.unpack(info.raw) == (0,) and process.status() != psutil.STATUS_STOPPED


def exit_descriptor(pid: int) -> int:
    with closing(select.kqueue()) as queue:
        queue.control([select.kevent(pid, select.KQ_FILTER_PROC, fflags=select.KQ_NOTE_EXIT)], 0)
        return os.dup(queue.fileno())
