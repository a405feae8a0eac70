"""Run the restless agent, alone or in a melee with several senders and a typing user."""

import json
import random
import sys
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event

from roost_protocol import RoostError
from roostd.brands.base import hook_command

USERS_ENTER, CLOSE_DIALOG, CTRL_U = "\x1b[13u", "\x1b[15~", "\x15"
SENDERS = 3
ENDINGS = ("", "\nsecond line\nthird line", " shall I (y/n)", "\n1. Yes\n2. No")


def launch(call, machine, *seed, box=None):
    script = Path(__file__).with_name("scripted_restless.py")
    log = machine.home / "restless.log"
    argv = [sys.executable, "-IS", script, hook_command("claude"), log, *seed]
    argv = ["env", f"RESTLESS_BOX={box}", *argv] if box else argv
    return call("tab.open", argv=list(map(str, argv)))["tab"]["id"]


def start(machine, box=None):
    tab = launch(machine.call, machine, box=box)
    machine.wait_tab(tab, hook_active=True)
    return tab


def logged(machine, *kinds):
    path = machine.home / "restless.log"
    entries = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return [(what, text) for what, text in entries if what.startswith(kinds)]


class Melee:
    """The seed fixes what each party chooses, though not how their moves interleave."""

    def __init__(self, machine, seed, call=None):
        self.machine, self.seed, self.call = machine, seed, call or machine.call
        self.finished, self.tally, self.wrong_replies = Event(), Counter(), []
        self.lives = count()
        self.tab = self.launch()

    def launch(self):
        return launch(self.call, self.machine, f"{self.seed}.{next(self.lives)}")

    def run(self, until):
        """Play until `until()` returns, and give the faults."""
        with ThreadPoolExecutor(SENDERS + 1) as pool:
            parties = [pool.submit(self.send, number) for number in range(SENDERS)]
            parties.append(pool.submit(self.use))
            try:
                until()
            finally:
                self.finished.set()
        for party in parties:
            party.result()
        return self.faults()

    def faults(self):
        found = [it for it in logged(self.machine, "answered", "glued") if "unseen" not in it[0]]
        prompts = Counter(text for _, text in logged(self.machine, "prompt"))
        found += [("a draft was sent", text) for text in prompts if "draft" in text]
        found += [("sent twice", text) for text, times in prompts.items() if times > 1]
        return found + self.wrong_replies

    def send(self, sender):
        chance = random.Random(f"{self.seed} sender {sender}")
        while not self.finished.wait(chance.uniform(0, 0.2)):
            tab, token = self.tab, uuid.uuid4().hex
            text = f"message {token}{chance.choice(ENDINGS)}"
            patience = {"queue_seconds": 1, "start_seconds": 2, "when_idle": chance.random() < 0.5}
            try:
                begun = self.call("tab.prompt", tab_id=tab, text=text, token=token, **patience)
                turn = self.call("turn.wait", tab_id=tab, **begun)["turn"]
            except RoostError as error:
                if error.code == "internal":
                    raise
                self.tally[error.code] += 1
                continue
            self.tally[turn["outcome"]] += 1
            if turn["outcome"] == "done" and text not in turn.get("reply", ""):
                self.wrong_replies.append((text, turn))

    def use(self):
        """The user closes dialogs, half-types lines, and sends or clears what is in the box."""
        chance = random.Random(f"{self.seed} user")
        while not self.finished.wait(chance.uniform(0.1, 0.4)):
            try:
                screen = "\n".join(self.call("tab.dump", tab_id=self.tab)["rows_text"])
            except RoostError:
                self.tally["deaths"] += 1
                self.tab = self.launch()
                continue
            if "❯" in screen:
                keys = CLOSE_DIALOG
            elif "draft" in screen.rpartition("you:")[2]:
                keys = chance.choice([CTRL_U, USERS_ENTER, "\x1b[5~"])
            elif self.tally["draft"] + self.tally["queue-timeout"] > self.tally["clearings"]:
                self.tally["clearings"] = self.tally["draft"] + self.tally["queue-timeout"]
                keys = CTRL_U
            else:
                keys = "draft" if chance.random() < 0.2 and "you:" in screen else "\x1b[5~"
            with suppress(RoostError):
                self.call("tab.write", tab_id=self.tab, data=keys.encode())
