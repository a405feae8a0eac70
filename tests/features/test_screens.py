"""A brand that has only screen rules, from a user's file."""

import sys

import pytest

from tests.harness.machine import REPOSITORY, wait_for

pytestmark = pytest.mark.slow

FROB = r"""
name = "frob"
title = "Frob"
programs = ["frob"]
screen = [
    { id = "approve", state = "waiting", all = ['Run this\?', '\[y\] yes'] },
    { id = "trust", state = "waiting", kind = "start-up", all = ['Trust this', '\[enter\]'] },
    { id = "busy", state = "working", all = ['esc to stop'] },
    { id = "error", state = "failed", all = ['^Error: (?P<reason>.*)'] },
    { id = "prompt", state = "ready", all = ['^frob> $'] },
]
"""


def start_frob(machine, arguments=""):
    machine.write(".config/roost/agents/frob.toml", FROB)
    script = (REPOSITORY / "tests/harness/scripted_frob.py").read_text()
    machine.write(".local/bin/frob", f"#!{sys.executable}\n{script}", 0o755)
    machine.env["ROOST_TEST_MODE"] = "1"
    tab = machine.start().shell()
    machine.type(tab, f"frob {arguments}\r")
    return tab


def outcomes(machine, tab):
    return [turn.get("outcome") for turn in machine.call("tab.turns", tab_id=tab)["turns"]]


def test_turns_dialogs_and_errors_are_read_from_the_screen(machine):
    tab = start_frob(machine, "--untrusted")
    assert machine.wait_lifecycle(tab, "waiting")["waiting_for"] == "Trust this folder?"
    assert machine.run("roost", "send", tab, "hello", check=False).returncode == 3
    machine.type(tab, "\r")
    machine.wait_tab(tab, presence="idle")

    assert machine.run("roost", "send", tab, "slow one").stdout == "1\n"
    machine.wait_lifecycle(tab, "working")
    machine.type(tab, "\r")
    machine.run("roost", "wait-done", tab)
    assert machine.tab(tab)["notification"]["body"] == "Turn complete"
    assert "reply to slow one" in machine.run("roost", "read", tab).stdout

    machine.run("roost", "send", "--timeout=30", tab, "ask")
    assert machine.wait_lifecycle(tab, "waiting")["waiting_for"] == "Run this? rm -rf build"
    assert "rule approve" in machine.run("roost", "why", tab).stdout
    machine.type(tab, "y\r")
    machine.wait_lifecycle(tab, "finished")
    explained = machine.run("roost", "brand", "explain", tab).stdout
    assert "by rule `prompt`" in explained and "it is old: rule `prompt`" in explained

    # An error stays in view: it fails its own turn and the next like it, and no other.
    for prompt, status in [("fail", 1), ("fail", 1), ("quick", 0)]:
        sent = machine.run("roost", "send", "--wait", tab, prompt, check=False)
        assert sent.returncode == status, sent.stderr
        assert ("the model is down" in sent.stderr) == bool(status)
    assert outcomes(machine, tab) == ["done", "done", "failed", "failed", "done"]

    machine.type(tab, "\x1a")
    machine.wait_tab(tab, presence="suspended")
    machine.type(tab, "fg\r")
    machine.wait_tab(tab, shell_state="foreground_process")
    machine.type(tab, "slow two\r")
    machine.wait_lifecycle(tab, "working")
    machine.type(tab, "\x03")
    wait_for(lambda: outcomes(machine, tab)[-1] == "died")
    assert len(machine.call("agent.list")["agents"]) == 1


def test_an_unknown_screen_ends_no_turn_and_allows_no_send(machine):
    tab = start_frob(machine)
    machine.run("roost", "send", tab, "odd")
    machine.wait_lifecycle(tab, "working")
    machine.type(tab, "\r")
    wait_for(lambda: "matches no rule" in machine.run("roost", "why", tab).stdout)
    assert machine.run("roost", "send", "--timeout=2", tab, "hi", check=False).returncode == 6
    assert outcomes(machine, tab) == [None]
    machine.type(tab, "\r")
    machine.wait_lifecycle(tab, "finished")

    machine.feed(tab, "\x1b[2J\x1b[H\x1b[?2004hA menu of a newer version")
    refused = machine.run("roost", "send", "--timeout=2", tab, "hi", check=False)
    assert refused.returncode == 6 and "roost brand explain" in refused.stderr
    assert machine.screen(tab) == "A menu of a newer version"

    saved = machine.write("saved.txt", machine.run("roost", "brand", "screen", tab).stdout)
    explained = machine.run("roost", "brand", "explain", "frob", "--file", saved, check=False)
    assert explained.returncode == 1 and "'esc to stop' is not found" in explained.stdout


def test_a_dialog_that_is_answered_between_two_looks_is_seen_to_close(machine):
    machine.env["ROOST_TEST_MODE"] = "1"
    tab = machine.start().open("sleep", "600")
    for event in ("SessionStart", "BeforeAgent", "Notification"):
        machine.hook(tab, event, "gemini", timestamp="now", notification_type="ToolPermission")
    machine.wait_lifecycle(tab, "waiting")
    machine.feed(tab, "│ Allow execution of touch?\r\n│   2. No, suggest changes")
    machine.type(tab, "\r")
    machine.feed(tab, "\x1b[2J\x1b[H ⠸ Thinking... (esc to cancel, 1s)")
    machine.wait_lifecycle(tab, "working")
