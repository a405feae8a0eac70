import json

import pytest

from tests.harness.live import Network, start_agent
from tests.harness.machine import wait_for


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_reminder_continues_a_turn_exactly_once(machine, name):
    network = Network(machine, command="true")
    network.join(machine, name)
    machine.configure("reminders = on\nreminders-command = echo 9\nreminders-turn-threshold = 1\n")
    machine.run("roostctl", "agent", "set", name, "--local")
    tab = start_agent(machine.start(), name)
    if name == "claude":  # Codex has no session until its first prompt.
        wait_for(
            lambda: [s for s in machine.call("reminders.status")["sessions"] if s["failed_reviews"]]
        )
    turn = machine.json("roost", "send", tab, "hello", "--wait")

    reminded = [
        r
        for r in network.requests()
        if not r.get("side") and "roborev-fix" in json.dumps(r.get("body"))
    ]
    assert (turn["turn"], turn["outcome"], len(reminded)) == (1, "done", 1)
    assert "hook error" not in machine.screen(tab)
    assert machine.tab(tab)["notification"]["generation"] == 1
