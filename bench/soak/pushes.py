"""Both daemons push to one mock of ntfy, and an item that stays open gets one push.

A second is allowed only if the first came just as a daemon died or the link was cut.
"""

import time
from collections import defaultdict
from hashlib import sha256

from bench.soak.fleet import HOST, Activity, expect
from bench.soak.turns import see, take_turn
from roostd.features.push.ledger import CLAIM_SECONDS
from tests.harness.machine import PATIENCE_SECONDS
from tests.harness.ntfy import Faulty

# How long a sender may take to record that a push arrived.
RECORD_SECONDS = 1.0
# A push waits for the claim of a sender that died.
PUSH_SECONDS = CLAIM_SECONDS + PATIENCE_SECONDS


def tag_of(item):
    return sha256(f"{item['id'].removeprefix(f'{HOST}:')} {item['at']}".encode()).hexdigest()[:32]


class Phone(Activity):
    pause_seconds = 0.05

    def __init__(self, fleet):
        self.fleet, self.server, self.arrivals = fleet, Faulty(fleet.client), defaultdict(list)
        for machine in fleet.machines.values():
            machine.configure(f"push-url = {self.server.url}\npush-after-seconds = 0\n")

    def step(self):
        for post in self.server.posts[sum(map(len, self.arrivals.values())) :]:
            self.arrivals[post["X-Sequence-ID"]].append(time.monotonic())

    def lacking(self, items):
        tags = {post["X-Sequence-ID"] for post in self.server.posts[:]}
        return [it["id"] for it in items if tag_of(it) not in tags]

    def check(self):
        expect("items with no push", lambda: self.lacking(self.fleet.inbox()), [], PUSH_SECONDS)
        self.step()
        self.fleet.count("items pushed", len(self.arrivals))
        for tag, times in self.arrivals.items():
            for at in times[:-1]:
                is_allowed = self.fleet.had_outage(at - RECORD_SECONDS, at + RECORD_SECONDS)
                assert is_allowed, f"push {tag} came again {times[-1] - at:.1f} s later"
                self.fleet.count("pushes repeated in an outage")


class Absence(Activity):
    """The user looks at a reply only once its push has come."""

    pause_seconds = 20

    def __init__(self, fleet, phone, tab):
        self.fleet, self.phone, self.tab = fleet, phone, tab

    def step(self):
        item = take_turn(self.fleet, self.tab)
        expect("items with no push", lambda: self.phone.lacking([item]), [], PUSH_SECONDS)
        self.fleet.count("pushes waited for")
        see(self.fleet, self.tab)
