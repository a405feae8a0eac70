"""A throwaway daemon and tmux server, and the table that the results go in."""

import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import psutil

from tests.harness.machine import TOOLS, Machine, program

ROUNDS = 5
TMUX_PACKAGE = "tmux=3.6a"


@dataclass
class Result:
    """`target` bounds the ratio to the peer, or with no peer the figure itself."""

    name: str
    unit: str
    ours: list
    peer: list = field(default_factory=list)
    peer_name: str = ""
    target: str = ""

    def summary(self):
        ours = statistics.median(self.ours)
        peer = statistics.median(self.peer) if self.peer else None
        # Rounds alternate, so each pair saw the same load.
        pairs = zip(self.ours, self.peer, strict=False)
        ratio = statistics.median(a / b for a, b in pairs) if peer else None
        met = None
        if self.target:
            sign, bound = self.target.split()
            figure = ours if ratio is None else ratio
            met = figure >= float(bound) if sign == ">=" else figure <= float(bound)
        return {
            "name": self.name,
            "unit": self.unit,
            "median": ours,
            "min": min(self.ours),
            "max": max(self.ours),
            "peer": self.peer_name,
            "peer_median": peer,
            "ratio": ratio,
            "target": self.target,
            "met": met,
        }


def compare(name, unit, ours, peer, peer_name="tmux", target="", rounds=ROUNDS):
    pairs = [(ours(), peer()) for _ in range(rounds)]
    return Result(name, unit, [a for a, _ in pairs], [b for _, b in pairs], peer_name, target)


def percentile(samples, share):
    return sorted(samples)[int(share * (len(samples) - 1))]


@cache
def tmux_program():
    """conda-forge's, which is installed once if micromamba is here. Failing that, the system's."""
    prefix = TOOLS / "tmux"
    if not prefix.exists() and (micromamba := shutil.which("micromamba")):
        create = [micromamba, "create", "-qy", "-p", prefix, "-c", "conda-forge", TMUX_PACKAGE]
        subprocess.run(create, stdout=sys.stderr)
    return shutil.which("tmux", path=prefix / "bin") or program("tmux")


def tmux_version():
    return subprocess.check_output([tmux_program(), "-V"], text=True).strip()


def cpu_seconds(pid):
    """Of all its threads, without its children."""
    if sys.platform == "linux":  # The id that clock_getcpuclockid gives. psutil counts in 10 ms.
        return time.clock_gettime(~pid << 3 | 2)
    return sum(psutil.Process(pid).cpu_times()[:2])


def childrens_cpu_seconds(pid):
    return sum(psutil.Process(pid).cpu_times()[2:4])


@contextmanager
def running_machine(**env):
    """A daemon, and beside it a tmux server that `machine.tmux` reaches."""
    machine = Machine(**env)
    try:
        machine.start()
        machine.tmux = [tmux_program(), "-S", str(machine.home / "tmux"), "-f", "/dev/null"]
        machine.run(*machine.tmux, "new-session", "-d", "-x", 120, "-y", 40, "cat")
        yield machine
    finally:
        machine.destroy()


def cpu_share(processes, seconds):
    """The percentage of one core that the processes use over the next `seconds`."""
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(seconds)
    return (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / seconds * 100
