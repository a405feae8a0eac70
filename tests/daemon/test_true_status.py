"""Real shells and processes, with a scripted agent."""

import json
import os
import signal
from datetime import UTC, datetime

import pytest

from tests.harness import scripted
from tests.harness.machine import is_running, program, wait_for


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
    after = daemon.wait_tab(tab, has_notification=True, ending="died")
    assert (after["agent_lifecycle"], after["hook_active"]) == ("inactive", True)


@pytest.mark.slow
def test_what_a_slow_shell_does_after_its_last_output_is_noticed(daemon):
    tab, asking = scripted.start(daemon, program("dash")), daemon.shell()
    scripted.prompt(daemon, tab, "hold")
    daemon.wait_text(tab, "holding")
    daemon.type(tab, "\x1a")
    daemon.wait_lifecycle(tab, "inactive")
    daemon.type(tab, "sleep 1; fg >/dev/null\n")
    daemon.type(asking, "sleep 1; read -s\r")
    daemon.wait_lifecycle(tab, "working")
    daemon.wait_tab(asking, password_input=True)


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


def test_an_agent_in_a_multiplexer_that_names_no_pane_is_put_on_no_tab(daemon):
    scripted.install(daemon)
    agent = f"env -u TMUX_PANE {daemon.bin}/agent"
    daemon.type("1", f"{program('tmux')} -S {daemon.home}/tmux new-session {agent}\r")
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


def test_a_child_that_resumes_its_parents_session_does_not_end_the_turn(daemon):
    tab = scripted.start(daemon, program("bash"))
    session = daemon.tab(tab)["ownership"]["session_id"]
    scripted.prompt(daemon, tab, f"run agent -p --resume {session}; echo child $((1+1)); read x")
    daemon.wait_text(tab, "child 2")
    assert (outcomes(daemon, tab), daemon.tab(tab)["agent_lifecycle"]) == ([None], "working")
    daemon.type(tab, "\n")
    assert daemon.call("turn.wait", tab_id=tab, turn=1)["turn"]["reply"].startswith("re: run")


@pytest.mark.parametrize(("state", "lifecycle"), [("done", "finished"), ("error", "failed")])
def test_a_commands_result_stays_until_it_is_seen_or_the_next_command(daemon, state, lifecycle):
    tab = daemon.shell()
    for number, ending in enumerate(["seen", "next command"]):
        daemon.type(
            tab, f"roost state working && true && roost state {state}; echo $((7{number}))x\r"
        )
        daemon.wait_text(tab, f"7{number}x")
        assert daemon.wait_tab(tab, shell_state="at_prompt")["agent_lifecycle"] == lifecycle
        if ending == "seen":
            daemon.call("tab.focus", tab_id=tab)
        else:
            daemon.type(tab, "true\r")
        daemon.wait_lifecycle(tab, "inactive")


def test_doctor_warns_of_a_shared_server_only_while_one_runs(daemon):
    def warned():
        return "agent.claude.shared_server" in str(daemon.call("doctor.check"))

    tab = scripted.start(daemon, program("bash"))
    scripted.prompt(daemon, tab, f"run {program('setsid')} -w agent -p")
    daemon.wait_lifecycle(tab, "finished")
    # One whose tab closes under it has lost its terminal when it says goodbye.
    closing = daemon.open("sh", "-c", "trap ': >left; agent -p; exit' HUP; echo $$ on; read x")
    daemon.wait_text(closing, "on")
    pid = int(daemon.screen(closing).split()[0])
    daemon.call("tab.close", tab_id=closing)
    wait_for(lambda: not is_running(pid))  # If it is slow, the daemon kills it.
    assert (daemon.home / "left").exists() and not warned()

    # It stands for a multiplexer whose panes we cannot tell apart.
    tmux = [program("tmux"), "-S", str(daemon.home / "tmux")]
    daemon.run(*tmux, "new", "-d", "env -u TMUX_PANE agent", **daemon.tab_env(tab))
    wait_for(warned)
    daemon.run(*tmux, "kill-server")
    wait_for(lambda: not warned())
