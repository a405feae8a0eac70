import time

import pytest
import trio

from roost_protocol.shapes import Dialog, InboxItem
from roostd import settings
from roostd.features.push import rules, topic
from roostd.features.push.channel import Undelivered
from roostd.system import config
from tests.harness.machine import wait_for
from tests.harness.ntfy import TOPIC, Faulty, Ntfy
from tests.harness.ports import own_port
from tests.harness.terminal import Terminal
from tests.ui.conftest import Ui

slow = pytest.mark.slow


def ask(machine, title):
    """Open a tab whose agent wants to run a command."""
    tab = machine.open("cat", title=title)
    machine.hook(tab, "UserPromptSubmit", session_id=title)
    command = {"command": "rm -r classified"}
    machine.hook(tab, "PermissionRequest", session_id=title, tool_name="Bash", tool_input=command)
    machine.wait_lifecycle(tab, "waiting")
    return tab


def names(messages):
    return [message["message"].split()[0] for message in messages]


def push_check(machine):
    (check,) = [it for it in machine.call("doctor.check")["checks"] if it["id"] == "daemon.push"]
    return check


def idle_seconds(machine):
    return machine.call("push.idle")["idle_seconds"]


def keep_typing(terminal, seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        terminal.type("x")
        terminal.pump(0.1)


@pytest.mark.parametrize("kind", rules.HEADLINES)
def test_what_programs_wrote_stays_out_unless_allowed(kind):
    item = InboxItem("a", "3", kind, "text\x1b[31m" + "語" * 5000, 1, "title", "shop")
    assert rules.compose(item, "box", "Frob", None, details=False).body == "shop (box:3)"
    whole = rules.compose(item, "box", "Frob", None, details=True)
    assert whole.body.startswith("title · shop (box:3)\ntext語") and len(whole.body.encode()) < 2000
    assert whole.item_id == "box:a"


@pytest.mark.parametrize(
    "url",
    [
        "s3cret",
        "ftp://h/s3cret",
        "http://h/",
        "http://h:x/s3cret",
        "http://[/s3cret",
        "http://h/a b",
    ],
)
def test_an_unsound_url_is_refused_and_not_repeated(url):
    with pytest.raises(Undelivered, match="not an ntfy topic") as caught:
        topic.parse(url, "")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        "push-token = s3cret\npush-token = other",
        "push-tokn = s3cret",
        "push-token: s3cret",
        "ntfy = https://h/s3cret",
        "tk_s3cret",
    ],
)
def test_a_faulty_line_is_shown_without_its_secret(text):
    (problem,) = settings.Settings(config.parse(text)).problems()
    assert "s3cret" not in problem


@slow
def test_one_push_an_item_across_a_restart(daemon):
    ntfy = Ntfy(daemon)
    daemon.configure(f"push-url = {ntfy.url}\n")
    tab = ask(daemon, "größe")
    daemon.type(tab, "a script's keys hold nothing")
    (first,) = ntfy.wait(1)
    assert (first["title"], first["priority"]) == ("Claude Code needs an answer", 4)
    assert first["sequence_id"] and "classified" not in str(first)
    wait_for(lambda: "took a push" in push_check(daemon)["detail"])
    daemon.run("roostctl", "session", "restart")
    daemon.configure(f"push-url = {ntfy.url}\npush-details = on\n")
    other = daemon.open("cat", title="second")
    daemon.hook(other, "UserPromptSubmit")
    daemon.hook(other, "Stop", last_assistant_message="All green")
    assert names(ntfy.wait(2)) == ["größe", "second"]
    assert ntfy.messages()[1]["message"].endswith("\nAll green")


def test_only_details_give_a_dialogs_command():
    dialog = Dialog("1.1", "Asks", command="rm -r build")
    item = InboxItem("a", "3", "dialog", dialog.text, 1, dialog=dialog)
    bodies = [rules.compose(item, "local", "", None, details=it).body for it in (False, True)]
    assert bodies == ["Tab 3", "Tab 3\nAsks: rm -r build"]


@slow
def test_a_title_stays_text_in_its_header(machine):
    ntfy = Ntfy(machine)
    for count, brand in enumerate(["語 ü", "=?UTF-8?B?eA==?="], 1):
        push = rules.compose(
            InboxItem("a", "3", "done", "", 1), "local", brand, None, details=False
        )
        trio.run(topic.post, topic.parse(ntfy.url, ""), push, trio.CapacityLimiter(1))
        assert ntfy.wait(count)[-1]["title"] == f"{brand} finished"


