"""The form that starts an agent, in 45 columns, and moving a tab."""

import re

import pytest

from tests.daemon.test_projects import repository
from tests.daemon.test_workspace import layout
from tests.harness import live, scripted
from tests.harness.machine import Repeat, wait_for
from tests.hosts.conftest import connect, fleet_tabs, wait_link
from tests.ui.conftest import Ui

BACK = "\x1b[Z"


def narrow(machine):
    ui = Ui(machine, cols=45, rows=24)
    ui.wait_focus("1")
    return ui


def with_agent(machine, script=None):
    """The only brand on its login PATH. Its question about hooks has been answered."""
    machine.configure("agent-hooks = off\ntab-wiring = off\n")
    machine.write(".bash_profile", "PATH=/usr/bin:/bin\n")
    if script:
        machine.write(".local/bin/claude", f"#!/bin/sh\n{script}\n", 0o755)
        return machine
    return scripted.install(machine, "claude")


@pytest.mark.slow
def test_a_refusal_keeps_the_form_and_the_choices_are_remembered(machine):
    repository(with_agent(machine).start(), "shop")
    ui = narrow(machine)
    ui.command("N")
    ui.wait_text("Claude Code")
    ui.type(f"\x1b[200~one\r\ntwo\x1b[201~\nthree{BACK}{BACK}\x15nowhere\r\r\r")
    ui.wait_text("not a", "three")
    ui.type(f"{BACK}{BACK}\x15sh\t\rfix\r\r")
    ui.wait_focus("2")
    ui.wait(lambda: live.turn_count(machine, "2"))
    assert machine.run("roost", "wait-done", "2").returncode == 0
    assert machine.run("roost", "read", "2").stdout.split() == ["re:", "one", "two", "three"]
    assert machine.tab("2")["cwd"].endswith("shop.worktrees/fix")
    assert layout(machine)["shop"] == ["2"]
    assert "three" not in (machine.state / "new-agent.json").read_text()

    ui.command("m")
    ui.wait_text("Move tab to")
    ui.type("\r")
    ui.wait(lambda: layout(machine) == {machine.home.name: ["1", "2"]})
    ui.command("N")
    ui.wait_text("~/shop/")


@pytest.mark.slow
def test_the_prompt_of_an_agent_that_exits_comes_back(machine):
    ui = narrow(with_agent(machine, "exit 7").start())
    ui.command("N")
    ui.wait_text("Claude Code")
    ui.type("precious words\r")
    ui.wait_text("Your prompt is kept")
    ui.command("N")
    ui.wait_text("precious words", "came back")


def test_an_agent_starts_and_moves_on_a_host(new_machine):
    client, host = new_machine(), with_agent(new_machine())
    repository(host, "far")
    connect(client, host)
    wait_link(client, state="connected")
    ui = narrow(client)
    ui.command("N")
    ui.type("\tb")
    ui.wait_text("box", "Claude Code")
    ui.type("\t\t\x15fa\t\r\rhello\r")
    ui.wait_focus("box:2")
    ui.wait_text("re: 'hello'")
    assert fleet_tabs(client)["box:2"]["project"] == "far"
    client.run("roostctl", "tab", "move", "--tab", "box:1", "--project", "far")
    wait_for(lambda: fleet_tabs(client)["box:1"]["project"] == "far")
    client.run("roost", "close", "box:2")
    assert layout(host) == {"far": ["1"]}


def test_the_real_claude_gets_its_prompt_after_the_trust_dialog(machine):
    live.wired(machine, "claude")
    (machine.home / "new").mkdir()
    ui = narrow(machine)
    ui.command("N")
    ui.wait_text("Claude Code")
    ui.type(f"first line\nsecond line{BACK}{BACK}\x15new\r\r\r")
    ui.wait_focus("2")
    ui.wait_text("trust")
    # This outlasts the dialog's first moments, in which it takes back a move of its pointer.
    patient = {"tab_id": "2", "text": "x", "queue_seconds": 3, "when_idle": True}
    assert machine.refusal("tab.prompt", **patient) == "queue-timeout"
    down = Repeat(lambda: ui.type("\x1b[B"), seconds=3)
    ui.wait(lambda: re.search(r"❯ (\d\. )?Yes", ui.text()) or down())
    assert live.turn_count(machine, "2") == 0
    ui.type("\r")
    ui.wait(lambda: live.turn_count(machine, "2"))
    assert machine.run("roost", "wait-done", "2").stdout == "2 turn 1 done\n"
    ui.wait_text("first line", "second line")
