"""Names in real agents, against the mock model."""

import json

from tests.harness.live import Network, prompt, start_advised_agent, submit
from tests.harness.machine import wait_for


def start_named(machine, agent, settings=""):
    machine.configure(f"names = on\n{settings}\n")
    network = Network(machine)
    network.join(machine, agent)
    machine.run("roostctl", "agent", "set", agent, "--local")
    machine.start().call("names.import", roster="crew", text="Zelda")
    machine.call("names.default", roster="crew")
    return network, start_advised_agent(machine, agent)


def converse(machine, tab, text):
    prompt(machine, tab, text)
    machine.wait_lifecycle(tab, "finished")


def times_told(network):
    turns = [request for request in network.requests() if request.get("side") is False]
    return json.dumps(turns[-1]["body"]).count("Your name in this session is Zelda")


def wait_thread_name(machine, name):
    index = machine.home / ".codex/session_index.jsonl"

    def written():
        return index.read_text() if index.exists() else ""

    wait_for(lambda: f'"{name}"' in written(), lambda: written() + machine.log())


def test_claude_is_told_once_and_titled_with_a_summary(machine):
    network, tab = start_named(machine, "claude", "names-summary = on")
    converse(machine, tab, "mend the fence")
    machine.wait_text(tab, "Zelda · mend the fence")
    wait_for(lambda: machine.call("names.list")["sessions"][0]["task"], machine.log)
    converse(machine, tab, "carry on")
    machine.wait_text(tab, "Zelda · Mock reply")
    assert times_told(network) == 1
    assert len(machine.call("names.list", benched=True)["sessions"]) == 1
    assert "dropped_reports" not in machine.tab(tab)


def test_codex_is_told_and_falls_back_on_the_prompt(machine):
    network, tab = start_named(machine, "codex", "names-codex-title-seconds = 2")
    converse(machine, tab, "mend the fence")
    assert times_told(network) == 1
    wait_thread_name(machine, "Zelda · mend the fence")
    machine.run("roost", "names", "task", "--tab", "zelda", "paint it")
    wait_thread_name(machine, "Zelda · paint it")


def test_codex_keeps_the_title_that_it_came_to_by_itself(machine):
    _, tab = start_named(machine, "codex", "names-codex-title-seconds = 300")
    converse(machine, tab, "mend the fence")
    # The mock model writes no titles, so Codex is given one at its own prompt.
    submit(
        machine,
        tab,
        "/rename Fence repair",
        lambda: machine.call("names.list")["sessions"][0]["task"],
    )
    wait_thread_name(machine, "Zelda · Fence repair")