@slow
def test_keys_hold_a_push_and_a_settled_item_gets_none(daemon):
    ntfy = Ntfy(daemon)
    daemon.configure(f"push-url = {ntfy.url}\npush-after-seconds = 3600\n")
    terminal = Terminal(daemon, "roost", "attach", "1")
    terminal.wait(lambda: terminal.screen.mode(1004))
    terminal.type("echo here")
    daemon.wait_text("1", "echo here")
    settled = ask(daemon, "settled")
    ask(daemon, "open")
    daemon.run("roostctl", "session", "restart")
    wait_for(lambda: idle_seconds(daemon) > 2 * rules.SETTLE_SECONDS + 1)
    assert not ntfy.messages()
    daemon.configure(f"push-url = {ntfy.url}\npush-after-seconds = 4\n")
    daemon.call("client.typed")
    daemon.call("tab.close", tab_id=settled)
    assert names(ntfy.wait(1)) == ["open"] and idle_seconds(daemon) >= 4


@slow
def test_a_key_that_the_ui_keeps_counts(daemon):
    ui = Ui(daemon)
    ui.wait_focus("1")
    assert idle_seconds(daemon) > 3600
    ui.type("\x02")
    wait_for(lambda: idle_seconds(daemon) < 3600)


@slow
def test_a_client_is_told_with_no_url(daemon):
    tab = ask(daemon, "early")
    client = daemon.client()
    push = client.call("push.next")
    assert push["urgency"] == "high" and push["body"].startswith("early")
    assert daemon.call("inbox.get", item_id=push["item_id"])["item"]["ref"] == tab
    client.close()
    ask(daemon, "late")
    assert daemon.call("push.next")["body"].startswith("late")


@slow
def test_the_test_verb_and_a_locked_topic(daemon):
    ntfy = Ntfy(daemon, locked=True)
    assert "push-url is not set" in daemon.run("roost", "push", "test", check=False).stderr
    for lines, cause in [
        (f"push-url = http://127.0.0.1:{own_port(daemon)}/{TOPIC}", "cannot be reached"),
        (f"push-url = {ntfy.url}", "HTTP 403"),
        (f"push-url = {ntfy.url}\npush-token = s3cret ü", "push-token has"),
        (f"push-url = {ntfy.url}\npush-token = {ntfy.token[:-1]}y", "HTTP 401"),
    ]:
        daemon.configure(lines)
        failed = daemon.run("roost", "push", "test", check=False)
        assert failed.returncode == 1 and cause in failed.stderr
        said = failed.stderr + str(push_check(daemon)) + daemon.log()
        assert cause in push_check(daemon)["detail"] and "s3cret" not in said and TOPIC not in said
    assert "HTTP 401" in daemon.run("roost", "doctor", check=False).stdout
    with_password = ntfy.url.replace("//", "//me:pass%40word@")
    for lines in (f"{ntfy.url}\npush-token = {ntfy.token}", with_password):
        daemon.configure(f"push-url = {lines}")
        assert "took the test push" in daemon.run("roost", "push", "test").stdout
    assert len(ntfy.wait(2)) == 2 and push_check(daemon)["status"] == "ok"


@slow
def test_a_hanging_server_delays_nothing_and_a_failing_one_is_tried_again(daemon):
    server = Faulty(daemon, None, 503)
    daemon.configure(f"push-url = {server.url}\npush-token = s3cret\n")
    ask(daemon, "hangs")
    wait_for(lambda: server.posts)
    ask(daemon, "fails")
    wait_for(lambda: "HTTP 503" in daemon.log())  # Doctor shows it only until the next try.
    wait_for(lambda: "took a push" in push_check(daemon)["detail"])
    hung, failed, retried = (post["X-Sequence-ID"] for post in server.posts[:3])
    assert hung != failed == retried and "s3cret" not in daemon.log()


@slow
def test_a_redirect_is_neither_followed_nor_tried_again(daemon):
    server = Faulty(daemon, 307)
    daemon.configure(f"push-url = {server.url}\npush-token = s3cret\n")
    ask(daemon, "moved")
    wait_for(lambda: "redirects" in push_check(daemon).get("fix", ""))
    daemon.run("roostctl", "session", "restart")
    ask(daemon, "next")
    wait_for(lambda: push_check(daemon)["status"] == "ok")
    assert len(server.posts) == 2
