"""Coordination: hooks into a real daemon, the SDK's client, and registration."""

import asyncio
import json
import sys
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from roostd.brands.touches import edited_paths
from roostd.features.peers.rules import RECENT_SECONDS, Peer, Spot
from tests.harness.machine import program, wait_for
from tests.harness.steady import with_patient_hooks

PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n+*** Add File: no\n*** End Patch"


@pytest.mark.parametrize(
    ("payload", "paths"),
    [
        ({"tool_name": "Edit", "tool_input": {"file_path": "a"}}, ["a"]),
        ({"tool_name": "NotebookEdit", "tool_input": {"notebook_path": "a"}}, ["a"]),
        ({"tool_name": "apply_patch", "tool_input": {"command": PATCH}}, ["a", "b"]),
        ({"tool_name": "write_file", "tool_input": {"file_path": "a"}}, ["a"]),
        ({"toolName": "search_replace", "toolInput": {"file_path": "a"}}, ["a"]),
        ({"toolName": "create", "toolArgs": '{"path": "a"}'}, ["a"]),
        ({"toolName": "apply_patch", "toolArgs": PATCH}, ["a", "b"]),
        ({"tool_name": "Write", "file_path": "a"}, ["a"]),
        ({"tool_name": "Read", "tool_input": {"file_path": "a"}}, []),
        ({"tool_name": "Bash", "tool_input": {"command": f"cat <<E\n{PATCH}\nE"}}, []),
        ({"tool_name": "Edit", "tool_input": {"file_path": "a\0", "path": 3}}, []),
    ],
)
def test_edited_paths(payload, paths):
    assert edited_paths(payload) == paths


def test_a_stale_session_keeps_its_claims_but_its_edits_lapse():
    claimed, edited = Spot("r", "src"), Spot("r", "a")
    peer = Peer("s", "claude", seen_at=0, claims=[claimed], touches=[(edited, 0)])
    assert peer.status(60, running=True) == "active"
    assert peer.holdings(60) == {claimed: "claim", edited: "touch"}
    assert peer.status(RECENT_SECONDS + 1, running=True) == "stale"
    assert peer.holdings(RECENT_SECONDS + 1) == {claimed: "claim"}


def worktrees(machine):
    main, other = machine.home / "main", machine.home / "other"
    git = (program("git"), "-c", "user.name=T", "-c", "user.email=t@example.com")
    machine.run(*git, "init", "-q", "-b", "trunk", main)
    machine.run(*git, "-C", main, "commit", "-q", "--allow-empty", "-m", "first")
    machine.run(*git, "-C", main, "worktree", "add", "-q", other)
    return main, other


# Runs each line of its terminal as a hook's payload, and appends the answers to a file.
AGENT = """
import os, subprocess, sys
for line in sys.stdin:
    hook = [os.environ["ROOST_AGENT_HOOK"], "agent-hook", "claude"]
    answer = subprocess.run(hook, input=line, capture_output=True, text=True).stdout
    with open(sys.argv[1], "a") as answers:
        print(answer.strip(), file=answers)
"""


class Agent:
    def __init__(self, machine, name, cwd):
        self.machine, self.name, self.cwd = machine, name, str(cwd)
        self.answers = machine.write(f"{name}.answers", "")
        hook = with_patient_hooks(machine).tab_env("")["ROOST_AGENT_HOOK"]
        agent = ("env", f"ROOST_AGENT_HOOK={hook}", sys.executable, "-c", AGENT, self.answers)
        self.tab = machine.open(*agent, cwd=self.cwd)
        self.hook("SessionStart")
        self.hook("UserPromptSubmit")

    def hook(self, event, path=None, **fields):
        """Returns what the agent was told."""
        fields |= {"tool_name": "Edit", "tool_input": {"file_path": path}} if path else {}
        fields |= {"hook_event_name": event, "session_id": self.name, "cwd": self.cwd}
        self.answers.write_text("")
        self.machine.type(self.tab, json.dumps(fields) + "\n")
        answer = json.loads(wait_for(self.answers.read_text))
        self.machine.call("peers.list")  # Takes the hook in, if it did not wait.
        said = answer.pop("hookSpecificOutput", {})
        assert not answer
        assert set(said) <= {"hookEventName", "additionalContext"}
        return said.get("additionalContext", "")

    def hears(self, event, path=None):
        """A busy machine may put the answer off until the next hook."""
        return self.hook(event, path) + self.hook("UserPromptSubmit")


