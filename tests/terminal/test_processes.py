"""The contract of `processes.facts`, for this OS's module and for the portable one."""

import os
import select
import subprocess
import sys

import psutil
import pytest

from roostd.core.model import Process
from roostd.terminal import processes
from roostd.terminal.processes import portable
from tests.harness.machine import wait_for

TAKE_TERMINAL = "import os; os.login_tty(0); os.read(0, 1)"


@pytest.fixture(autouse=True, params=[processes.native, portable], ids=["native", "portable"])
def facts(request, monkeypatch):
    monkeypatch.setattr(processes, "_facts", request.param)
    return request.param


@pytest.fixture
def start():
    children = []

    def run(*argv, stdin=subprocess.DEVNULL, **options):
        children.append(subprocess.Popen(argv, stdin=stdin, **options))
        return children[-1]

    yield run
    for child in children:
        child.kill()
        child.wait()


def test_a_process_is_alive_until_it_exits_even_unreaped(start):
    child = start("sleep", "600")
    known = processes.identify(child.pid)
    assert processes.is_alive(known)
    assert not processes.is_alive(Process(child.pid, known.started - 1))
    child.kill()
    wait_for(lambda: not processes.is_alive(known))
    child.wait()
    assert processes.identify(child.pid) is None and not processes.is_asleep(child.pid)


def test_setting_the_clock_changes_no_identity(monkeypatch):
    known, booted = processes.identify(os.getpid()), psutil.boot_time()
    monkeypatch.setattr(psutil._psplatform, "boot_time", lambda: booted + 3600)
    assert processes.is_alive(known)


if sys.platform == "linux":

    def test_what_the_first_release_stored_still_matches():
        started = round(psutil.Process().create_time() - psutil.boot_time(), 2)
        assert processes.is_alive(Process(os.getpid(), started))


def test_a_terminal_made_after_the_first_look_is_seen(start, monkeypatch):
    assert not processes.has_terminal(
        psutil.Process(start("sleep", "600", start_new_session=True).pid)
    )
    with monkeypatch.context() as patch:  # Else the new one could reuse a number that was listed.
        patch.setattr("glob.glob", lambda pattern: [])
        psutil._psposix.get_terminal_map.cache_clear()
        psutil._psposix.get_terminal_map()
    master, slave = os.openpty()
    child = start(sys.executable, "-c", TAKE_TERMINAL, stdin=slave)
    wait_for(lambda: processes.has_terminal(psutil.Process(child.pid)))
    os.close(slave)
    os.close(master)


def test_waiting_is_told_from_working(start, facts):
    if facts is portable and sys.platform == "darwin":
        pytest.xfail("psutil does not see threads sleep")
    waiting, working = start("sleep", "600"), start("sh", "-c", "while :; do :; done")
    wait_for(lambda: processes.is_asleep(waiting.pid))
    wait_for(lambda: not processes.is_asleep(working.pid))


class Loop:
    """Just enough of one to run `watch_exit`."""

    def __init__(self):
        self.readers, self.timers = {}, []
        self.when_readable, self.forget = self.readers.__setitem__, self.readers.pop

    def call_later(self, seconds, callback):
        self.timers.append(callback)

    def turn(self):
        due, self.timers = self.timers, []
        for callback in [*due, *map(self.readers.get, select.select(self.readers, [], [], 0)[0])]:
            callback()


def test_an_exit_is_told_once(start):
    child, loop, told = start("sleep", "600"), Loop(), []
    processes.watch_exit(loop, processes.identify(child.pid), lambda: told.append(child.pid))
    loop.turn()
    assert not told
    child.kill()
    wait_for(lambda: loop.turn() or told)
    assert (told, loop.readers, loop.timers) == ([child.pid], {}, [])
