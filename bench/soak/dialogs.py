"""Two users answer each dialog at once, and a third answers the one before. One choice is made."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.soak.fleet import Activity, expect
from roost_protocol import RoostError
from tests.features.test_dialogs import chosen
from tests.harness.menus import dialog_in


class Dialogs(Activity):
    pause_seconds = 0.5

    def __init__(self, fleet, machine):
        tab = machine.open(machine.bin / "asker", "numbered")
        dialog_in(machine, tab)
        self.fleet, self.machine, self.ref = fleet, machine, fleet.ref(machine, tab)
        self.choices, self.last_id = [], None

    def step(self):
        command, dialog_id = self.wait_for_dialog()
        began, before = time.monotonic(), self.choices
        with ThreadPoolExecutor() as pool:
            late = self.last_id and pool.submit(self.answer, self.last_id, "Yes")
            told = [it for it in pool.map(partial(self.answer, dialog_id), ("No", "Yes")) if it]
        if told:
            expect("a choice was made", lambda: len(chosen(self.machine)) > len(before), True)
        self.choices = chosen(self.machine)
        made = self.choices[len(before) :]
        assert not (late and late.result()), f"{self.last_id} was answered after it closed: {made}"
        if told:
            assert made == [f"{it} {command}" for it in told], f"{told} to {command} chose {made}"
            self.fleet.count("dialogs answered")
        else:
            assert made in ([], [f"No {command}"], [f"Yes {command}"]), f"{command} got {made}"
            self.fleet.excuse("answers unconfirmed", began, f"{dialog_id} of tab {self.ref}")
        if made:
            self.last_id = dialog_id

    def check(self):
        self.wait_for_dialog()
        assert chosen(self.machine) == self.choices, "a choice was made that nobody asked for"

    def wait_for_dialog(self):
        """It is its tab's only item."""
        command, items = f"make {len(self.choices)}" if self.choices else "make", []

        def listed():
            items[:] = self.fleet.inbox(self.ref)
            dialogs = (it.get("dialog", {}) for it in items)
            return [(it.get("text"), len(it.get("options", []))) for it in dialogs]

        try:
            expect(f"the items of tab {self.ref}", listed, [(f"Run this? {command}", 2)])
        except AssertionError as error:
            rows = self.fleet.call("tab.dump", tab_id=self.ref)["rows_text"]
            error.add_note("\n".join(["Its screen:", *rows]).rstrip())
            raise
        return command, items[0]["dialog_id"]

    def answer(self, dialog_id, option):
        try:
            self.fleet.call("dialog.answer", tab_id=self.ref, dialog_id=dialog_id, option=option)
        except RoostError as error:
            if error.code != "dialog-gone":
                raise
            return None
        return option
