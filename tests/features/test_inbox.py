import json
import os
import signal
from base64 import b64encode

import pytest

from tests.daemon.test_abuse import request
from tests.features.test_alerts import record_pushes
from tests.harness import scripted
from tests.harness.machine import is_running, wait_for
from tests.harness.steady import stopped
from tests.harness.tmux import Tmux, wait_agent


def items(machine, **params):
    return machine.call("inbox.list", all_hosts=True, **params)["items"]


def wait_items(machine, *expected):
    """Each is a ref and a kind."""
    wait_for(
        lambda: [(it["ref"], it["kind"]) for it in items(machine)] == list(expected),
        lambda: items(machine),
    )
    return items(machine)


def turn(machine, tab, event="Stop", **fields):
    machine.hook(tab, "UserPromptSubmit", session_id=tab)
    machine.hook(tab, event, session_id=tab, **fields)


def test_items_come_in_order_and_stay_across_restarts(daemon):
    done, limited, failed, asks = (daemon.open("cat", title=f"t{n}") for n in range(4))
    turn(daemon, done, last_assistant_message="All green.\n\x1b[2JTwo files changed.")
    limit = "You've hit your limit · resets 3pm"
    turn(daemon, limited, "StopFailure", error="rate_limit", last_assistant_message=limit)
    turn(daemon, failed, "StopFailure", error="server_error")
    turn(daemon, asks, "PermissionRequest", tool_name="Bash")
    order = [(asks, "dialog"), (failed, "failed"), (limited, "limited"), (done, "done")]
    before = wait_items(daemon, *order)
    assert before[-1]["reply"] == "All green.\nTwo files changed."
    assert before[0]["dialog"]["id"] == before[0]["dialog_id"]
    assert "    All green.\n    Two files changed." in daemon.run("roost", "inbox").stdout

    daemon.run("roostctl", "session", "restart")
    after = wait_items(daemon, *order)
    assert [(it["id"], it["at"]) for it in after] == [(it["id"], it["at"]) for it in before]
    daemon.stop()
    daemon.start()
    wait_for(lambda: "dialog" not in [it["kind"] for it in items(daemon)])
    assert {before[1]["id"], before[3]["id"]} <= {it["id"] for it in items(daemon)}


def test_work_that_goes_on_settles_an_item_and_the_history_keeps_it(daemon):
    tab = daemon.open("cat")
    turn(daemon, tab, last_assistant_message="first")
    wait_items(daemon, (tab, "done"))
    turn(daemon, tab, "PermissionRequest", tool_name="Bash")
    wait_items(daemon, (tab, "dialog"))
    daemon.hook(tab, "Interrupt", session_id=tab)
    daemon.wait_tab(tab, agent_lifecycle="finished", ending="interrupted")
    assert "interrupted" in daemon.run("roost", "ls").stdout
    wait_items(daemon)
    history = daemon.json("roost", "inbox", "--all")["items"]
    assert [(it["kind"], it["closed"]) for it in history] == [
        ("dialog", "settled"),
        ("done", "settled"),
    ]
    turn(daemon, tab)
    daemon.wait_tab(tab, agent_lifecycle="finished", ending=None)


def test_a_look_takes_a_reply_but_leaves_a_dialog(daemon):
    done, asks = daemon.open("cat"), daemon.open("cat", title="api")
    turn(daemon, done)
    daemon.hook(done, "SessionEnd", session_id=done)  # As `claude -p` does.
    turn(daemon, asks, "PermissionRequest", tool_name="Bash")
    daemon.wait_tab(done, hook_active=False)
    wait_items(daemon, (asks, "dialog"), (done, "done"))
    daemon.client().call("client.view", tab_ids=[done, asks])
    wait_items(daemon, (asks, "dialog"))
    daemon.run("roost", "inbox", "seen", "api")
    assert (items(daemon), daemon.tab(asks)["agent_lifecycle"]) == ([], "waiting")
    again = daemon.run("roost", "inbox", "seen", "api", check=False)
    assert again.returncode == 1 and "has nothing of 'api'" in again.stderr


