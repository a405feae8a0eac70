"""What is peculiar to oh-my-pi and to Cline."""

import re

import pytest

from roostd.brands import BRANDS
from tests.harness.live import Network, start_agent


def test_omp_beside_pi_with_a_subagent_and_a_resume(machine):
    Network(machine).join(machine, "omp", "pi")
    shared = machine.home / ".omp/agent"
    for file in (machine.home / ".pi/agent").iterdir():
        file.rename(shared / file.name)
    machine.env["PI_CODING_AGENT_DIR"] = str(shared)
    machine.run("roostctl", "agent", "set", "omp,pi", "--local")
    machine.start()
    pi, omp = start_agent(machine, "pi"), start_agent(machine, "omp", "--auto-approve")
    machine.wait_tab(omp, hook_active=True)
    for name, tab in (("pi", pi), ("omp", omp)):
        first = machine.json("roost", "send", tab, "hello", "--wait")
        assert "Mock reply." in machine.run("roost", "read", tab).stdout
        agents = [it for it in machine.call("agent.list")["agents"] if it["tab"] == tab]
        assert [it["source"] for it in agents] == [name]

    delegated = machine.json("roost", "send", omp, "MOCK_TASK", "--wait")
    assert (delegated["turn"], delegated["outcome"]) == (2, "done")
    assert (machine.home / "project/mock-ran.txt").exists()

    machine.stop()
    machine.start().wait_text(omp, "Delegated.")
    again = machine.json("roost", "send", omp, "and again", "--wait")
    assert (again["turn"], again["session_id"]) == (3, first["session_id"])


def test_cline_works_on_when_its_spinner_has_scrolled_away(machine):
    Network(machine).join(machine, "cline").start()
    tab = start_agent(machine, "cline")
    assert machine.json("roost", "send", tab, "hello", "--wait")["outcome"] == "done"
    assert "Mock reply." in machine.run("roost", "read", tab).stdout

    machine.run("roost", "send", tab, "MOCK_SLOW")
    machine.wait_text(tab, "tick 26")
    assert "tick 0" not in machine.screen(tab)
    assert machine.tab(tab)["agent_lifecycle"] == "working"
    machine.type(tab, "\x1b")
    assert machine.json("roost", "wait-done", tab)["results"][0]["turn"] == 2


@pytest.mark.parametrize("name", ["omp", "cline"])
def test_the_manifests_flags_are_the_programs(machine, name):
    Network(machine).join(machine, name)
    helped = machine.run(name, "--help").stdout
    lines = re.findall(r"^ {1,6}(-[\w-]+(?:, -[\w-]+)*)([ =]<)?", helped, re.M)
    shown = {flag: bool(value) for flags, value in lines for flag in flags.split(", ")}
    resume = BRANDS[name].resume
    valued = (*resume.valued, *resume.optional, *resume.dropped, *resume.withheld)
    listed = dict.fromkeys((*resume.switches, *resume.dropped_switches), False)
    assert (listed | dict.fromkeys(valued, True)).items() <= shown.items()
