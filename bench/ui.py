"""The UI in a PTY, beside an attached tmux client. Each shows a shell.

The start is timed from the exec of `roost`, with the daemon running and bytecode cached, to the
echo of a key that is typed as soon as the shell's prompt shows. Its peer is `python -c pass` in
the same kind of PTY. The other rows time a key's echo, and Ctrl-C in a flood.
"""

import sys
import time

from bench.common import Result, compare, percentile, running_machine
from tests.harness.terminal import Terminal

STARTS = 9
KEYS, SIZE = 150, {"cols": 160, "rows": 45}
LETTERS = "αβγδεζηθικλμνξπρστυφχψω"  # Nothing else on the screen uses them.
FLOOD = "yes a line of output that never ends"


def until(terminal, condition):
    started = time.perf_counter()
    while not condition():
        terminal.output = b""
        terminal.pump(0.05)
        assert time.perf_counter() - started < 30, terminal.text()
    return (time.perf_counter() - started) * 1000


def at_the_gate(machine, *argv):
    """A terminal that runs `argv` at the next Enter, so that making it is not timed."""
    script = 'echo GATE; read -r _; "$@"; echo ENDED; read -r _'
    terminal = Terminal(machine, "sh", "-c", script, "sh", *argv, **SIZE)
    until(terminal, lambda: "GATE" in terminal.text())
    terminal.type("\r")
    return terminal


def start_to_echo(machine):
    terminal, started = at_the_gate(machine, "roost"), time.perf_counter()
    until(terminal, lambda: b"READY>" in terminal.output)
    terminal.type(LETTERS[0])
    until(terminal, lambda: LETTERS[0].encode() in terminal.output)
    took = (time.perf_counter() - started) * 1000
    terminal.type("\x7f")
    until(terminal, lambda: LETTERS[0] not in terminal.text())
    terminal.type("\x02d")
    until(terminal, lambda: "ENDED" in terminal.text())
    return took


def bare_python(machine):
    terminal = at_the_gate(machine, sys.executable, "-c", "pass")
    return until(terminal, lambda: b"ENDED" in terminal.output)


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
        machine.configure("agent-hooks = claude\n")
        machine.call("tab.close", tab_id="1")
        machine.shell()
        machine.run(*machine.tmux, "new-window", "bash")
        machine.run(*machine.tmux, "set", "-g", "status-right", "")
        start_to_echo(machine)  # It writes the bytecode, as an install does.
        yield compare(
            "UI: from its start to a key's echo",
            "ms",
            lambda: start_to_echo(machine),
            lambda: bare_python(machine),
            "python -c pass",
            target="<= 25",
            rounds=STARTS,
        )
        clients = (["roost"], [*machine.tmux, "-u", "attach"])
        terminals = [Terminal(machine, *argv, **SIZE) for argv in clients]
        for terminal in terminals:
            terminal.wait_text("READY>")

        def both(name, unit, take, rounds=1):
            ours, theirs = ([take(terminal) for _ in range(rounds)] for terminal in terminals)
            return Result(f"UI: {name}", unit, ours, theirs, "tmux")

        yield both("key to echo, p99 (under 16)", "ms", echo_p99)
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
