"""The daemon's peaks: in recovery, for one large request, and in the store's log. Linux only.

A peak is the kernel's high-water mark of the daemon's resident memory (VmHWM).

- Recovery: 200 tabs print past their 10,000 rows and go quiet. The daemon is killed, and the next
  one's peak, until its tabs are quiet too, is set beside the first one's memory at rest.
- Requests: each of `tests/harness/heavy.py`'s 15 MB lines goes to one daemon, with the mark reset
  before it. The figure is the worst of them.
- The log: 800 reports with 256 KB of metadata go to 20 tabs, and its size is read after each.

These figures hardly vary, so each is taken once.
"""

import os
import signal
import time

from bench.common import Result, running_machine
from bench.scale import FILL
from roostd.daemon.store.database import RESTING_LOG_BYTES
from roostd.daemon.tabs.live_tab import IDLE_SECONDS, SNAPSHOT_SECONDS
from roostd.system.limits import MAX_STORE_LOG_BYTES, SCROLLBACK_ROWS
from tests.harness import heavy
from tests.harness.machine import wait_for

TABS, FLOODED_TABS, REPORTS = 200, 20, 800


def recovery():
    with running_machine() as machine:
        tabs = [machine.open("sh", "-c", FILL) for _ in range(TABS)]
        for tab in tabs:
            machine.wait_text(tab, "end")
        time.sleep(max(IDLE_SECONDS, SNAPSHOT_SECONDS) + 2)
        pid = machine.pid()
        rest, started = heavy.megabytes(pid, "VmRSS"), time.perf_counter()
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: machine.log().count("started") == 2)
        pid, took = machine.pid(), time.perf_counter() - started
        time.sleep(IDLE_SECONDS + 2)
        peak = heavy.megabytes(pid, "VmHWM")
        for tab in tabs:
            assert machine.call("tab.dump", tab_id=tab)["scrollback_rows"] == SCROLLBACK_ROWS
    name = f"peak memory in recovering {TABS} full tabs"
    yield Result(name, "MB", [peak], [rest], "at rest", "<= 1.5")
    yield Result("back after kill -9, with those tabs", "s", [took])


def requests():
    with running_machine() as machine:
        tab, pid = heavy.open_sink(machine), machine.pid()
        rest, peaks = heavy.megabytes(pid, "VmRSS"), []
        for line, expected in heavy.lines(tab).values():
            code, peak = heavy.send(machine, tab, line())
            assert code == expected
            peaks.append(peak - rest)
        kept = heavy.megabytes(pid, "VmRSS") - rest
    name = f"peak memory over rest, the worst of {len(peaks)} 15 MB requests"
    yield Result(name, "MB", [max(peaks)], target="<= 100")
    yield Result("memory kept after them all", "MB", [kept])


def store_log():
    with running_machine() as machine:
        tabs, client = [machine.open("cat") for _ in range(FLOODED_TABS)], machine.client()
        log, sizes = machine.state / "state.db-wal", []
        for number in range(REPORTS):
            heavy.report(client, tabs[number % len(tabs)], number)
            sizes.append(log.stat().st_size / 1e6)
        assert max(sizes) * 1e6 > RESTING_LOG_BYTES
    limit = f"<= {MAX_STORE_LOG_BYTES / 1e6:.0f}"
    yield Result("the store's log under a flood of reports", "MB", [max(sizes)], target=limit)


def measure():
    yield from recovery()
    yield from requests()
    yield from store_log()
