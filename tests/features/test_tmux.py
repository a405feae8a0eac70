"""Agents in tmux panes and outside any tab."""

import json
import os
import signal

import pytest

from roostd.brands.base import hook_command
from tests.harness.machine import program, wait_for
from tests.harness.steady import with_patient_hooks
from tests.harness.terminal import Terminal
from tests.harness.tmux import Tmux, wait_agent

pytestmark = pytest.mark.slow


def alerts_of(machine):
    path = machine.home / "alerts"
    lines = path.read_text().splitlines() if path.exists() else []
    return [(it["ref"], it["lifecycle"]) for it in map(json.loads, lines)]


def test_two_agents_in_tmux_in_a_tab(daemon):
    daemon.configure("notify-command = cat >>~/alerts\n")
    tmux, tab = Tmux(daemon), daemon.shell()
    stream = daemon.raw_socket()
    stream.sendall(b'{"id":"1","op":"events.subscribe","params":{}}\n')
    tmux.run_in(tab, "new", "-s", "work", "agent")
    one = wait_agent(daemon, pane="%0", tab=tab)["ref"]
    tmux("new-window", "-t", "work", "agent")
    two = wait_agent(daemon, pane="%1", tab=tab)["ref"]

    tmux.prompt("%0", "ask")
    tmux.prompt("%1", "hold")
    wait_agent(daemon, ref=one, lifecycle="waiting")
    wait_agent(daemon, ref=two, lifecycle="working")
    assert daemon.wait_lifecycle(tab, "waiting")["notification"]["agent"] == one
    listed = daemon.run("roost", "ls").stdout
    assert f"└ {one}  waiting !" in listed and f"└ {two}  working" in listed
    assert f"agent {one} is waiting" in daemon.run("roost", "why", one).stdout

    for target in ([one], [two, "--force"], [tab], [tab, "--force"]):
        refused = daemon.run("roost", "send", *target[:1], "stray", *target[1:], check=False)
        assert refused.returncode and "nothing was typed" in refused.stderr
        assert "roostctl tab focus --tab @" in refused.stderr
    assert daemon.refusal("tab.write", tab_id=one, data=b"stray") == "not-supported"
    assert daemon.refusal("tab.close", tab_id=one) == "not-supported"
    assert "stray" not in tmux("capture-pane", "-p", "-t", "%1")
    assert one in daemon.run("roost", "wait-done", tab, check=False).stderr
    assert "holding" in daemon.run("roost", "read", two).stdout

    assert daemon.run("roost", "next-blocked").stdout == f"{one}\n"
    wait_for(lambda: tmux.show("work", "#{pane_id}") == "%0")
    daemon.wait_tab(tab, has_notification=False)

    heard = b""
    while b'"waiting"' not in heard or b"row.alerted" not in heard:
        heard += stream.recv(1 << 20)
    assert b"row.changed" in heard and b'"tab_id":"@' not in heard

    waiter = daemon.popen("roost", "wait-done", one)
    daemon.run("roostctl", "session", "restart")
    assert daemon.tab(tab)["agent_lifecycle"] == "waiting"
    tmux.enter("%0")
    assert waiter.wait() == 0
    assert daemon.run("roost", "read", one).stdout == "re: ask\n"
    daemon.wait_lifecycle(tab, "working")
    wait_for(
        lambda: alerts_of(daemon) == [(one, "waiting"), (one, "finished")],
        lambda: alerts_of(daemon),
    )

    # The rows follow the client to another tab.
    tmux("detach-client", "-s", "work")
    wait_agent(daemon, ref=two, tab=None)
    daemon.wait_tab(tab, hook_active=False, agent_lifecycle="inactive")
    other = daemon.shell()
    tmux.run_in(other, "attach", "-t", "work")
    daemon.wait_lifecycle(other, "working")

    # A session that only has the first tab's variables is in no tab, until a client turns to it.
    tmux("new", "-d", "-s", "aside", "agent", **daemon.tab_env(tab))
    tmux.prompt("%2", "ask")
    wait_agent(daemon, pane="%2", tab=None, lifecycle="waiting")
    assert not daemon.tab(tab)["hook_active"]
    assert daemon.tab(other)["agent_lifecycle"] == "working"
    tmux("switch-client", "-c", tmux("list-clients", "-F", "#{client_name}"), "-t", "aside")
    daemon.wait_lifecycle(other, "waiting")

    os.kill(wait_agent(daemon, ref=two, tab=None)["pid"], signal.SIGKILL)
    assert daemon.run("roost", "wait-done", two, check=False).returncode == 2
    assert wait_agent(daemon, ref=two)["ended"]["cause"] == "died"
    assert "exited" in daemon.run("roost", "why", two).stdout
    daemon.call("tab.close", tab_id=other)
    wait_agent(daemon, pane="%2", tab=None)
    tmux("kill-server")
    wait_for(lambda: "rows" not in daemon.call("tab.list"))