def test_a_result_with_no_turn_is_listed(daemon):
    tab = daemon.open("cat")
    daemon.run("roost", "state", "error", "3 tests failed", **daemon.tab_env(tab))
    assert wait_items(daemon, (tab, "failed"))[0]["text"] == "3 tests failed"
    daemon.run("roost", "state", "done", "green", **daemon.tab_env(tab))
    wait_items(daemon, (tab, "done"))
    daemon.call("tab.close", tab_id=tab)
    wait_items(daemon)


def at_once(machine, *requests):
    """In one write, so that the inbox has no time to follow between them."""
    raw = machine.raw_socket()
    raw.sendall(b"".join(requests))
    with raw.makefile() as answers:
        assert all(json.loads(answers.readline())["ok"] for _ in requests)


def report(tab, lifecycle, body="", source="tool"):
    claim = {"tab_id": tab, "source": source, "ownership_action": "claim"}
    alert = {"attention": "set", "title": "tool", "body": body} if body else {}
    return request("tab.agent_report", **claim, lifecycle=lifecycle, **alert)


@pytest.mark.parametrize("seen_first", [True, False], ids=["seen first", "seen last"])
@pytest.mark.parametrize("by", ["inbox.seen", "tab.clear_notification"])
@pytest.mark.parametrize("with_turns", [True, False], ids=["turns", "bare results"])
@pytest.mark.parametrize(
    ("lifecycle", "kind"), [("finished", "done"), ("failed", "failed"), ("waiting", "dialog")]
)
def test_seeing_a_result_leaves_the_next(daemon, lifecycle, kind, with_turns, by, seen_first):
    tab = daemon.open("cat")
    work = [report(tab, "working")] * with_turns
    at_once(daemon, *work, report(tab, "finished", "old"))
    (old,) = wait_items(daemon, (tab, "done"))
    alert = {"tab_id": tab, "generation": daemon.tab(tab)["notification"]["generation"]}
    seen = request(by, **({"item_id": old["id"]} if by == "inbox.seen" else alert))
    going_on = [*work, report(tab, lifecycle, "new")]
    at_once(daemon, *([seen, *going_on] if seen_first else [*going_on, seen]))
    listed = items(daemon)
    assert [it["kind"] for it in listed] == [kind] and listed[0]["id"] != old["id"]
    assert daemon.tab(tab)["notification"]["body"] == "new"


def history(machine):
    return [(it["text"], it.get("closed")) for it in items(machine, history=True)]


def finish_a_turn(machine):
    tab = machine.open("cat")
    at_once(machine, report(tab, "working"), report(tab, "finished", "old"))
    return tab, wait_items(machine, (tab, "done"))[0]


def test_a_result_that_was_seen_stays_so_when_a_notice_follows(daemon):
    tab = daemon.open("cat")
    result = (report(tab, "working"), report(tab, "finished", "old"))
    seen = request("tab.clear_notification", tab_id=tab)
    at_once(daemon, *result, seen, request("notification.create", tab_id=tab, title="news"))
    assert history(daemon) == [("Turn complete", "seen")]


def test_seeing_a_turn_leaves_a_failure_that_had_none(daemon):
    tab, old = finish_a_turn(daemon)
    at_once(daemon, report(tab, "failed", "new"), request("inbox.seen", item_id=old["id"]))
    assert history(daemon) == [("new", None), ("Turn complete", "seen")]


def test_seeing_a_result_takes_its_own_alert_and_leaves_a_notice(daemon):
    quiet, first = finish_a_turn(daemon)
    daemon.call("inbox.seen", item_id=first["id"])
    assert not daemon.tab(quiet)["has_notification"]
    noticed, second = finish_a_turn(daemon)
    daemon.call("notification.create", tab_id=noticed, title="deploy broke")
    daemon.call("inbox.seen", item_id=second["id"])
    assert items(daemon) == [] and daemon.tab(noticed)["notification"]["title"] == "deploy broke"


