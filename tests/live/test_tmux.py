"""The real Claude Code and Codex, in tmux and outside any tab."""

from tests.harness.live import DIALOG, READY, Network, answer, submit, wired
from tests.harness.machine import wait_for
from tests.harness.tmux import Tmux, wait_agent


def test_claude_in_tmux_in_a_tab(machine):
    wired(machine, "claude")
    tmux, tab = Tmux(machine), machine.shell(cwd=str(machine.home / "project"))
    tmux.run_in(tab, "new", "claude")
    machine.wait_text(tab, READY["claude"])
    ref = wait_agent(machine, pane="%0", tab=tab, source="claude")["ref"]

    def outcomes():
        return [turn.get("outcome") for turn in machine.call("tab.turns", tab_id=ref)["turns"]]

    submit(machine, tab, "MOCK_TOOL", outcomes)
    machine.wait_lifecycle(tab, "waiting")
    answer(machine, tab, DIALOG["claude"])
    machine.run("roost", "wait-done", ref)
    assert machine.run("roost", "read", ref).stdout == "Tool finished.\n"

    submit(machine, tab, "MOCK_TOOL again", lambda: outcomes()[1:])
    answer(machine, tab, DIALOG["claude"], "\x1b")
    wait_for(lambda: outcomes() == ["done", "interrupted"], outcomes)
    tmux("kill-server")
    machine.wait_tab(tab, hook_active=False)


def test_codex_fails_in_tmux_where_only_its_transcript_tells(machine):
    wired(machine, "codex")
    tmux, tab = Tmux(machine), machine.shell(cwd=str(machine.home / "project"))
    tmux.run_in(tab, "new", "codex", "MOCK_ERROR")
    ref = wait_agent(machine, pane="%0", source="codex", state="failed")["ref"]
    submit(machine, tab, "MOCK_SLOW", lambda: machine.call("tab.turns", tab_id=ref)["turns"][1:])
    machine.wait_text(tab, "tick 7")  # By now its transcript, with the old failure, has been read.
    tmux("detach-client", "-s", "0")
    tmux("new-window", "-c", str(machine.home / "project"), "codex MOCK_LIMIT")
    limited = wait_agent(machine, pane="%1", tab=None, state="limited")
    assert limited["limit"]["resets_at"]
    failed, going = machine.call("tab.turns", tab_id=ref)["turns"]
    assert failed["outcome"] == "failed" and "Mock API error" in failed["reason"]
    assert not going.get("outcome")


def test_claude_outside_needs_only_roost_env(machine):
    Network(machine).join(machine, "claude")
    machine.start().run("sh", "-c", 'eval "$(roost env)"; cd project; claude -p hello')
    ref = wait_agent(machine, tab=None, state="ended")["ref"]
    assert machine.call("tab.turns", tab_id=ref)["turns"][0]["outcome"] == "done"
