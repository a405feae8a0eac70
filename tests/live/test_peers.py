"""Real agents that edit one file, and that read our MCP registration."""

import json

import pytest

from tests.harness import live
from tests.harness.machine import wait_for

WARNING = "Another agent is also working on mock-edit.txt"


def edit(machine, name, arguments=""):
    tab = live.start_advised_agent(machine, name, arguments)
    live.prompt(machine, tab, "MOCK_EDIT")
    machine.wait_text(tab, "Tool finished.")
    return tab


def files_by_agent(machine):
    return {it["agent"]: it["files"] for it in machine.call("peers.list")["active"]}


def test_codex_is_warned_of_the_file_that_claude_edited(machine):
    machine.configure("peers = on\n")
    live.wired(machine, "claude", "codex")
    claude = edit(machine, "claude", "--allowedTools Write")
    assert files_by_agent(machine) == {"claude": ["mock-edit.txt"]}
    codex = edit(machine, "codex", "--no-daemon --sandbox danger-full-access")

    requests = [json.loads(line) for line in (machine.home / "model.log").read_text().splitlines()]
    warned = [it for it in requests if WARNING in json.dumps(it)]
    assert {it["path"] for it in warned} == {"/v1/responses"}
    assert json.dumps(warned[-1]).count(WARNING) == 1
    assert f"claude (tab {claude}) on branch" in json.dumps(warned[-1])
    assert (machine.home / "project/mock-edit.txt").read_text() == "patched\n"
    machine.wait_tab(claude, overlaps=f"mock-edit.txt with codex (tab {codex})")


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("opencode", ""), ("pi", ""), ("gemini", "--yolo"), ("copilot", "--allow-all-tools")],
)
def test_other_brands_report_edits(machine, name, arguments):
    live.wired(machine, name)
    tab = edit(machine, name, arguments)
    wait_for(
        lambda: files_by_agent(machine) == {name: ["mock-edit.txt"]}, lambda: machine.screen(tab)
    )
    machine.wait_lifecycle(tab, "finished")


def test_claude_and_codex_list_the_server(machine):
    live.wired(machine, "claude", "codex")
    machine.run("roost", "mcp", "install", "--yes")
    listed = machine.run("claude", "mcp", "list").stdout
    assert "roost mcp" in listed
    assert "Connected" in listed
    [server] = json.loads(machine.run("codex", "mcp", "list", "--json").stdout)
    assert server["name"] == "roost"
    assert "ROOST_SOCKET" in server["transport"]["env_vars"]
