"""Kills, restarts and cuts."""

import math
import time
from itertools import product

from bench.soak.fleet import pair_of
from tests.harness.machine import is_running, wait_for

KINDS = {
    "daemon": "kills of a daemon",
    "keeper": "kills of a keeper",
    "restart": "restarts",
    "link": "cuts of the link",
}


def shuffled(fleet, chance):
    """In rounds, so that even a short run has every kind."""
    while True:
        choices = list(product(KINDS, fleet.machines))
        chance.shuffle(choices)
        yield from choices


def cause(fleet, kind, name, chance):
    print(time.strftime("%T"), kind if kind == "link" else f"{kind} of the {name}", flush=True)
    fleet.count(KINDS[kind])
    machine = fleet.machines[name]
    process = pair_of(machine)["keeper" if kind == "keeper" else "daemon"]
    fleet.outages.append(span := [time.monotonic(), math.inf])
    if kind == "link":
        fleet.relay.state = "cut"
        time.sleep(chance.uniform(0.2, 2))
        fleet.relay.state = "open"
    else:
        if kind == "restart":
            machine.call("session.restart")
        else:
            process.kill()
        wait_for(lambda: not is_running(process.pid))
        pair_of(machine)
    span[1] = time.monotonic()
