"""Sets the activities going, causes the outages, and prints the figures."""

import argparse
import random
import sys
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from bench import soak
from bench.soak import outages, usage
from bench.soak.dialogs import Dialogs
from bench.soak.fleet import Fleet, remove
from bench.soak.page import Page
from bench.soak.pushes import Absence, Phone
from bench.soak.transfers import Forward, Uploads
from bench.soak.turns import Turns, check_tab, open_tab
from bench.soak.worktrees import Worktrees
from tests.features.test_dialogs import install_asker
from tests.harness.machine import Machine
from tests.harness.restless import Melee
from tests.hosts.conftest import fleet_tabs

DRIVERS, MIN_TABS = 3, 6
SECONDS_BETWEEN_OUTAGES = (1, 5)
# The last share of the run has no kills, since a new process hides the last one's leaks.
CALM_SHARE = 0.3
# A run that never got to one of these has not tested it.
REQUIRED = (
    "turns",
    "searches",
    "dialogs answered",
    "pushes waited for",
    "turn diffs",
    "merges",
    "uploads",
    "forwarded connections",
    "web events",
)


class Soak:
    def __init__(self, fleet, count):
        self.fleet, self.finished = fleet, Event()
        self.tabs = [open_tab(fleet, number) for number in range(count)]
        on_host, on_client, *driven = [tab for tab in self.tabs if tab.is_agent]
        self.page, phone = Page(fleet), Phone(fleet)
        self.activities = [
            *(Turns(fleet, driven[at::DRIVERS]) for at in range(DRIVERS)),
            *(kind(fleet, it) for kind in (Dialogs, Worktrees) for it in fleet.machines.values()),
            *(Absence(fleet, phone, tab) for tab in (on_host, on_client)),
            Uploads(fleet, on_host.ref),
            Forward(fleet, on_host.ref),
            phone,
            self.page,
        ]

    def attempt(self, action, *arguments):
        try:
            action(*arguments)
        except (Exception, pytest.fail.Exception):
            self.fleet.fault(traceback.format_exc(limit=-3))

    def repeat(self, activity):
        self.attempt(activity.step)
        while not self.finished.wait(activity.pause_seconds):
            self.attempt(activity.step)

    def run(self, seconds, chance):
        fleet = self.fleet
        # One more tab, whose agent opens dialogs, starts turns and dies, among several senders.
        restless = Melee(fleet.client, chance.random(), fleet.call)
        with ThreadPoolExecutor(len(self.activities) + 1) as pool:
            restless_faults = pool.submit(restless.run, until=self.finished.wait)
            for activity in self.activities:
                pool.submit(self.repeat, activity)
            try:
                samples = self.disturb(seconds, chance)
            finally:
                self.finished.set()
        for fault in restless_faults.result():
            fleet.fault(f"in the restless agent's tab: {fault}")
        print(f"The restless agent's tab: {dict(restless.tally)}")
        remove(fleet.client, "tab.close", tab_id=restless.tab)
        self.check()
        usage.check(fleet, samples)

    def disturb(self, seconds, chance):
        """Returns the samples of memory and descriptors."""
        fleet, web, started = self.fleet, self.page.web, time.monotonic()
        time.sleep(seconds * 0.1)
        samples, choices = {"early": usage.sample(fleet, web)}, outages.shuffled(fleet, chance)
        while time.monotonic() - started < seconds * (1 - CALM_SHARE):
            outages.cause(fleet, *next(choices), chance)
            time.sleep(chance.uniform(*SECONDS_BETWEEN_OUTAGES))
        fleet.call("tab.dump", tab_id=self.tabs[0].ref)  # The link is back.
        time.sleep(seconds * CALM_SHARE / 3)
        samples["after the kills"] = usage.sample(fleet, web)
        time.sleep(seconds * CALM_SHARE * 2 / 3)
        return samples | {"late": usage.sample(fleet, web)}

    def check(self):
        fleet, shown = self.fleet, fleet_tabs(self.fleet.client)
        for tab in self.tabs:
            self.attempt(check_tab, fleet, tab, shown.get(tab.ref, {}))
        for activity in self.activities:
            self.attempt(activity.check)
        for item in fleet.inbox():
            if item["ref"] not in shown and not item["ref"].startswith("@"):
                fleet.fault(f"an item outlasted its closed tab: {item}")
        for name, machine in fleet.machines.items():
            if "Traceback" in machine.log():
                fleet.fault(f"the {name} logged an exception:\n{machine.log()}")
        for what in REQUIRED:
            if not fleet.tally[what]:
                fleet.fault(f"the run had no {what}")


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=soak.__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--tabs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the outages")
    args = parser.parse_args()
    if args.tabs < MIN_TABS or args.minutes <= 0:
        parser.error(f"--tabs must be at least {MIN_TABS}, and --minutes above 0")
    print(f"--seed {args.seed}", flush=True)
    client, host = install_asker(Machine()), install_asker(Machine())
    try:
        fleet = Fleet(client, host)
        Soak(fleet, args.tabs).run(args.minutes * 60, random.Random(args.seed))
    finally:
        client.destroy()
        host.destroy()
    for what, times in sorted(fleet.tally.items()):
        print(f"{times:>7,} {what}")
    print(f"{len(fleet.faults):>7,} faults")
    return 1 if fleet.faults else 0


if __name__ == "__main__":
    sys.exit(main())