def test_agents_outside_any_tab(machine):
    machine.configure("names = on\nnames-summary = off\nnotify-command = cat >>~/alerts\n")
    tmux = Tmux(machine)
    machine.write(".bashrc", 'eval "$(roost env)"\n')
    tmux("new", "-d", "-n", "mine ##\\;", "bash")
    former = tmux.show("%0", "#{window_name} #{automatic-rename}")
    tmux("send-keys", "-t", "%0", "agent", "Enter")
    tmux.wait_text("%0", " ready")
    assert not os.path.exists(machine.socket)

    # It began before any daemon, and is listed from its next hook that may claim.
    machine.start()
    tmux.prompt("%0", "first")
    agent = wait_agent(machine, pane="%0", tab=None, lifecycle="finished")
    (named,) = machine.call("names.list")["sessions"]
    wait_for(lambda: tmux.show("%0", "#{window_name}") == named["name"])
    wait_for(lambda: alerts_of(machine) == [(agent["ref"], "finished")])
    assert machine.run("roost", "read", named["name"]).stdout == "re: first\n"
    tmux.prompt("%0", "run agent -p")
    wait_for(lambda: "nested_claim" in machine.run("roost", "why", agent["ref"]).stdout)
    machine.run("roost", "wait-done", agent["ref"])

    editor = Terminal(machine, "bash")
    editor.type("agent\r")
    editor.wait_text(" ready")
    outside = wait_agent(machine, pane=None, tab=None)["ref"]
    assert len(machine.call("agent.list")["agents"]) == 2
    assert "(outside)" in machine.run("roost", "ls").stdout
    refused = machine.run("roost", "send", outside, "hello", check=False)
    assert refused.returncode and "cannot be typed into" in refused.stderr

    # Nothing is kept for a daemon that is stopped, which then claims to know nothing.
    tmux.prompt("%0", "hold")
    keeper = machine.keeper()
    machine.stop()
    wait_for(lambda: not keeper.is_running())
    hook = {"ROOST_AGENT_HOOK": machine.tab_env("")["ROOST_AGENT_HOOK"]}
    said = machine.run("sh", "-c", hook_command("claude"), input='{"prompt":"secret"}', **hook)
    assert (said.stdout.strip(), said.stderr) == ("{}", "")
    assert not list((machine.state / "spool/queue").iterdir())
    machine.start()
    wait_agent(machine, ref=agent["ref"], state="idle")
    os.kill(agent["pid"], signal.SIGKILL)
    wait_for(lambda: tmux.show("%0", "#{window_name} #{automatic-rename}") == former)


@pytest.mark.parametrize("shell", ["dash", "bash", "zsh", "fish"])
def test_env_in_each_shell(machine, shell):
    load = "roost env --shell fish | source" if shell == "fish" else 'eval "$(roost env)"'
    state = str(machine.home / "it's a $tate")
    script = f"{load}; {load}; printenv ROOST_AGENT_HOOK CLAUDE_CODE_PLUGIN_DIRS"
    said = machine.run(program(shell), "-c", script, ROOST_STATE_DIR=state).stdout
    assert said == f"{state}/run/agent-hook\n{state}/tab-wiring/claude\n"
    in_tab = machine.run("roost", "env", "--json", **machine.tab_env("1")).stdout
    assert json.loads(in_tab) == {"variables": {"ROOST_ANYWHERE": "1"}}


def test_an_agent_outside_is_warned_at_its_tool_hook(daemon):
    with_patient_hooks(daemon).configure("peers = on\n")
    daemon.run("git", "init", "-q", "repo")
    repo, tab = str(daemon.home / "repo"), daemon.open("cat")
    edit = {"cwd": repo, "tool_name": "Edit", "tool_input": {"file_path": f"{repo}/a.py"}}
    daemon.hook(tab, "UserPromptSubmit", cwd=repo)
    daemon.hook(tab, "PostToolUse", **edit)
    hook = {"ROOST_AGENT_HOOK": daemon.tab_env(tab)["ROOST_AGENT_HOOK"]}

    def outside(event, **fields):  # This process is the agent.
        payload = json.dumps({"session_id": "s2", "hook_event_name": event, **fields})
        return daemon.run("sh", "-c", hook_command("claude"), input=payload, **hook).stdout

    outside("UserPromptSubmit", cwd=repo)
    ref = wait_agent(daemon, tab=None, lifecycle="working")["ref"]
    assert f"tab {tab}" in outside("PreToolUse", **edit)
    outside("PostToolUse", **edit)
    daemon.wait_tab(tab, overlaps=f"a.py with claude ({ref})")
