"""The UI in a PTY, beside an attached tmux client. Each shows a shell."""

import time

import psutil

from bench.common import Result, cpu_share, percentile, running_machine
from tests.harness.terminal import Terminal

KEYS, SIZE = 300, {"cols": 160, "rows": 45}
LETTERS = "αβγδεζηθικλμνξπρστυφχψω"  # Nothing else on the screen uses them.
FLOOD = "yes a line of output that never ends"


def until(terminal, condition):
    started = time.perf_counter()
    while not condition():
        terminal.output = b""
        terminal.pump(0.05)
        assert time.perf_counter() - started < 30, terminal.text()
    return (time.perf_counter() - started) * 1000


def echo_p99(terminal):
    samples = []
    for number in range(KEYS):
        letter = LETTERS[number % len(LETTERS)]
        terminal.type(letter)
        samples.append(until(terminal, lambda letter=letter: letter.encode() in terminal.output))
        terminal.type("\x7f")
        while terminal.pump(0.02):
            pass
    return percentile(samples, 0.99)


def interrupt_time(terminal):
    terminal.type(f"{FLOOD}\r")
    flooding_until = time.perf_counter() + 1
    until(terminal, lambda: time.perf_counter() > flooding_until)
    terminal.type("\x03")
    return until(terminal, lambda: "READY>" in terminal.text())


def measure():
    with running_machine() as machine:
        machine.write(".bashrc", "PS1='READY>'\n")
        machine.call("tab.close", tab_id="1")
        machine.shell()
        machine.run(*machine.tmux, "new-window", "bash")
        machine.run(*machine.tmux, "set", "-g", "status-right", "")
        terminals, paints = [], []
        for argv in (["roost"], [*machine.tmux, "-u", "attach"]):
            times = []
            for last in (False, False, True):
                terminal = Terminal(machine, *argv, **SIZE)
                times.append(until(terminal, lambda terminal=terminal: "READY>" in terminal.text()))
                if not last:
                    terminal.process.terminate()
                    terminal.wait_exit()
            terminals.append(terminal)
            paints.append(times)

        def both(name, unit, take, rounds=1):
            ours, theirs = ([take(terminal) for _ in range(rounds)] for terminal in terminals)
            return Result(f"UI: {name}", unit, ours, theirs, "tmux")

        yield Result("UI: first paint (under 1,000)", "ms", *paints, "tmux")
        yield both("key to echo, p99 (under 16)", "ms", echo_p99)
        idle = cpu_share([psutil.Process(terminals[0].process.pid)], 5)
        yield Result("UI: idle CPU", "%", [idle], target="<= 1")
        yield both("Ctrl-C stops a visible flood (under 200)", "ms", interrupt_time, 3)

        flooding = machine.open(*FLOOD.split(), activate=False)
        ours = echo_p99(terminals[0])
        machine.call("tab.close", tab_id=flooding)
        machine.run(*machine.tmux, "new-window", "-d", FLOOD)
        yield Result(
            "UI: key to echo beside a flood, p99 (under 50)",
            "ms",
            [ours],
            [echo_p99(terminals[1])],
            "tmux",
        )
