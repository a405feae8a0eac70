"""Idle cost, memory, recovery, and whether a report gets dearer with tabs or with age."""

import os
import signal
import time

import psutil

from bench.common import Result, compare, cpu_share, running_machine
from bench.reports import our_peer, rate, subscribe
from roostd.daemon.tabs.live_tab import IDLE_SECONDS
from tests.harness.machine import wait_for

TABS, BYSTANDERS, IDLE_SAMPLE_SECONDS, TURNS = 50, 3000, 10, 3000
FILL = "seq -f 'line %g of a full scrollback, as long as a line of prose' 15000; echo end; exec cat"


def our_processes(machine):
    return [psutil.Process(machine.pid()), machine.keeper()]


def megabytes(processes):
    """Resident memory, plus the saved screens that the keeper holds."""
    fds = f"/proc/{processes[1].pid}/fd"
    paths = [f"{fds}/{name}" for name in os.listdir(fds)]
    screens = sum(os.stat(path).st_size for path in paths if "memfd" in os.readlink(path))
    return (sum(process.memory_info().rss for process in processes) + screens) / 1e6


def wake_ups(processes):
    return sum(process.num_ctx_switches().voluntary for process in processes)


def at_rest():
    with running_machine() as machine:
        processes = our_processes(machine)
        base = megabytes(processes)
        yield Result("memory, daemon and keeper", "MB", [base], target="<= 80")
        for tab in [machine.open("sh", "-c", FILL) for _ in range(TABS)]:
            machine.wait_text(tab, "end")
            machine.hook(tab, "UserPromptSubmit", session_id=tab)
        script = f"for n in $(seq {BYSTANDERS}); do sleep 600 & done; echo; wait"
        machine.popen("sh", "-c", script).stdout.readline()
        time.sleep(IDLE_SECONDS + 2)  # The last timers run out.
        each = (megabytes(processes) - base) / TABS
        yield Result("memory a tab, with a full scrollback", "MB", [each], target="<= 3")
        before, share = wake_ups(processes), cpu_share(processes, IDLE_SAMPLE_SECONDS)
        yield Result("idle CPU, 50 tabs beside 3,000 processes", "%", [share], target="<= 0.5")
        yield Result("wake-ups in those 10 s", "", [wake_ups(processes) - before])

        started = time.perf_counter()
        os.kill(processes[0].pid, signal.SIGKILL)
        wait_for(lambda: machine.log().count("started") == 2)
        machine.call("identify")
        yield Result(
            "back after kill -9, with those tabs",
            "s",
            [time.perf_counter() - started],
            target="<= 2",
        )


def growth():
    with running_machine() as few, running_machine() as many:
        peers = []
        for machine, count in ((many, 200), (few, 20)):
            subscribe(machine)
            tabs = [machine.open("cat") for _ in range(count)]
            peers.append(our_peer(machine, tabs[-1]))
        yield compare(
            "reports with 200 tabs",
            "/s",
            lambda: rate(peers[0], 200),
            lambda: rate(peers[1], 200),
            "20 tabs",
            ">= 0.9",
        )
        client, report = (
            few.client(),
            {"tab_id": tabs[0], "source": "tool", "ownership_action": "claim"},
        )
        for lifecycle in ("working", "finished") * TURNS:
            client.call("tab.agent_report", **report, lifecycle=lifecycle)
        old = our_peer(few, tabs[0])
        yield compare(
            "reports after 3,000 turns",
            "/s",
            lambda: rate(old, 200),
            lambda: rate(peers[1], 200),
            "new",
            ">= 0.9",
        )


def measure():
    yield from at_rest()
    yield from growth()