@pytest.mark.parametrize("is_listed", [True, False], ids=["later", "at once"])
def test_a_notice_does_not_replace_a_result_that_had_no_turn(daemon, is_listed):
    tab = daemon.open("cat")
    listing = [request("inbox.list")] * is_listed
    notice = request("notification.create", tab_id=tab, title="tea", body="is ready")
    at_once(daemon, report(tab, "failed", "3 tests failed"), *listing, notice)
    assert history(daemon) == [("3 tests failed", None)]
    at_once(daemon, request("tab.clear_notification", tab_id=tab), notice)
    assert history(daemon) == [("3 tests failed", "seen")]


def test_a_seen_result_stays_so_while_its_alert_waits_on_another_item(daemon):
    tab = daemon.open("cat")
    turn(daemon, tab, last_assistant_message="unread")
    daemon.hook(tab, "SessionEnd", session_id=tab)
    at_once(daemon, report(tab, "working"), report(tab, "finished", "built"))
    _, built = wait_items(daemon, (tab, "done"), (tab, "done"))
    daemon.call("inbox.seen", item_id=built["id"])
    daemon.call("tab.set_title", tab_id=tab, title="renamed")
    assert [it["text"] for it in items(daemon)] == ["unread"]
    daemon.run("roostctl", "session", "restart")
    assert [it["text"] for it in items(daemon)] == ["unread"]


def test_seeing_a_tabs_own_result_leaves_its_rows(daemon):
    tmux, tab = Tmux(daemon), daemon.shell()
    turn(daemon, tab)
    daemon.hook(tab, "SessionEnd", session_id=tab)
    (old,) = wait_items(daemon, (tab, "done"))
    tmux.run_in(tab, "new", "agent")
    row = wait_agent(daemon, pane="%0", tab=tab)["ref"]
    tmux.prompt("%0", "hi")
    wait_agent(daemon, ref=row, lifecycle="finished")
    daemon.call("inbox.seen", item_id=old["id"])
    assert history(daemon) == [("re: hi", None), ("Turn complete", "seen")]


def test_an_interrupt_leaves_the_reply_of_the_agent_before(daemon):
    tab = daemon.open("cat")
    turn(daemon, tab, last_assistant_message="unread")
    daemon.hook(tab, "SessionEnd", session_id=tab)
    wait_items(daemon, (tab, "done"))
    for event in ("SessionStart", "UserPromptSubmit", "PermissionRequest", "Interrupt"):
        daemon.hook(tab, event, agent="codex", tool_name="Bash")
    daemon.wait_tab(tab, ending="interrupted")
    assert [it["text"] for it in items(daemon)] == ["unread"]


def test_a_turn_that_goes_on_after_it_was_seen_is_listed_again(daemon):
    tab = daemon.open("cat")
    daemon.hook(tab, "UserPromptSubmit", session_id=tab, prompt_id="p")
    daemon.hook(tab, "Stop", session_id=tab, prompt_id="p", last_assistant_message="first")
    (first,) = wait_items(daemon, (tab, "done"))
    daemon.call("inbox.seen", item_id=first["id"])
    daemon.hook(tab, "PreToolUse", session_id=tab, prompt_id="p", tool_name="Bash")
    daemon.hook(tab, "Stop", session_id=tab, prompt_id="p", last_assistant_message="final")
    assert [(it["text"], it["turn"]) for it in items(daemon)] == [("final", first["turn"])]


def test_each_agent_that_ends_a_turn_in_one_burst_is_listed(daemon):
    tab = daemon.open("cat")
    lint = (report(tab, "working", source="lint"), report(tab, "failed", "E501", "lint"))
    at_once(daemon, *lint, report(tab, "working"), report(tab, "finished", "built"))
    assert [(it["source"], it["kind"]) for it in items(daemon)] == [
        ("lint", "failed"),
        ("tool", "done"),
    ]


def test_a_result_just_before_a_stop_is_listed(daemon):
    tab, pid = daemon.open("cat"), daemon.pid()
    leaving = {"source": "tool", "ownership_action": "release", "attention": "clear"}
    result = (report(tab, "working"), report(tab, "finished", "last"))
    release = request("tab.agent_report", tab_id=tab, **leaving)
    at_once(daemon, *result, release, request("session.stop"))
    wait_for(lambda: not is_running(pid) and not daemon.processes())
    daemon.start()
    assert [it["kind"] for it in items(daemon)] == ["done"]


