"""Put the scripted agent on a machine, and drive it."""

import re
import shlex
import sys
from pathlib import Path

from roostd.brands.base import hook_command
from tests.harness.live import paste, turn_count
from tests.harness.machine import wait_for


def install(machine, name="agent"):
    script = Path(__file__).with_name("scripted_agent.py")
    command = shlex.join([sys.executable, "-IS", str(script), hook_command("claude")])
    machine.write(f".local/bin/{name}", f'#!/bin/sh\nexec {command} "$@"\n', 0o755)
    return machine


def start(machine, *shell):
    """Run it at a shell's prompt, or with no shell as the tab's own program."""
    tab = install(machine).open(*(shell or ["agent"]))
    if shell:
        machine.type(tab, f"{machine.bin}/agent\r")
    machine.wait_text(tab, " ready")
    machine.wait_tab(tab, hook_active=True)
    return tab


def prompt(machine, tab, text):
    """Submit a prompt, and wait for its turn. Enter is repeated only when the agent drops one."""

    def count(words):
        return printed(machine, tab).count(words)

    def wait(condition):
        wait_for(condition, lambda: machine.screen(tab))

    def press():
        dropped = count("too soon")
        machine.type(tab, "\r")
        wait(lambda: turn_count(machine, tab) > before or count("too soon") > dropped)

    before, echoed = turn_count(machine, tab), count("[201~")
    paste(machine, tab, text)
    wait(lambda: count("[201~") > echoed)
    while turn_count(machine, tab) == before:
        press()


def printed(machine, tab):
    dump = machine.call("tab.dump", tab_id=tab, scrollback=9999)
    return "".join(dump.get("scrollback_text", []) + dump["rows_text"])


def pid_of(machine, tab):
    return int(re.findall(r"agent (\d+) ready", printed(machine, tab))[-1])
