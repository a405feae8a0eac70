"""Drive many tabs while daemons and keepers are killed and the link is cut. Exit 1 on a fault.

One more tab has a restless agent, several senders and a typing user.
"""

import argparse
import random
import re
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import cycle, product
from threading import Event

import psutil

from roost_protocol import RoostError
from tests.harness import scripted
from tests.harness.machine import PATIENCE_SECONDS, Machine, is_running, wait_for
from tests.harness.restless import SENDERS, Melee
from tests.hosts.conftest import connect

DRIVERS = 3
SECONDS_BETWEEN_BLOWS = (1, 5)
# The last share of the run has no kills, since a new process hides the last one's leaks.
CALM_SHARE = 0.3
MAX_MEMORY_GROWTH_MIB = 8
MAX_DESCRIPTOR_GROWTH = 4
# It fills its scrollback at once, so that filling it is not taken for a leak.
PRINTER = "echo printer $$; seq 20000; while :; do echo printer $$ $((n += 1)); sleep 0.2; done"
FINAL_REFUSALS = {
    "blocked",
    "queue-timeout",
    "draft",
    "no-agent",
    "stalled",
    "not-found",
    "invalid-param",
    "internal",
}


@dataclass
class Tab:
    machine: Machine
    id: str
    # Its name at the client's daemon.
    ref: str
    pid: int
    is_agent: bool
    turns: int = 0


