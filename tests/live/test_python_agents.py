"""Aider, Mistral Vibe and Hermes: driven by `roost`, and resumed."""

import re

import pytest

from roostd.brands import BRANDS
from tests.harness.live import Network, start_agent, wired

NAMES = ["aider", "hermes", "vibe"]


@pytest.mark.parametrize("name", NAMES)
def test_send_wait_and_read_need_only_the_screen(machine, name):
    Network(machine).join(machine, name).start()
    tab = start_agent(machine, name)
    for turn, text in enumerate(("hello", "two\nlines"), 1):
        machine.run("roost", "send", tab, text)
        (result,) = machine.json("roost", "wait-done", tab)["results"]
        assert (result["turn"], result["outcome"]) == (turn, "done")
        assert "Mock reply." in machine.run("roost", "read", tab).stdout

    machine.type(tab, "a draft")
    machine.wait_text(tab, "a draft")
    assert "draft" in machine.run("roost", "send", tab, "more", check=False).stderr


@pytest.mark.parametrize("name", ["hermes", "vibe"])
def test_a_wired_session_resumes_and_unwiring_leaves_nothing(machine, name):
    wired(machine, name)
    tab = start_agent(machine, name)
    first = machine.json("roost", "send", tab, "remember me", "--wait")
    assert first["session_id"]
    machine.stop()
    machine.start().wait_text(tab, "Mock reply.")
    again = machine.json("roost", "send", tab, "and again", "--wait")
    assert (again["turn"], again["session_id"]) == (2, first["session_id"])
    assert "Mock reply." in machine.run("roost", "read", tab).stdout

    machine.run("roostctl", "agent", "uninstall", name)
    assert not list((machine.home / f".{name}").rglob("roostd"))
    assert not (machine.home / f".{name}/hooks.toml").exists()


@pytest.mark.parametrize("name", NAMES)
def test_the_manifests_flags_are_the_programs(machine, name):
    Network(machine).join(machine, name)
    shown = {}
    for line in re.findall(r"^ {2,6}(-\S+(?: \S+)*)", machine.run(name, "--help").stdout, re.M):
        flags = re.findall(r"(?:^|, )(-[\w-]+)", line)
        shown |= dict.fromkeys(flags, bool(re.search(r" [\[<A-Z]", line)))
    resume = BRANDS[name].resume
    listed = dict.fromkeys((*resume.switches, *resume.dropped_switches), False)
    listed |= dict.fromkeys((*resume.valued, *resume.dropped, *resume.withheld), True)
    assert listed.items() - shown.items() == set()
    assert {word for word in resume.one_off if word.startswith("-")} <= set(shown)
