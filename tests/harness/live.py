"""Real agents against the mock model, in a network namespace that has only loopback."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.harness.machine import program, wait_for

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TOOLS = Path(os.environ.get("ROOST_TEST_TOOLS") or CACHE / "roostd-test-tools")
KEY = "sk-fake-not-a-real-key"


class Network:
    """A namespace with the mock model in it. Machines that join it run their commands there."""

    def __init__(self, machine, command="touch mock-ran.txt"):
        as_user = [] if os.getuid() == 0 else ["--user", "--map-current-user", "--keep-caps"]
        unshare = [program("unshare"), *as_user, "--net"]
        if subprocess.run([*unshare, "true"], capture_output=True).returncode:
            pytest.skip("cannot make a network namespace")
        self.log = machine.write("model.log", "")
        mock = machine.popen(
            *(*unshare, "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"),
            *(sys.executable, Path(__file__).with_name("mock_model.py")),
            *("--log", self.log, "--command", command, "--slow-seconds", 120),
            stderr=subprocess.DEVNULL,
        )
        self.url = mock.stdout.readline().strip()
        enter_user = ["--user", "--preserve-credentials"] if as_user else []
        self.prefix = [program("nsenter"), "--target", str(mock.pid), *enter_user, "--net"]

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def join(self, machine, *agents):
        """Install and configure these agents for a machine whose daemon has not started."""
        machine.prefix = self.prefix
        project = machine.home / "project"
        machine.run(program("git"), "init", "--quiet", project)
        for name in ("node", *agents):
            if not (TOOLS / "bin" / name).exists():
                pytest.skip(f"no {name}: run `make agents`")
            (machine.bin / name).symlink_to(TOOLS / "bin" / name)
        for name in agents:
            machine.env |= SET_UP[name](machine, self.url, str(project))
        return machine


def set_up_claude(machine, url, project):
    machine.write(".claude/settings.json", {"permissions": {"defaultMode": "default"}})
    machine.write(
        ".claude.json",
        {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "hasResetAutoModeOptInForDefaultOffer": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {project: {"hasTrustDialogAccepted": True}},
        },
    )
    switches = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_MAX_RETRIES")
    switches += ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY} | dict.fromkeys(switches, "1")


SET_UP = {"claude": set_up_claude}
# What each shows once it takes a prompt.
READY = {"claude": "? for shortcuts"}


def start_agent(machine, name, arguments="", shell=()):
    """Type the agent's name at a shell in a new tab."""
    tab = machine.open(*shell, cwd=str(machine.home / "project"))
    machine.type(tab, f"{name} {arguments}\r")
    machine.wait_text(tab, READY[name])
    return tab


def prompt(machine, tab, text):
    machine.type(tab, f"\x1b[200~{text}\x1b[201~")
    machine.wait_text(tab, text)
    machine.type(tab, "\r")


def answer(machine, tab, dialog, key="\r"):
    """Press a key until the dialog has gone: agents ignore one that comes as it opens."""
    machine.wait_text(tab, dialog)
    next_press = 0

    def answered():
        nonlocal next_press
        if dialog not in machine.screen(tab):
            return True
        if time.monotonic() > next_press:
            machine.type(tab, key)
            next_press = time.monotonic() + 1.5
        return False

    wait_for(answered, lambda: machine.screen(tab))
