"""A tab's output with nobody attached, beside a detached tmux pane of the same size."""

import os
import time

from bench.common import compare, percentile, running_machine
from bench.reports import our_peer, subscribe, tmux_peer

MEGABYTES = 12
SAMPLES = {
    "plain": "The quick brown fox jumps over the lazy dog, and then it does so once more.\n",
    "SGR": "".join(f"\x1b[1;38;5;{n * 9}mword{n}\x1b[0m " for n in range(12)) + "\n",
    "redraw": "".join(
        f"\x1b[{row};1H\x1b[K\x1b[3{row % 8}m{'status ' * 12}" for row in range(1, 40)
    ),
}


def throughput(machine, start, path):
    """The program waits at one FIFO, and writes to it again when its output has been taken."""
    fifo = machine.home / "fifo"
    start("sh", "-c", f"read x <{fifo}; cat {path}; echo >{fifo}")
    fifo.write_text("\n")
    started = time.perf_counter()
    fifo.read_text()
    return path.stat().st_size / 1e6 / (time.perf_counter() - started)


def p99_beside_flood(peer, start, stop):
    flood, samples = start("yes"), []
    until = time.perf_counter() + 1
    while (started := time.perf_counter()) < until:
        peer.exchange(1)
        samples.append((time.perf_counter() - started) * 1000)
    stop(flood)
    return percentile(samples, 0.99)


def measure():
    with running_machine() as machine:
        os.mkfifo(machine.home / "fifo")

        def in_tmux(*argv):
            size = ("-x", 120, "-y", 40)
            return machine.run(
                *machine.tmux, "new-session", "-dP", *size, "--", *argv
            ).stdout.strip()

        for name, sample in SAMPLES.items():
            path = machine.write(name, sample * (MEGABYTES * 10**6 // len(sample)))
            yield compare(
                f"PTY output, {name}",
                "MB/s",
                lambda path=path: throughput(machine, machine.open, path),
                lambda path=path: throughput(machine, in_tmux, path),
                target=">= 1.2",
            )

        subscribe(machine)
        ours, theirs = our_peer(machine, machine.open("cat")), tmux_peer(machine)
        yield compare(
            "a report's p99 while a tab floods",
            "ms",
            lambda: p99_beside_flood(
                ours, machine.open, lambda tab: machine.call("tab.close", tab_id=tab)
            ),
            lambda: p99_beside_flood(
                theirs, in_tmux, lambda name: machine.run(*machine.tmux, "kill-session", "-t", name)
            ),
            target="<= 2",
        )
