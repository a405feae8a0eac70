"""Wake-ups while nothing happens, with 200 tabs, the UI, and the web page's event stream open.

Half of the tabs are agents in a git repository, put there by real hooks: some have finished a turn
and some are in the middle of one. A wake-up is a context switch of any thread. They are counted
once the timers that follow activity have run out, in a window that holds one of the page's
heartbeats. No age on the UI's screen changes in it; when one does, the UI wakes, once a minute at
most. No host is connected: each adds its link's heartbeat.
"""

import time

import psutil

from bench.common import Result, running_machine
from roostd.ui.daemon_link import AWAY_SECONDS
from roostd.web.api.streams import BEAT_SECONDS
from tests.harness.machine import wait_for
from tests.harness.terminal import Terminal
from tests.harness.web import Web

TABS, AGENTS = 200, 100
# Trio's idle worker threads end after 10 s, and the last look for ports comes up to 9 s late.
SETTLE_SECONDS = 21
WINDOW_SECONDS = 10


def switches(process):
    """By thread, since those of one that ends are lost."""
    threads = (psutil.Process(it.id) if psutil.LINUX else process for it in process.threads())
    return {it.pid: sum(it.num_ctx_switches()) for it in threads}


def wake_ups(before, after):
    ended = len(before.keys() - after.keys())
    return ended + sum(count - before.get(thread, 0) for thread, count in after.items())


def fill(machine):
    folder = machine.write("project/README", "A project.\n").parent
    git = ("git", "-C", folder, "-c", "user.name=a", "-c", "user.email=a@example.com")
    for command in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        machine.run(*git, *command)
    tabs = [machine.open("cat", cwd=str(folder)) for _ in range(TABS - len(machine.tabs()))]
    for number, tab in enumerate(tabs[:AGENTS]):
        for event in ("SessionStart", "UserPromptSubmit", *["Stop"] * (number % 4 > 0)):
            machine.hook(tab, event, session_id=f"s{tab}", cwd=str(folder), prompt="Go on.")
    wait_for(lambda: sum(tab["hook_active"] for tab in machine.tabs().values()) == AGENTS)


def rest(terminal, until):
    while (left := until - time.monotonic()) > 0:
        terminal.pump(left)


def measure():
    with running_machine() as machine:
        machine.configure("agent-hooks = off\n")
        ui, web = Terminal(machine, "roost", cols=160, rows=45), Web(machine)
        ui.wait_text("inbox")
        away_at = time.monotonic() + AWAY_SECONDS + 1
        phone = web.pair()
        events, opened = phone.stream("/api/events"), time.monotonic()
        fill(machine)
        settled_at = time.monotonic() + SETTLE_SECONDS
        ui.wait_text(f"{AGENTS // 4} working")
        processes = {
            "the daemon": psutil.Process(machine.pid()),
            "the keeper": machine.keeper(),
            "the UI": psutil.Process(ui.process.pid),
            "the web server": psutil.Process(web.process.pid),
        }
        events.next("beat")
        beat_at = opened + 2 * BEAT_SECONDS
        rest(ui, max(away_at, settled_at, beat_at + 1 - WINDOW_SECONDS))
        before = {name: switches(process) for name, process in processes.items()}
        rest(ui, time.monotonic() + WINDOW_SECONDS)
        after = {name: switches(process) for name, process in processes.items()}
        events.next("beat")
        for name in processes:
            count = wake_ups(before[name], after[name])
            target = "<= 1" if name == "the web server" else "<= 0"
            yield Result(f"Idle for {WINDOW_SECONDS} s: {name}", "wake-ups", [count], target=target)
