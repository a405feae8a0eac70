"""Each prompt makes one turn, one inbox item and one search result. No tab loses its program."""

import random
import re
import uuid
from dataclasses import dataclass, field
from itertools import cycle

from bench.soak.fleet import Activity, expect, remove
from tests.harness import scripted
from tests.harness.machine import Machine, is_running, wait_for

# It fills its scrollback at once, so that filling it is not taken for a leak.
PRINTER = "echo printer $$; seq 20000; while :; do echo printer $$ $((n += 1)); sleep 0.2; done"
SEARCHED_SHARE, SEARCHED_TURNS = 0.2, 10
# These items are left for the next turn to settle. More would use up the allowance of pushes.
UNSEEN_SHARE = 0.02


@dataclass
class Tab:
    machine: Machine
    id: str
    # Its name at the client's daemon.
    ref: str
    pid: int = 0
    is_agent: bool = True
    turns: int = 0
    # By turn: a word that only its reply has.
    words: dict = field(default_factory=dict)
    # The ids of the items that it should have in the inbox.
    items: list = field(default_factory=list)


def open_tab(fleet, number):
    machine, is_agent = fleet.host if number % 3 == 0 else fleet.client, number % 5 != 4
    if is_agent:
        tab = scripted.start(machine)
        pid = scripted.pid_of(machine, tab)
    else:
        tab = machine.open("sh", "-c", PRINTER)
        pid = int(wait_for(lambda: re.search(r"printer (\d+) ", machine.screen(tab)))[1])
    return Tab(machine, tab, fleet.ref(machine, tab), pid, is_agent)


def take_turn(fleet, tab, start=""):
    """Returns the turn's inbox item."""
    token = uuid.uuid4().hex
    text = start + token
    begun = fleet.call("tab.prompt", tab_id=tab.ref, text=text, token=token)
    turn = fleet.call("turn.wait", tab_id=tab.ref, **begun)["turn"]
    found = (turn["number"], turn["outcome"], turn.get("reply"))
    expected = (tab.turns + 1, "done", f"re: {text}")
    tab.turns, tab.words[turn["number"]] = turn["number"], token
    assert found == expected, f"tab {tab.ref} gave {found}, not {expected}"
    fleet.count("turns")
    items = []

    def listed():
        items[:] = fleet.inbox(tab.ref)
        return [(it.get("turn"), it["kind"], it["text"]) for it in items]

    expect(f"the items of tab {tab.ref}", listed, [expected])
    tab.items = [items[0]["id"]]
    fleet.count("inbox items")
    return items[0]


def see(fleet, tab):
    remove(fleet.client, "inbox.seen", item_id=tab.items.pop())


class Turns(Activity):
    pause_seconds = 0.3

    def __init__(self, fleet, tabs):
        self.fleet, self.tabs = fleet, cycle(tabs)

    def step(self):
        tab = next(self.tabs)
        take_turn(self.fleet, tab, random.choice(["", "run sleep 0.5 # "]))
        if random.random() > UNSEEN_SHARE:
            see(self.fleet, tab)
        if random.random() < SEARCHED_SHARE:
            self.search(tab, random.choice(list(tab.words)[-SEARCHED_TURNS:]))

    def search(self, tab, number):
        results = self.fleet.ask_both("replies.search", text=tab.words[number])["results"]
        found = [(it["ref"], it["turn"]) for it in results]
        assert found == [(tab.ref, number)], f"a search for {tab.ref}'s turn {number} gave {found}"
        self.fleet.count("searches")


def check_tab(fleet, tab, at_client):
    state = tab.machine.tabs().get(tab.id)
    assert state and is_running(tab.pid), f"tab {tab.ref} lost its child {tab.pid}"
    expected = "finished" if tab.turns else "inactive"
    for where, view in (("its daemon", state), ("the client", at_client)):
        found = view.get("agent_lifecycle")
        assert found == expected, f"{where} has tab {tab.ref} as {found}, not {expected}"
    owner = state.get("ownership")
    assert bool(owner) == tab.is_agent, f"tab {tab.ref} has the owner {owner}"
    items = [it["id"] for it in fleet.inbox(tab.ref)]
    assert items == tab.items, f"tab {tab.ref} has the items {items}, not {tab.items}"
    if not tab.is_agent:
        screen = tab.machine.screen(tab.id)
        wait_for(lambda: tab.machine.screen(tab.id) != screen)