def test_an_edit_in_another_worktree_is_warned_of_once(daemon):
    daemon.configure("peers = on\n")
    main, other = worktrees(daemon)
    one, two = Agent(daemon, "one", main), Agent(daemon, "two", other)
    one.hook("PostToolUse", f"{main}/src/a")
    one.hook("PostToolUseFailure", "failed")
    assert two.hears("PreToolUse", "src/ab") + two.hears("PreToolUse", "failed") == ""
    told = two.hears("PreToolUse", "src/a")
    assert f"src/a: claude (tab {one.tab}) on branch trunk edited it just now" in told
    assert two.hears("PostToolUse", "src/a") == ""
    daemon.wait_tab(one.tab, overlaps=f"a with claude (tab {two.tab})")
    assert "overlap on src/a" in daemon.run("roost", "peers").stdout

    caller = {"cwd": "/", "session_id": "one"}
    daemon.call("peers.announce", caller=caller, intent="Rewrite\n\x1b[31mthe docs")
    daemon.call("peers.claim", caller=caller, paths=["docs"])
    assert two.hook("PreToolUse", "docs/x", agent_id="a subagent") == ""
    assert 'claimed docs. It describes its work as: "Rewrite the docs"' in two.hears("PreToolUse")

    daemon.call("tab.close", tab_id=one.tab)
    daemon.wait_tab(two.tab, overlaps=None)
    assert two.hears("PreToolUse", "docs/y") == ""
    Agent(daemon, "one", main)
    assert "has claimed docs" in two.hears("PreToolUse", "docs/y")


def test_by_default_overlaps_show_but_no_agent_is_told(daemon):
    main, _ = worktrees(daemon)
    one, two = Agent(daemon, "one", main), Agent(daemon, "two", main)
    one.hook("PostToolUse", "a")
    assert two.hears("PostToolUse", "a") == ""
    daemon.wait_tab(two.tab, overlaps=f"a with claude (tab {one.tab})")


def test_a_caller_under_a_hooked_agent_is_that_session(daemon):
    announce = """roostctl rpc peers.announce '{"caller": {"cwd": "/"}, "slug": "found"}'; true"""
    script = AGENT + "    subprocess.run(sys.argv[2], shell=True)\n"
    tab = daemon.open(sys.executable, "-c", script, daemon.home / "answers", announce)
    daemon.type(tab, '{"hook_event_name": "SessionStart", "session_id": "hooked"}\n')
    daemon.wait_text(tab, "found")
    [peer] = daemon.call("peers.list")["active"]
    assert (peer["session_id"], peer["slug"], peer["tab"]) == ("hooked", "found", tab)


