"""Put the scripted agent on a machine, and drive it."""

import re
import shlex
import sys
from pathlib import Path

from roostd.brands.base import hook_command
from tests.harness.live import prompt

__all__ = ["install", "pid_of", "prompt", "start"]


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


def pid_of(machine, tab):
    return int(re.findall(r"agent (\d+) ready", machine.screen(tab))[-1])
