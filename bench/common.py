"""A throwaway daemon and tmux server, and the table that the results go in."""

import statistics
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.harness.machine import Machine, program

ROUNDS = 5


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


@contextmanager
def running_machine(**env):
    """A daemon, and beside it a tmux server that `machine.tmux` reaches."""
    machine = Machine(**env)
    try:
        machine.start()
        machine.tmux = [program("tmux"), "-S", str(machine.home / "tmux"), "-f", "/dev/null"]
        machine.run(*machine.tmux, "new-session", "-d", "-x", 120, "-y", 40, "cat")
        yield machine
    finally:
        machine.destroy()


def cpu_share(processes, seconds):
    """The percentage of one core that the processes use over the next `seconds`."""
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(seconds)
    return (sum(sum(process.cpu_times()[:2]) for process in processes) - before) / seconds * 100
