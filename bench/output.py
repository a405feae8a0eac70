"""A tab's output with nobody attached, beside a detached tmux pane.

Both are 120 by 40, with 10,000 rows of scrollback. The program has the name of an agent whose
state comes from screen rules. It prints a file, which is timed, and then a recorded screen of that
agent at work, which the rules must recognise. The recordings hold text, so the agent's sample
draws each screen as such agents do: in one update, erasing row by row, with colours and a title.
"""

import os
import time

from bench.common import compare, percentile, running_machine
from bench.reports import our_peer, subscribe, tmux_peer
from roostd.system.limits import SCROLLBACK_ROWS
from tests.harness.machine import REPOSITORY, program, wait_for

MEGABYTES, COLUMNS, ROWS = 8, 120, 40
AGENT = "gemini"
SCREENS = next((REPOSITORY / "tests/recordings").glob(f"{AGENT}-*/screens"))
LAST_WORDS = "that was all"


def frame(path):
    rows = path.read_text().rstrip().split("\n")[1 - ROWS :]
    erasure = "\x1b[2K\x1b[1A" * len(rows) + "\x1b[2K\x1b[G"
    drawn = "".join(f"\x1b[38;2;{y * 6};180;250m{row}\x1b[39m\n" for y, row in enumerate(rows))
    return f"\x1b[?2026h\x1b]0;project\x07{erasure}{drawn}\x1b[?2026l"


SAMPLES = {
    "an agent's redraws": "".join(map(frame, sorted(SCREENS.glob("working-*")))),
    "plain": "The quick brown fox jumps over the lazy dog, and then it does so once more.\n",
    "SGR": "".join(f"\x1b[1;38;5;{n * 9}mword{n}\x1b[0m " for n in range(12)) + "\n",
}


def throughput(machine, start, path):
    """The program waits at one FIFO, and writes to it again when its output has been taken."""
    fifo, ending = machine.home / "fifo", machine.home / "ending"
    script = f"read x <{fifo}; cat {path}; echo >{fifo}; cat {ending}; read x"
    place = start(machine.bin / AGENT, "-c", script)
    fifo.write_text("\n")
    started = time.perf_counter()
    fifo.read_text()
    return place, path.stat().st_size / 1e6 / (time.perf_counter() - started)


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

        (machine.bin / AGENT).symlink_to(program("sh"))
        working = frame(SCREENS / "working-reply.txt")
        machine.write("ending", f"\x1b[H\x1b[2J{working}{LAST_WORDS}")
        machine.run(*machine.tmux, "set", "-g", "history-limit", SCROLLBACK_ROWS)

        def in_tab(*argv):
            return machine.open(*argv, cols=COLUMNS, rows=ROWS)

        def in_tmux(*argv):
            options = ("-dP", "-x", COLUMNS, "-y", ROWS)
            return machine.run(*machine.tmux, "new-session", *options, "--", *argv).stdout.strip()

        def our_rate(path):
            tab, rate = throughput(machine, in_tab, path)
            machine.wait_text(tab, LAST_WORDS)
            machine.wait_lifecycle(tab, "working")
            machine.call("tab.close", tab_id=tab)
            return rate

        def tmux_rate(path):
            name, rate = throughput(machine, in_tmux, path)
            capture = (*machine.tmux, "capture-pane", "-pt", name)
            wait_for(lambda: LAST_WORDS in machine.run(*capture).stdout)
            machine.run(*machine.tmux, "kill-session", "-t", name)
            return rate

        for name, sample in SAMPLES.items():
            path = machine.write("sample", sample * (MEGABYTES * 10**6 // len(sample.encode())))
            yield compare(
                f"A tab's output, {name}",
                "MB/s",
                lambda path=path: our_rate(path),
                lambda path=path: tmux_rate(path),
                target=">= 1.5",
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
