"""What real agents' hooks leave out, and their screens show."""

import pytest

from tests.harness.live import DIALOG, answer, prompt, start_agent, wired
from tests.harness.machine import wait_for
from tests.live.test_more_brands import ended


@pytest.mark.parametrize(("name", "interrupt"), [("copilot", 2), ("gemini", 1)])
def test_an_approval_an_interrupt_and_an_error(machine, name, interrupt):
    gate = machine.home / "gate"
    wired(machine, name, command=f"until test -e {gate}; do sleep 0.1; done")
    tab = start_agent(machine, name)

    prompt(machine, tab, "MOCK_TOOL")
    machine.wait_lifecycle(tab, "waiting")
    answer(machine, tab, DIALOG[name])
    assert not machine.wait_lifecycle(tab, "working")["has_notification"]
    gate.touch()
    assert ended(machine, tab) == "done"

    prompt(machine, tab, "MOCK_TOOL again")
    answer(machine, tab, DIALOG[name], "\x1b")
    assert ended(machine, tab) == "interrupted"

    prompt(machine, tab, "MOCK_SLOW")
    machine.wait_text(tab, "tick 1")
    machine.type(tab, "\x1b")
    if interrupt == 2:
        machine.wait_text(tab, "esc again")
        machine.type(tab, "\x1b")
    assert ended(machine, tab) == "interrupted"
    assert not machine.wait_lifecycle(tab, "finished")["has_notification"]

    prompt(machine, tab, "MOCK_ERROR")
    assert ended(machine, tab) == "failed"
    prompt(machine, tab, "MOCK_TOOL once more")  # The error is still in view.
    answer(machine, tab, DIALOG[name])
    assert ended(machine, tab) == "done"


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "gemini"])
def test_a_dialog_at_start_up_is_waiting_and_takes_no_prompt(machine, name):
    wired(machine, name)
    machine.run("git", "init", "--quiet", folder := machine.home / "untrusted")
    tab = machine.shell(cwd=str(folder))
    machine.type(tab, f"{name}\r")
    assert machine.wait_lifecycle(tab, "waiting")["ownership"]["source"] == name
    wait_for(lambda: "rule trust" in machine.run("roost", "why", tab).stdout)
    assert machine.run("roost", "send", tab, "hello", check=False).returncode == 3
    assert machine.call("tab.turns", tab_id=tab)["turns"] == []