def persist(machine, op, **params):
    """Call again for as long as a daemon or the link is away."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return machine.call(op, **params)
        except RoostError as error:
            if error.code in FINAL_REFUSALS or time.monotonic() > deadline:
                raise
        time.sleep(0.1)


def pair_of(machine):
    """The daemon and its keeper, once both are there."""

    def whole():
        checks = persist(machine, "doctor.check")["checks"]
        detail = next(check["detail"] for check in checks if check["id"] == "daemon.keeper")
        pids = persist(machine, "identify")["pid"], int(re.search(r"pid (\d+)", detail)[1])
        return all(map(is_running, pids)) and pids

    return dict(zip(("daemon", "keeper"), map(psutil.Process, wait_for(whole)), strict=True))


class Soak:
    def __init__(self, client, host, count):
        self.client, self.machines = client, {"client": client, "host": host}
        self.relay = connect(client.start(), host.start())
        self.tabs = [self.open(number) for number in range(count)]
        self.faults, self.deck, self.blows = [], [], Counter()
        self.finished = Event()

    def open(self, number):
        remote, is_agent = number % 3 == 0, number % 5 != 4
        machine = self.machines["host" if remote else "client"]
        if is_agent:
            tab = scripted.start(machine)
            pid = scripted.pid_of(machine, tab)
        else:
            tab = machine.open("sh", "-c", PRINTER)
            pid = int(wait_for(lambda: re.search(r"printer (\d+) ", machine.screen(tab)))[1])
        return Tab(machine, tab, f"box:{tab}" if remote else tab, pid, is_agent)

    def drive(self, tabs):
        for tab in cycle(tabs):
            if self.finished.wait(0.2):
                return
            token = uuid.uuid4().hex
            text = random.choice(["", "run sleep 0.5 # "]) + token
            try:
                begun = persist(self.client, "tab.prompt", tab_id=tab.ref, text=text, token=token)
                turn = persist(self.client, "turn.wait", tab_id=tab.ref, **begun)["turn"]
            except RoostError as error:
                self.fault(f"tab {tab.ref} refused: {error.code}: {error.message}")
                continue
            found = (turn["number"], turn["outcome"], turn.get("reply"))
            if found != (expected := (tab.turns + 1, "done", f"re: {text}")):
                self.fault(f"tab {tab.ref} gave {found}, not {expected}")
            tab.turns = turn["number"]

    def fault(self, text):
        self.faults.append(text)
        print(f"FAULT: {text}", flush=True)

    def strike(self, chance):
        if not self.deck:  # Dealt in rounds, so that even a short run has every kind.
            self.deck = list(product(["daemon", "keeper", "restart", "link"], self.machines))
            chance.shuffle(self.deck)
        blow, name = self.deck.pop()
        machine = self.machines[name]
        self.blows[blow] += 1
        print(f"blow: {blow}" + ("" if blow == "link" else f" of the {name}"), flush=True)
        if blow == "link":
            self.relay.state = "cut"
            time.sleep(chance.uniform(0.2, 2))
            self.relay.state = "open"
            return
        victim = pair_of(machine)["keeper" if blow == "keeper" else "daemon"]
        if blow == "restart":
            machine.call("session.restart")
        else:
            victim.kill()
        wait_for(lambda: not is_running(victim.pid))
        pair_of(machine)

    def sample(self):
        """The least of several looks, which leaves out hooks and calls that are under way."""
        usage = {}
        for name, machine in self.machines.items():
            for role, process in pair_of(machine).items():
                looks = [time.sleep(0.05) or process.num_fds() for _ in range(10)]
                usage[f"{name} {role}"] = (process.memory_info().rss / 2**20, min(looks))
        return usage

    def run(self, seconds, chance):
        agents, started = [tab for tab in self.tabs if tab.is_agent], time.monotonic()
        melee = Melee(self.client, chance.random(), partial(persist, self.client))
        with ThreadPoolExecutor(DRIVERS + 1) as pool:
            melee_faults = pool.submit(melee.run, until=self.finished.wait)
            drivers = [pool.submit(self.drive, agents[at::DRIVERS]) for at in range(DRIVERS)]
            try:
                time.sleep(seconds * 0.1)
                samples = {"early": self.sample()}
                while time.monotonic() - started < seconds * (1 - CALM_SHARE):
                    self.strike(chance)
                    time.sleep(chance.uniform(*SECONDS_BETWEEN_BLOWS))
                persist(self.client, "tab.dump", tab_id=self.tabs[0].ref)  # The link is back.
                time.sleep(seconds * CALM_SHARE / 3)
                samples["after the kills"] = self.sample()
                time.sleep(seconds * CALM_SHARE * 2 / 3)
                samples["late"] = self.sample()
            finally:
                self.finished.set()
        for driver in drivers:
            driver.result()
        for fault in melee_faults.result():
            self.fault(f"in the melee: {fault}")
        print(f"melee: {dict(melee.tally)}")
        self.check_tabs()
        self.check_usage(samples)

    def check_tabs(self):
        shown = {tab["ref"]: tab for tab in self.client.json("roost", "ls")["tabs"]}
        for tab in self.tabs:
            state = tab.machine.tabs().get(tab.id)
            if state is None or not is_running(tab.pid):
                self.fault(f"tab {tab.ref} lost its child {tab.pid}")
                continue
            expected = "finished" if tab.turns else "inactive"
            for where, view in (("its daemon", state), ("the client", shown.get(tab.ref, {}))):
                if (found := view.get("agent_lifecycle")) != expected:
                    self.fault(f"{where} has tab {tab.ref} as {found}, not {expected}")
            if bool(state.get("ownership")) != tab.is_agent:
                self.fault(f"tab {tab.ref} has the owner {state.get('ownership')}")
            if not tab.is_agent:
                screen = tab.machine.screen(tab.id)
                wait_for(lambda tab=tab, screen=screen: tab.machine.screen(tab.id) != screen)
        for name, machine in self.machines.items():
            if "Traceback" in machine.log():
                self.fault(f"the {name} logged an exception:\n{machine.log()}")

    def check_usage(self, samples):
        print(f"| Process | {' | '.join(samples)} |\n|---|---|---|---|")
        for name in samples["late"]:
            early, calm, late = (sample[name] for sample in samples.values())
            cells = (f"{memory:.1f} MiB, {fds} fds" for memory, fds in (early, calm, late))
            print(f"| {name} | {' | '.join(cells)} |")
            if late[0] - max(early[0], calm[0]) > MAX_MEMORY_GROWTH_MIB:
                self.fault(f"the {name}'s memory grew")
            if late[1] - min(early[1], calm[1]) > MAX_DESCRIPTOR_GROWTH + DRIVERS + SENDERS:
                self.fault(f"the {name}'s descriptors grew")


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--tabs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the blows")
    args = parser.parse_args()
    if args.tabs < 1 or args.minutes <= 0:
        parser.error("--tabs and --minutes must be above 0")
    print(f"--seed {args.seed}", flush=True)
    client, host = Machine(), Machine()
    try:
        soak = Soak(client, host, args.tabs)
        soak.run(args.minutes * 60, random.Random(args.seed))
    finally:
        client.destroy()
        host.destroy()
    turns = sum(tab.turns for tab in soak.tabs)
    print(f"{turns} turns, blows {dict(soak.blows)}, {len(soak.faults)} faults")
    return 1 if soak.faults else 0


if __name__ == "__main__":
    sys.exit(main())
