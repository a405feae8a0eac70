"""A hook is harmless to its agent, whatever has become of the daemon."""

import json
import os
import signal
import socket

import psutil
import pytest

from roostd.brands.base import hook_command
from roostd.system import limits
from tests.harness.machine import is_running, wait_for

FIVE_MEGABYTES = "x" * 5_000_000


def check_named(machine, name):
    return next((c for c in machine.call("doctor.check")["checks"] if c["id"] == name), None)


def kill_for_good(machine):
    """The keeper would start another daemon, and the daemon another keeper."""
    daemon = psutil.Process(machine.pid())
    keeper = machine.keeper()
    daemon.suspend()
    for process in (keeper, daemon):
        process.kill()
        wait_for(lambda process=process: not is_running(process.pid))


def spooled(machine):
    return list((machine.state / "spool/queue").iterdir())


def hooks_in_a_row(machine, tab, count, event, **fields):
    payload = json.dumps({"session_id": "s1", "hook_event_name": event, **fields})
    loop = 'for _ in $(seq "$1"); do printf %s "$2" | sh -c "$3" || exit; echo; done'
    argv = ("sh", "-c", loop, "sh", count, payload, hook_command("claude"))
    return machine.run(*argv, **machine.tab_env(tab)).stdout.split()


def test_hooks_outlast_a_stopped_daemon(daemon):
    tab, pid = daemon.open("cat"), daemon.pid()
    os.kill(pid, signal.SIGSTOP)
    assert daemon.hook(tab, "SessionStart", source="startup") == {}
    assert daemon.hook(tab, "UserPromptSubmit", prompt="go") == {}
    assert daemon.hook(tab, "PreToolUse", tool_name="Bash", tool_input=FIVE_MEGABYTES) == {}
    assert daemon.hook(tab, "Stop", last_assistant_message="gone") == {}
    os.kill(pid, signal.SIGCONT)
    assert daemon.call("turn.wait", tab_id=tab, turn=1)["turn"]["reply"] == "gone"


@pytest.mark.parametrize("socket_is", ["stale", "missing", "deaf"])
def test_hooks_with_a_dead_daemon(daemon, socket_is):
    kill_for_good(daemon)
    if socket_is != "stale":
        os.unlink(daemon.socket)
    with socket.socket(socket.AF_UNIX) as deaf:
        if socket_is == "deaf":
            deaf.bind(daemon.socket)
            deaf.listen(0)
        assert daemon.hook("1", "UserPromptSubmit", prompt="go") == {}
        assert daemon.hook("1", "PreToolUse", tool_name="Bash") == {}
        assert daemon.hook("1", "Stop", last_assistant_message=FIVE_MEGABYTES) == {}
    sizes = [path.stat().st_size for path in spooled(daemon)]
    assert len(sizes) == 3 and max(sizes) < 1.01 * limits.MAX_HOOK_PAYLOAD_BYTES
    daemon.start()
    wait_for(lambda: not spooled(daemon))


@pytest.mark.parametrize("named", ["first", "last"])
def test_a_payload_cut_at_the_limit_yields_its_event(daemon, named):
    tab = daemon.open("cat")
    daemon.hook(tab, "SessionStart", source="startup")
    for event, bulk, lifecycle in (
        ("UserPromptSubmit", {"prompt": 'é"\n' * 1_000_000}, "working"),
        ("PermissionRequest", {"tool_name": "Write", "tool_input": FIVE_MEGABYTES}, "waiting"),
        ("Stop", {"last_assistant_message": FIVE_MEGABYTES}, "finished"),
    ):
        names = {"session_id": "s1", "hook_event_name": event}
        payload = json.dumps(names | bulk if named == "first" else bulk | names, ensure_ascii=False)
        done = daemon.run("sh", "-c", hook_command("claude"), input=payload, **daemon.tab_env(tab))
        assert json.loads(done.stdout) == {}
        daemon.wait_lifecycle(tab, lifecycle)


def test_tool_hooks_in_a_row_leave_room_for_the_end_of_the_turn(daemon):
    tab, pid = daemon.open("cat"), daemon.pid()
    daemon.hook(tab, "UserPromptSubmit", prompt="go")
    daemon.wait_lifecycle(tab, "working")
    assert check_named(daemon, "daemon.hook_spool") is None
    os.kill(pid, signal.SIGSTOP)
    assert hooks_in_a_row(daemon, tab, 300, "PreToolUse", tool_name="Bash") == ["{}"] * 300
    assert len(spooled(daemon)) == limits.MAX_SPOOLED_TOOL_HOOKS
    daemon.hook(tab, "Stop", last_assistant_message="gone")
    os.kill(pid, signal.SIGCONT)
    assert daemon.call("turn.wait", tab_id=tab, turn=1)["turn"]["reply"] == "gone"
    assert "dropped" in check_named(daemon, "daemon.hook_spool")["detail"]


def test_the_spool_is_bounded_and_the_next_daemon_reports_the_loss(daemon):
    kill_for_good(daemon)
    count = limits.MAX_SPOOLED_HOOKS + 20
    assert hooks_in_a_row(daemon, "1", count, "Notification", message="hi") == ["{}"] * count
    assert len(spooled(daemon)) == limits.MAX_SPOOLED_HOOKS
    daemon.start()
    wait_for(lambda: not spooled(daemon))
    assert "hook events were dropped" in daemon.run("roost", "doctor", check=False).stdout


def test_a_dialog_and_its_end_outlast_a_flood_of_tool_hooks(daemon):
    tab, pid = daemon.open("cat"), daemon.pid()
    daemon.hook(tab, "UserPromptSubmit", prompt="go")
    for last, lifecycle in (("PermissionRequest", "waiting"), ("PostToolUse", "working")):
        os.kill(pid, signal.SIGSTOP)
        hooks_in_a_row(daemon, tab, 70, "PostToolUse", tool_name="Read")
        daemon.hook(tab, last, tool_name="Bash")
        os.kill(pid, signal.SIGCONT)
        assert daemon.tab(tab)["agent_lifecycle"] == lifecycle


def test_a_turn_outlasts_a_spool_full_of_notices(daemon):
    tab, pid = daemon.open("cat"), daemon.pid()
    os.kill(pid, signal.SIGSTOP)
    for number in range(limits.MAX_SPOOLED_HOOKS):
        (daemon.state / f"spool/queue/{10**9 + number}.1.other").write_bytes(
            b"1 0 1 claude -\n{}\0"
        )
    daemon.hook(tab, "UserPromptSubmit", prompt="go")
    daemon.hook(tab, "Stop", last_assistant_message="gone")
    os.kill(pid, signal.SIGCONT)
    assert daemon.call("turn.wait", tab_id=tab, turn=1)["turn"]["reply"] == "gone"