def test_the_sdk_client_uses_all_six_tools_outside_any_tab(machine):
    main, other = worktrees(machine)
    roost = str(machine.bin / "roost")

    def server(cwd, command, *args):
        return Client(StdioServerParameters(command=command, args=args, env=machine.env, cwd=cwd))

    async def use(client, tool, meta=None, **arguments):
        answer = await client.call_tool(tool, arguments, meta=meta)
        return answer.content[0].text if answer.is_error else answer.structured_content

    async def scenario():
        async with server(main, roost, "mcp") as one:
            tools = {tool.name for tool in (await one.list_tools()).tools}
            assert tools == {"peers", "check", "announce", "claim", "close", "cleanup"}
            await use(one, "announce", intent="Parse faster", files=["README"])
            me = await use(one, "announce", slug="parser")
            assert (me["intent"], me["touch_count"], me["branch"]) == ("Parse faster", 1, "trunk")
            await use(one, "claim", paths=["src/a", "lib"])
            assert (await use(one, "claim", action="release", paths=["lib"]))["claims"] == ["src/a"]
            assert "give the paths" in await use(one, "claim")

            # This one's agent is the shell, which ends with it.
            async with server(other, "sh", "-c", f"{roost} mcp; true") as two:
                thread = {"threadId": "two"}
                assert (await use(two, "check", thread, paths=["src/ab"]))["clear"]
                found = await use(two, "check", thread, paths=["."], branches=["trunk"])
                assert [it["kind"] for it in found["conflicts"]] == ["claim", "touch", "branch"]
                [warning] = (await use(two, "claim", thread, paths=["src/a/b"]))["warnings"]
                assert (warning["slug"], warning["theirs"]) == ("parser", "src/a")
                assert (await use(one, "peers"))["overlaps"][0]["paths"] == ["src/a/b"]
            wait_for(lambda: machine.call("peers.list")["dormant"])
            machine.stop()  # The next call starts another daemon.
            assert (await use(one, "check", paths=["src"]))["clear"]
            assert (await use(one, "peers"))["counts"] == {"active": 0, "dormant": 1, "recent": 0}

            closed = await use(one, "close", result="Done")
            assert (closed["status"], closed["claims"]) == ("completed", [])
            assert "already closed" in await use(one, "close")
            assert (await use(one, "cleanup"))["candidates"] == []
            preview = await use(one, "cleanup", older_than_days=0)
            assert (len(preview["candidates"]), preview["deleted"]) == (2, 0)
            old = {"older_than_days": 0, "dry_run": False, "statuses": ["completed"]}
            assert (await use(one, "cleanup", **old))["deleted"] == 1
            resumed = (await use(one, "peers", session_id="two"))["you"]
            assert (resumed["status"], resumed["claims"]) == ("active", ["src/a/b"])

    asyncio.run(scenario())


def settings_of(machine):
    found = (path for path in machine.home.rglob("*") if path.suffix in (".json", ".toml"))
    return {path: path.read_bytes() for path in found if ".local" not in path.parts}


@pytest.mark.parametrize(
    "toml", [None, "", 'a = 1\r\n[mcp_servers.x]\r\ncommand = "x" # mine\r\n', "a = 1"]
)
def test_uninstall_gives_back_the_bytes(machine, toml):
    for folder in (".claude", ".codex", ".cursor"):
        (machine.home / folder).mkdir()
    machine.write(".claude.json", '{\n\t"mcpServers": {}\n}')
    machine.write(".gemini/settings.json", '// mine\n{"a": 1}')
    machine.write(".config/opencode/opencode.json", "{}\n")
    machine.write(".copilot/mcp-config.json", {"mcpServers": {"x": {}}})
    if toml is not None:
        machine.write(".codex/config.toml", toml)
    before = settings_of(machine)
    assert "[mcp_servers.roost]" in machine.run("roost", "mcp", "install", "--dry-run").stdout
    assert "--yes" in machine.run("roost", "mcp", "install", check=False).stderr
    assert settings_of(machine) == before
    assert len(machine.json("roost", "mcp", "install", "--yes")["written"]) == 6
    codex = tomllib.loads((machine.home / ".codex/config.toml").read_text())
    assert codex["mcp_servers"]["roost"]["command"] == str(machine.bin / "roost")
    assert machine.json("roost", "mcp", "install", "--yes")["written"] == []
    machine.run("roost", "mcp", "uninstall")
    assert settings_of(machine) == before


def test_another_server_of_that_name_is_left_alone(machine):
    machine.write(".cursor/mcp.json", {"mcpServers": {"roost": {"command": "theirs"}}})
    machine.write(".codex/config.toml", "mcp_servers = { x = {} }\n")
    before = settings_of(machine)
    for action in ("install", "uninstall"):
        done = machine.run("roost", "mcp", action, "--yes", check=False)
        assert done.returncode == 1
        assert "a different server" in done.stderr
    assert settings_of(machine) == before
