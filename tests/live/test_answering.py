"""Real agents' dialogs, answered by `roost answer`."""

import json
from shlex import quote

import pytest

from tests.harness.live import READY, Network, paste, prompt, start_agent, wired
from tests.harness.machine import wait_for
from tests.harness.menus import dialog_in

YES_AND_NO = {
    "claude": ("Yes", "No"),
    "codex": ("Yes, proceed", "No"),
    "opencode": ("Allow once", "Reject"),
    "copilot": ("Yes", "No"),
    "gemini": ("Allow once", "No"),
}


def ask(machine, tab):
    prompt(machine, tab, "MOCK_TOOL")
    return dialog_in(machine, tab, command="touch mock-ran.txt")


def wait_heard(machine, words):
    wait_for(lambda: words in (machine.home / "model.log").read_text())


@pytest.mark.parametrize("name", YES_AND_NO)
def test_refuse_and_then_approve(machine, name):
    (yes, no), ran = YES_AND_NO[name], machine.home / "project/mock-ran.txt"
    tab = start_agent(wired(machine, name), name)
    first = ask(machine, tab)
    assert "touch mock-ran.txt" in first["text"] == machine.tab(tab)["waiting_for"]
    text = [] if name == "opencode" else ["--text", "use a pencil"]
    machine.run("roost", "answer", tab, no, "--dialog", first["id"], *text)
    if text:
        wait_heard(machine, "use a pencil")
    machine.wait_lifecycle(tab, "finished")

    ask(machine, tab)
    machine.run("roost", "answer", tab, no)
    machine.wait_lifecycle(tab, "finished")
    assert not ran.exists()

    last = ask(machine, tab)
    assert (
        machine.run("roost", "answer", tab, yes, "--dialog", first["id"], check=False).returncode
        == 3
    )
    command = ("roost", "answer", tab, yes, "--dialog", last["id"])
    rivals = [machine.popen(*command), machine.popen(*command)]
    assert sorted(it.wait() for it in rivals) == [0, 3], [it.stderr.read() for it in rivals]
    wait_for(ran.exists)


def test_a_question_with_several_options(machine):
    Network(machine).join(machine, "claude")
    tab = start_agent(machine.start(), "claude")
    for arguments, heard in ((["blue"], "Blue"), (["4", "--text", "mauve"], "mauve")):
        prompt(machine, tab, "MOCK_ASK")
        dialog = dialog_in(machine, tab, kind="question", text="Which colour?")
        assert [it["label"] for it in dialog["options"]][:3] == ["Red", "Green", "Blue"]
        machine.run("roost", "answer", tab, *arguments)
        machine.wait_lifecycle(tab, "finished")
        requests = map(json.loads, (machine.home / "model.log").read_text().splitlines())
        last = [it for it in requests if it.get("answered")][-1]["body"]["messages"]
        results = [it for it in map(json.dumps, last) if "tool_result" in it]
        assert heard in results[-1] and "Red" not in results[-1]


def test_a_prompt_that_codex_takes_during_its_stop_hook_begins_a_turn(machine):
    """Codex runs it under the id of the turn that has just ended."""
    gate = machine.home / "gate"
    script = f"""said=$(cat); printf %s "$said" | "$REAL_HOOK" "$@"
        case $said in *'"Stop"'*) until test -e {gate}; do sleep 0.1; done; esac"""
    # As `sh`, since a hook's nearest ancestor that is no shell is taken for its agent.
    slow_hook = machine.write("hook", f'#!/bin/sh\nexec sh -c {quote(script)} sh "$@"', 0o755)
    tab = wired(machine, "codex").shell(cwd=str(machine.home / "project"))
    machine.type(tab, f"REAL_HOOK=$ROOST_AGENT_HOOK ROOST_AGENT_HOOK={slow_hook} codex\r")
    machine.wait_text(tab, READY["codex"])
    prompt(machine, tab, "hello")
    machine.wait_lifecycle(tab, "finished")
    paste(machine, tab, "MOCK_TOOL")
    machine.wait_text(tab, "MOCK_TOOL")
    machine.type(tab, "\r")
    machine.wait_text(tab, "to be submitted")
    gate.touch()
    dialog_in(machine, tab, command="touch mock-ran.txt")
    turns = machine.call("tab.turns", tab_id=tab)["turns"]
    assert [it.get("outcome") for it in turns] == ["done", None]
