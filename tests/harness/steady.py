"""What keeps a test of real processes in order, however they are scheduled."""

import os
import re
import shutil
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from roost_protocol import RoostError
from roostd.daemon.hooks.spool import HOOK_FILES
from tests.harness.machine import PATIENCE_SECONDS, REPOSITORY, wait_for


@contextmanager
def stopped(pid):
    process = psutil.Process(pid)
    process.suspend()
    wait_for(lambda: process.status() == psutil.STATUS_STOPPED)
    try:
        yield
    finally:
        process.resume()


def idle_keeper(machine):
    """The keeper, once the daemon has handed it each tab's first screen.

    One that is stopped in the middle of that call holds up the whole daemon.
    """
    keeper = machine.keeper()

    def has_every_screen():
        with suppress(FileNotFoundError):
            held = map(os.readlink, Path(f"/proc/{keeper.pid}/fd").iterdir())
            return sum("roostd-screen" in it for it in held) == len(machine.tabs())

    if sys.platform == "linux":
        wait_for(has_every_screen)
    return keeper


def wait_answering(machine):
    """Its socket exists a moment before it listens."""

    def answers():
        with suppress(RoostError):
            return machine.pid()

    wait_for(answers, machine.log)


def wait_wired(machine):
    """A new daemon writes its wiring in a thread, and answers this once that is done."""
    machine.call("agent.announce")


def wait_prompt(machine, tab):
    """A shell reports `at_prompt` before it has drawn the prompt, or reads."""
    wait_for(lambda: machine.screen(tab).endswith(("$", "#", "%")), lambda: machine.screen(tab))


def with_patient_hooks(machine):
    """From now on `tab_env` names a copy of the hook script that waits for its answer.

    The real one gives up after a quarter of a second, which a busy machine can take.
    """
    if "tab_env" not in vars(machine):
        text, patience = (HOOK_FILES / "ask.py").read_text(), f"ANSWER_SECONDS = {PATIENCE_SECONDS}"
        ask = machine.write("patient/ask.py", re.sub(r"ANSWER_SECONDS = .*", patience, text))
        usual = machine.tab_env
        script = Path(usual("1")["ROOST_AGENT_HOOK"]).read_text()
        assert patience in ask.read_text() and "$D/ask.py" in script
        hook = machine.write("patient/agent-hook", script.replace("$D/ask.py", str(ask)), 0o700)
        machine.tab_env = lambda tab: usual(tab) | {"ROOST_AGENT_HOOK": str(hook)}
    return machine


def copy_package(folder):
    """Another test's Python may be writing `NAME.pyc.NUMBER`, which it then renames."""
    drafts = shutil.ignore_patterns("*.pyc.*")
    return shutil.copytree(REPOSITORY / "roostd", folder / "roostd", ignore=drafts)
