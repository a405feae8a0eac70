"""One event stream of `roost web` stays open throughout, and ends up agreeing with the daemon."""

import math
import threading
from contextlib import suppress
from http.client import HTTPException

from bench.soak.fleet import Activity, expect
from tests.harness.web import Web
from tests.hosts.conftest import fleet_tabs

STATES = {"inactive": "idle"}


class Page(Activity):
    def __init__(self, fleet):
        self.fleet, self.web = fleet, Web(fleet.client)
        self.agents, self.items, self.lock = {}, {}, threading.Lock()
        stream = self.web.pair().stream("/api/events")
        self.reader = threading.Thread(target=self.follow, args=(stream,), daemon=True)
        self.reader.start()
        # First, since a response cannot be closed while it is being read.
        fleet.client.cleanups.append(self.web.stop)

    def follow(self, stream):
        with suppress(OSError, HTTPException):
            for name, data in stream.events(math.inf):
                self.fleet.count("web events")
                with self.lock:
                    if name == "snapshot":
                        self.agents, self.items = {}, {}
                    self.agents |= {it["ref"]: it for it in data.get("agents", [])}
                    self.items |= {it["id"]: it for it in data.get("items", [])}
                    for ref in data.get("gone", []):
                        del self.agents[ref]
                    for item_id in data.get("closed", []):
                        del self.items[item_id]

    def check(self):
        assert self.reader.is_alive(), "the event stream ended"
        expect("what only the page or only the daemon has", self.differences, set())
        assert "Traceback" not in self.web.log(), self.web.log()

    def differences(self):
        items, tabs = self.fleet.inbox(), fleet_tabs(self.fleet.client)
        states = {ref: it["agent_lifecycle"] for ref, it in tabs.items() if it.get("ownership")}
        true = {(it["id"], it["kind"], False) for it in items}
        true |= {(ref, STATES.get(state, state), False) for ref, state in states.items()}
        # An agent whose tab has closed is listed for as long as it has an item.
        true |= {(it["ref"], "ended", False) for it in items if it["ref"] not in tabs}
        with self.lock:
            shown = {(it["id"], it["kind"], it["stale"]) for it in self.items.values()}
            for ref, it in self.agents.items():
                state = "ended" if it["state"] in ("died", "gone") else it["state"]
                shown.add((ref, state, it["stale"]))
        return true ^ shown
