"""Real agents meet their providers' usage-limit errors."""

import time

import pytest

from tests.harness.live import Network, answer, prompt, start_agent, wired
from tests.harness.machine import wait_for


def limit_of(machine, tab):
    return wait_for(lambda: machine.tab(tab).get("limit"), lambda: machine.screen(tab))


def alerts(machine, tab):
    return machine.tab(tab)["notification"]["generation"]


def subscribed(machine, name):
    """Claude Code has usage limits only with a subscription's token."""
    Network(machine).join(machine, name)
    if name == "claude":
        machine.env["CLAUDE_CODE_OAUTH_TOKEN"] = machine.env.pop("ANTHROPIC_API_KEY")
    machine.run("roostctl", "agent", "set", name, "--local")
    return start_agent(machine.start(), name)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_limit_from_start_to_end(machine, name):
    def send(text):
        return machine.run("roost", "send", tab, text, "--wait", "--timeout", 40, check=False)

    tab = subscribed(machine, name)
    sent = send("MOCK_LIMIT")
    assert sent.returncode == 1 and "at a usage limit (resets " in sent.stderr, sent.stderr
    limit = limit_of(machine, tab)
    assert abs(limit["resets_at"] - time.time() - 7200) < 120 and alerts(machine, tab) == 1
    assert machine.tab(tab)["notification"]["body"] == limit["message"]

    machine.run("roostctl", "session", "restart")
    assert limit_of(machine, tab) == limit
    assert "at a usage limit" in send("MOCK_LIMIT again").stderr

    passing = send("MOCK_429")
    assert "failed" in passing.stderr and "at a usage limit" not in passing.stderr
    assert "limit" not in machine.tab(tab) and alerts(machine, tab) == 2
    assert send("hello").stdout == "Mock reply.\n"


def test_claude_continues_by_itself(machine):
    tab = subscribed(machine, "claude")
    prompt(machine, tab, "MOCK_BRIEF")
    limit_of(machine, tab)
    # It waits a minute or two past the reset.
    wait_for(lambda: machine.tab(tab)["agent_lifecycle"] == "finished", seconds=240)
    assert "limit" not in machine.tab(tab) and alerts(machine, tab) == 2


@pytest.mark.parametrize("name", ["opencode", "copilot", "gemini"])
def test_a_quota_that_is_used_up(machine, name):
    tab = start_agent(wired(machine, name), name)
    prompt(machine, tab, "MOCK_LIMIT")
    limit_of(machine, tab)
    if name == "gemini":
        assert machine.refusal("tab.prompt", tab_id=tab, text="hello") == "blocked"
        answer(machine, tab, "Keep trying", "2")
        assert machine.run("roost", "send", tab, "hello", "--wait").stdout == "Mock reply.\n"
        assert "limit" not in machine.tab(tab)
        return
    log = machine.home / "model.log"
    wait_for(lambda: log.read_text().count('"keyword": "LIMIT"') > 2)
    limit_of(machine, tab)
    assert alerts(machine, tab) == 1
