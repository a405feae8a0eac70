"""`roost resume` reopens an ended agent's session, by the rules of a resume."""

import os
import signal

import pytest

from tests.features.test_resume import launch, offer, resumed, start
from tests.harness import scripted
from tests.harness.machine import wait_for

pytestmark = pytest.mark.slow


def agents(machine):
    return machine.call("agent.list")["agents"]


def kill(machine, tab):
    (agent,) = (it for it in agents(machine) if it["tab"] == tab and "ended" not in it)
    os.kill(agent["pid"], signal.SIGKILL)
    wait_for(lambda: all("ended" in it for it in agents(machine) if it["ref"] == agent["ref"]))
    machine.wait_tab(tab, shell_state="at_prompt")
    return agent


def test_a_dead_agent_comes_back_in_its_own_tab_once(machine):
    (tab,) = launch(start(machine), "cd sub && claude --model opus")
    assert "is live" in machine.run("roost", "resume", tab, check=False).stderr
    dead = kill(machine, tab)
    machine.type(tab, "cd /\r")
    machine.wait_tab(tab, cwd="/", shell_state="at_prompt")
    both = [machine.popen("roost", "resume", dead["ref"]) for _ in range(2)]
    assert sorted((it.communicate()[0], it.returncode) for it in both) == [("", 1), (f"{tab}\n", 0)]
    assert resumed(machine, tab) == dead["launch"]
    assert machine.tab(tab)["ownership"]["session_id"] == dead["session_id"]
    assert machine.refusal("agent.resume", tab_id=dead["ref"]) == "busy"
    assert len(agents(machine)) == 2


@pytest.mark.parametrize("keys", ["rm draft", "echo 'open\r", "export MORE=1\r", "sleep 999\r"])
def test_a_shell_that_is_in_use_or_has_changed_is_left_alone(machine, keys):
    (tab,) = launch(start(machine), "claude")
    dead = kill(machine, tab)
    machine.type(tab, keys)
    machine.wait_text(tab, keys.strip())
    new = machine.json("roost", "resume", tab)["ref"]
    assert new != tab and resumed(machine, new) == dead["launch"]
    assert "--resume" not in machine.screen(tab)


def test_a_closed_tab_comes_back_by_name_after_a_restart(machine):
    start(machine)
    spawn = ("spawn", "--name", "api", "--project", "shop", "--", "claude", "--model", "opus")
    tab = machine.run("roost", *spawn).stdout.strip()
    machine.wait_text(tab, " ready")
    scripted.prompt(machine, tab, "hello")
    machine.call("tab.close", tab_id=tab)
    machine.stop()
    new = machine.start().run("roost", "resume", "api").stdout.strip()
    assert resumed(machine, new)["command"] == ["claude", "--model", "opus"]
    (shop,) = (it for it in machine.call("tab.list")["projects"] if it["name"] == "shop")
    assert [(it["id"], it["title"]) for it in shop["tabs"]] == [(new, "api")]


def test_an_offer_is_made_in_one_tab_and_is_run_once_nothing_is_missing(machine):
    start(machine)
    (folder := machine.home / "gone").mkdir()
    jailed, moved = launch(machine, "jail claude", "cd gone; claude")
    for tab in (jailed, moved):
        machine.call("tab.close", tab_id=tab)
    folder.rmdir()
    done = machine.run("roost", "resume", jailed, check=False)
    assert done.returncode == 3 and "the wrapper jail" in done.stderr
    new = done.stdout.strip()
    for name in (jailed, new):
        again = machine.call("agent.resume", tab_id=name)
        assert again == {"tab_id": new, "offer": offer(machine, new)}
    new = machine.call("agent.resume", tab_id=moved)["tab_id"]
    assert "gone" in offer(machine, new)["missing"][0]
    folder.mkdir()
    assert machine.call("agent.resume", tab_id=new) == {"tab_id": new}
    assert resumed(machine, new)["cwd"] == str(folder)
    assert "resume_offer" not in machine.tab(new)


def test_what_was_not_recorded_is_refused_or_offered(daemon):
    tab, other = daemon.shell(), daemon.shell()
    assert daemon.refusal("agent.resume", tab_id=tab) == "not-found"
    assert daemon.refusal("agent.resume", tab_id="@99") == "not-found"
    daemon.report(other, "claim")
    daemon.report(other, "release")
    assert daemon.refusal("agent.resume", tab_id=other) == "not-supported"
    daemon.report(tab, "claim", source="claude", session_id="abc")
    daemon.report(tab, "release", source="claude", session_id="abc")
    assert daemon.refusal("agent.resume", tab_id=tab, session_id="other") == "not-found"
    made = daemon.call("agent.resume", tab_id=tab, session_id="abc")["offer"]
    assert made["command"] == "claude --resume abc" and "not recorded" in made["missing"][0]
