import json

import pytest

from tests.harness.live import Network, start_advised_agent
from tests.harness.machine import wait_for


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_reminder_continues_a_turn_exactly_once(machine, name):
    network = Network(machine, command="true")
    network.join(machine, name)
    machine.configure(
        "reminders = on\nreminders-command = echo 9\n"
        "reminders-turn-threshold = 2\nreminders-failed-review-threshold = 0\n"
    )
    machine.run("roostctl", "agent", "set", name, "--local")
    tab = start_advised_agent(machine.start(), name)
    # Reviews are counted beside the agent, which can finish its first turn sooner.
    machine.run("roost", "send", tab, "warm up", "--wait")
    wait_for(lambda: machine.call("reminders.status")["sessions"][0].get("failed_reviews"))
    turn = machine.json("roost", "send", tab, "hello", "--wait")

    reminded = [
        r
        for r in network.requests()
        if not r.get("side") and "roborev-fix" in json.dumps(r.get("body"))
    ]
    assert (turn["turn"], turn["outcome"], len(reminded)) == (2, "done", 1)
    assert "hook error" not in machine.screen(tab)
    assert machine.tab(tab)["notification"]["generation"] == 2
