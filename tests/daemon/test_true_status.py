"""Real shells and processes, with a scripted agent."""

import json
import os
import signal
from datetime import UTC, datetime

import pytest

from tests.harness import scripted
from tests.harness.machine import program, wait_for


def outcomes(daemon, tab):
    return [turn.get("outcome") for turn in daemon.call("tab.turns", tab_id=tab)["turns"]]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish", "dash", "bash --norc"])
def test_ctrl_z_and_kill_in_any_shell(daemon, shell):
    name, *flags = shell.split()
    daemon.write(".zshrc", "")
    tab = scripted.start(daemon, program(name), *flags)
    scripted.prompt(daemon, tab, "hold")
    daemon.wait_text(tab, "holding")
    pid = scripted.pid_of(daemon, tab)

    daemon.type(tab, "\x1a")
    assert daemon.wait_lifecycle(tab, "inactive")["ownership"]["source"] == "claude"
    assert outcomes(daemon, tab) == [None]
    daemon.type(tab, "fg\n")
    daemon.wait_lifecycle(tab, "working")

    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: outcomes(daemon, tab) == ["died"])
    after = daemon.tab(tab)
    assert (after["agent_lifecycle"], after["hook_active"], after["has_notification"]) == (
        "inactive",
        True,
        False,
    )


def test_a_program_known_only_by_osc_is_cleared_in_dash(daemon):
    tab = daemon.open(program("dash"))
    daemon.type(
        tab, r"""sh -c "printf '\033]7501;state=working:app=build\007'; sleep 999" """ + "\r"
    )
    assert daemon.wait_lifecycle(tab, "working")["ownership"]["source"] == "build"
    daemon.type(tab, "\x03")
    daemon.wait_lifecycle(tab, "inactive")


def test_an_agents_own_prompt_marks_are_ignored(daemon):
    tab = scripted.start(daemon, "bash")
    scripted.prompt(daemon, tab, "marks")
    daemon.wait_text(tab, "holding")
    assert daemon.tab(tab)["agent_lifecycle"] == "working"


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_a_nested_agent_leaves_the_outer_one_its_tab(daemon, shell):
    tab = scripted.start(daemon, program(shell))
    owner = daemon.tab(tab)["ownership"]["session_id"]
    scripted.prompt(daemon, tab, "run agent -p")
    after = daemon.wait_lifecycle(tab, "finished")
    assert (after["ownership"]["session_id"], after["notification"]["generation"]) == (owner, 1)
    story = daemon.run("roost", "why", tab).stdout
    assert "dropped: nested_claim" in story and "agent -p" not in story


def test_an_agent_inside_tmux_is_put_on_no_tab(daemon):
    scripted.install(daemon)
    daemon.type("1", f"{program('tmux')} -S {daemon.home}/tmux new-session {daemon.bin}/agent\r")
    daemon.wait_text("1", " ready")
    assert not wait_for(lambda: (tab := daemon.tab("1")).get("dropped_reports") and tab)[
        "hook_active"
    ]
    assert "ran under tmux" in daemon.run("roost", "doctor").stdout


def test_an_older_claudes_interrupt_is_read_from_its_transcript(daemon):
    tab, transcript = daemon.open("cat"), daemon.write("t.jsonl", "")
    daemon.hook(tab, "UserPromptSubmit", transcript_path=str(transcript))
    daemon.hook(tab, "PermissionRequest")
    daemon.wait_lifecycle(tab, "waiting")
    said = {"content": [{"type": "text", "text": "[Request interrupted by user for tool use]"}]}
    records = [
        {"type": "user", "message": said, "timestamp": datetime.now(UTC).isoformat()},
        {"type": "system", "subtype": "turn_duration"},
    ]
    transcript.write_text("".join(json.dumps(record) + "\n" for record in records))
    daemon.feed(tab, "Interrupted")
    assert not daemon.wait_lifecycle(tab, "finished")["has_notification"]
    assert outcomes(daemon, tab) == ["interrupted"]


def test_the_status_query_is_answered_before_the_next_one(daemon):
    script = r"stty raw -echo; printf '\033]7501;?\033\\\033[c'; head -c 13 | cat -v; cat"
    daemon.wait_text(daemon.open("sh", "-c", script), "^[]7501;?^[\\^[[?")


def test_tabs_inherit_no_identity_from_where_the_daemon_started(new_machine):
    inherited = dict.fromkeys(
        ("CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "TMUX", "TMUX_PANE"), "outer"
    )
    daemon = new_machine(**inherited, ROOST_TAB_ID="outer", CLAUDE_CODE_USE_BEDROCK="kept").start()
    tab = daemon.open("sh", "-c", "env | grep -e =outer -e =kept; echo end; cat")
    daemon.wait_text(tab, "end")
    assert daemon.screen(tab) == "CLAUDE_CODE_USE_BEDROCK=kept\nend"


def test_roost_state(daemon, machine):
    tab = daemon.open("cat")
    for state, lifecycle in (
        ("working", "working"),
        ("blocked", "waiting"),
        ("blocked", "waiting"),
        ("done", "finished"),
    ):
        daemon.run("roost", "state", state, **daemon.tab_env(tab))
        assert daemon.tab(tab)["agent_lifecycle"] == lifecycle
    assert (daemon.tab(tab)["notification"]["generation"], outcomes(daemon, tab)) == (2, ["done"])
    assert machine.run("roost", "state", "error").stderr == "" and not machine.state.exists()


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_fg_resumes_a_turn_after_another_agent_came_and_went(daemon, shell):
    tab = scripted.start(daemon, program(shell))
    scripted.prompt(daemon, tab, "hold")
    daemon.wait_text(tab, "holding")
    daemon.type(tab, "\x1a")
    daemon.wait_lifecycle(tab, "inactive")
    daemon.type(tab, "agent -p; echo second $?\n")
    daemon.wait_text(tab, "second 0")
    daemon.wait_tab(tab, hook_active=False)

    daemon.type(tab, "fg\n")
    daemon.wait_lifecycle(tab, "working")
    daemon.type(tab, "\n")
    assert daemon.run("roost", "wait-done", tab, "--turn", 1).stdout == f"{tab} turn 1 done\n"
