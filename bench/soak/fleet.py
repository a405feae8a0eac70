"""The two machines, what has been done to them, and what has gone wrong."""

import math
import re
import time
from collections import Counter
from threading import Lock

import psutil

from roost_protocol import RoostError
from tests.harness.machine import PATIENCE_SECONDS, is_running, wait_for
from tests.hosts.conftest import connect

HOST = "box"
POLL_SECONDS = 0.1
FINAL_REFUSALS = {
    "blocked",
    "conflict",
    "dialog-gone",
    "draft",
    "forbidden",
    "internal",
    "invalid-param",
    "no-agent",
    "not-found",
    "queue-timeout",
    "stalled",
    "uncommitted",
    "would-lose",
}


def persist(machine, op, final=FINAL_REFUSALS, /, **params):
    """Call again for as long as a daemon, a keeper or the link is away."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return machine.call(op, **params)
        except RoostError as error:
            is_passing = error.code not in final or error.message.endswith("try again")
            if not is_passing or time.monotonic() > deadline:
                raise
        time.sleep(POLL_SECONDS)


def remove(machine, op, /, **params):
    """A repeat finds nothing, if the first call worked and only its answer was lost."""
    try:
        persist(machine, op, **params)
    except RoostError as error:
        if error.code != "not-found":
            raise


def expect(what, look, expected, seconds=PATIENCE_SECONDS):
    """Wait until `look()` gives what is expected."""
    deadline = time.monotonic() + seconds
    while (found := look()) != expected:
        assert time.monotonic() < deadline, f"{what}: {found}, not {expected}"
        time.sleep(POLL_SECONDS)


def pair_of(machine):
    """The daemon and its keeper, once both are there."""

    def whole():
        checks = persist(machine, "doctor.check")["checks"]
        detail = next(check["detail"] for check in checks if check["id"] == "daemon.keeper")
        pids = persist(machine, "identify")["pid"], int(re.search(r"pid (\d+)", detail)[1])
        return all(map(is_running, pids)) and pids

    return dict(zip(("daemon", "keeper"), map(psutil.Process, wait_for(whole)), strict=True))


class Activity:
    pause_seconds = 1.0

    def step(self):
        """One round, which raises at a fault."""

    def check(self):
        """What must hold once every activity has stopped."""


class Fleet:
    def __init__(self, client, host):
        self.client, self.host = client, host
        self.machines = {"client": client, "host": host}
        self.relay = connect(client.start(), host.start(), HOST)
        self.faults, self.tally, self._counting = [], Counter(), Lock()
        # The start and the end of each kill, restart and cut.
        self.outages = []

    def ref(self, machine, local_id):
        """Its name at the client's daemon."""
        return f"{HOST}:{local_id}" if machine is self.host else local_id

    def call(self, op, /, **params):
        return persist(self.client, op, **params)

    def ask_both(self, op, /, **params):
        """An answer that covers the host too."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while warnings := (answer := self.call(op, all_hosts=True, **params)).get("warnings"):
            assert time.monotonic() < deadline, f"{op} still warns: {warnings}"
            time.sleep(POLL_SECONDS)
        return answer

    def inbox(self, ref=None):
        items = self.ask_both("inbox.list")["items"]
        assert len({it["id"] for it in items}) == len(items), f"an item is listed twice: {items}"
        return [it for it in items if ref in (None, it["ref"])]

    def had_outage(self, since, until=math.inf):
        return any(start <= until and since <= end for start, end in self.outages)

    def excuse(self, what, since, cause):
        assert self.had_outage(since), f"{what}, with no outage: {cause}"
        self.count(f"{what} in an outage")

    def count(self, what, times=1):
        with self._counting:
            self.tally[what] += times

    def fault(self, text):
        self.faults.append(text)
        print(f"FAULT at {time.strftime('%T')}: {text}", flush=True)