@pytest.mark.parametrize("shell", [("bash",), ()], ids=["in a shell", "as the tab's program"])
def test_a_death_alerts_once_and_can_be_dismissed(daemon, shell):
    pushed = record_pushes(daemon)
    tab = scripted.start(daemon, *shell)
    agent = daemon.call("agent.get", tab_id=tab)["agent"]["ref"]
    os.kill(scripted.pid_of(daemon, tab), signal.SIGKILL)
    (item,) = wait_items(daemon, (tab if shell else agent, "died"))
    assert (item["agent"], item["text"]) == (agent, "Died (SIGKILL)")
    assert "died !" in daemon.run("roost", "ls").stdout
    daemon.run("roostctl", "session", "restart")
    daemon.call("notification.create", tab_id="1", title="last")
    wait_for(lambda: len(pushed()) >= 2)
    assert sorted(it["body"] for it in pushed()) == ["", "Died (SIGKILL)"]
    daemon.run("roost", "inbox", "seen", agent)
    assert items(daemon) == [] and "died" not in daemon.run("roost", "ls").stdout


def test_a_spawn_that_fails_at_once_is_a_death_and_leaving_is_none(daemon):
    closed, cancelled = scripted.start(daemon), scripted.start(daemon, "bash")
    daemon.call("tab.close", tab_id=closed)
    daemon.call("agent.spawn", argv=["true"])
    spawned = daemon.call("agent.spawn", argv=["sleep", "999"])["tab"]["id"]
    daemon.type(spawned, "\x03")
    wait_for(lambda: set(daemon.tabs()) == {"1", cancelled})
    daemon.call("agent.spawn", argv=["sh", "-c", "echo no such model; exit 3"], name="broken")
    (item,) = wait_for(lambda: items(daemon))
    assert (item["title"], item["text"]) == ("broken", "Died (exit status 3)")


def test_a_settled_death_takes_its_alert_along(daemon):
    tab = scripted.start(daemon, "bash")
    os.kill(scripted.pid_of(daemon, tab), signal.SIGKILL)
    wait_items(daemon, (tab, "died"))
    assert daemon.tab(tab)["has_notification"]
    daemon.hook(tab, "SessionStart", session_id="next")
    wait_items(daemon)
    assert not daemon.tab(tab)["has_notification"]


def test_a_dialog_is_listed_with_options_that_are_drawn_after_its_hook(daemon):
    tab, raw, drawing = daemon.open("cat"), daemon.raw_socket(), daemon.raw_socket()
    menu = b64encode("Do you want to proceed?\r\n❯ 1. Yes\r\n  2. No\r\n".encode()).decode()
    with stopped(daemon.pid()):  # The list waits only so long from the hook.
        turn(daemon, tab, "PermissionRequest", tool_name="Bash")
        raw.sendall(request("inbox.list"))
        drawing.sendall(request("tab.feed_pty_bytes", tab_id=tab, data=menu))
    with raw.makefile() as answers:
        (item,) = json.loads(answers.readline())["result"]["items"]
    assert [it["label"] for it in item["dialog"]["options"]] == ["Yes", "No"]


@pytest.mark.slow
def test_a_seen_dialog_is_forgotten_once_it_has_closed(daemon):
    tab = daemon.open("cat")
    asked = {"command": "make wombat", "description": "1. No"}
    turn(daemon, tab, "PermissionRequest", tool_name="Bash", tool_input=asked)
    wait_items(daemon, (tab, "dialog"))
    assert "    | 1. No" in daemon.run("roost", "inbox").stdout
    daemon.run("roost", "inbox", "seen", tab)
    daemon.run("roost", "forget", tab)
    assert [it["closed"] for it in items(daemon, history=True)] == ["seen"]
    daemon.hook(tab, "Interrupt", session_id=tab)
    daemon.wait_lifecycle(tab, "finished")
    daemon.run("roost", "forget", tab)
    assert items(daemon, history=True) == []
