"""The page's streams and actions, against a real daemon and scripted agents."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode
from uuid import uuid4

import pytest

from tests.features.test_dialogs import chosen, install_asker
from tests.harness import scripted
from tests.harness.live import turn_count
from tests.harness.machine import wait_for
from tests.harness.menus import dialog_in
from tests.harness.web import Web
from tests.hosts.conftest import connect, wait_link
from tests.web.board import Board

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 400


@pytest.fixture
def board(phone):
    """The server has reached the daemon by now. Until then it may refuse an action as `away`."""
    return Board(phone)


def act(phone, action, token=None, **body):
    return phone.post(f"/api/{action}", {"token": token or uuid4().hex} | body)


def finish(phone, action, token=None, **body):
    """Repeat it until it is no longer pending, as the page does."""
    token = token or uuid4().hex
    return wait_for(lambda: (it := act(phone, action, token, **body)).status != 202 and it)


def read(phone, what, **query):
    return phone.get(f"/api/{what}?{urlencode(query)}")


def send_photo(phone, ref, data, token="photo"):
    query = urlencode({"ref": ref, "token": token})
    return phone.post(f"/api/photo?{query}", data, content_type="image/png")


def text_of(screen):
    return "\n".join("".join(run["text"] for run in row) for row in screen["rows"])


def test_a_turn_reaches_the_page_and_reading_it_marks_nothing(daemon, phone, board):
    _, tab, other = daemon.shell(), scripted.start(daemon), scripted.start(daemon)
    board.wait_agent(other)
    first = phone.stream("/api/events").next("snapshot")
    assert first["up"] and [it["ref"] for it in first["agents"]] == [tab, other]

    assert finish(phone, "prompt", ref=tab, text="**hi** <b>").json == {"turn": 1}
    item = board.wait_item(kind="done")
    daemon.call("tab.set_title", tab_id=tab, title="renamed")
    board.wait_agent(tab, name="renamed")
    assert [it["ref"] for it in board.last_event["agents"]] == [tab]
    reply = [{"tag": "p", "children": ["re: ", {"tag": "strong", "children": ["hi"]}, " <b>"]}]
    assert read(phone, "item", id=item["id"]).json["reply"] == reply
    assert read(phone, "replies", ref=tab).json["turns"][0]["reply"] == reply
    assert read(phone, "replies", ref=tab, before=1).json == {"turns": [], "more": False}
    phone.stream(f"/api/screen?ref={tab}").next("screen")
    assert daemon.tab(tab)["has_notification"] and daemon.call("inbox.list")["items"]
    assert daemon.call("push.idle")["idle_seconds"] > 3600

    assert act(phone, "seen", id=item["id"]).status == 200
    board.wait(lambda: item["id"] not in board.items)
    assert read(phone, "item", id=item["id"]).json["item"]["closed"] == "seen"
    daemon.call("tab.close", tab_id=other)
    board.wait(lambda: other not in board.agents)


def test_an_alert_from_a_script_is_an_item(daemon, phone, board):
    daemon.call("notification.create", tab_id=(tab := daemon.shell()), title="Built")
    item = board.wait_item(kind="alert", text="Built")
    assert read(phone, "item", id=item["id"]).json["item"]["text"] == "Built"
    assert act(phone, "seen", id=item["id"]).status == 200
    assert not daemon.tab(tab)["has_notification"]


def test_the_screen_follows_output_and_the_desks_size(daemon, phone, board):
    shell, tab = daemon.shell(), scripted.start(daemon)
    board.wait_agent(tab)
    daemon.call("tab.resize", tab_id=tab, cols=133, rows=31)
    screens = phone.stream(f"/api/screen?ref={tab}")
    assert len(screens.next("screen")["rows"]) == daemon.call("tab.dump", tab_id=tab)["rows"] == 31
    daemon.feed(tab, "\x1b[H\x1b[2J\x1b[1;31m<日>\x1b[0;48;5;196mb\x1b[0;8msecret\x1b[0m")
    row = screens.next("screen", lambda it: "<日>" in text_of(it))["rows"][0]
    assert row[:2] == [{"text": "<日>", "fg": 1, "bold": True}, {"text": "b", "bg": "#ff0000"}]
    assert row[2] == {"text": " " * 6}
    daemon.call("tab.resize", tab_id=tab, cols=90, rows=20)
    screens.next("screen", lambda it: (it["cols"], len(it["rows"])) == (90, 20))
    daemon.call("tab.close", tab_id=tab)
    assert screens.next("refused")["code"] == "closed"
    assert phone.stream(f"/api/screen?ref={shell}").next("refused")["code"] == "not-found"


def test_keys_go_once_and_only_to_an_agent(daemon, phone, board):
    tab, shell = scripted.start(daemon), daemon.shell()
    with ThreadPoolExecutor() as pool:
        sent = pool.map(lambda _: act(phone, "key", "same", ref=tab, key="up").status, range(4))
        assert set(sent) == {200}
    assert daemon.call("tab.capture_pty_input", tab_id=tab)["data"] == "G1tB"  # One ESC [ A.
    assert act(phone, "key", "same", ref=tab, key="down").refusal == (409, "token-reused")
    assert act(phone, "key", ref=tab, key="rm -rf").status == 400
    assert act(phone, "key", ref="name", key="up").status == 400
    assert act(phone, "key", ref="999", key="up").status == 404
    assert act(phone, "key", ref=shell, key="enter").refusal == (409, "no-agent")
    assert finish(phone, "prompt", ref=shell, text="ls").refusal == (409, "no-agent")
    assert not daemon.call("tab.capture_pty_input", tab_id=shell)["data"]


def test_an_interrupt_needs_a_running_turn(daemon, phone, board):
    tab = scripted.start(daemon)
    assert act(phone, "interrupt", ref=tab).refusal == (409, "not-working")
    finish(phone, "prompt", ref=tab, text="hold")
    daemon.wait_text(tab, "holding")
    assert act(phone, "interrupt", ref=tab).status == 200
    daemon.wait_tab(tab, ending="interrupted")


def test_answers_and_keys_are_bound_to_their_dialog(machine):
    tab = install_asker(machine).start().open(machine.bin / "asker")
    old, phone = dialog_in(machine, tab)["id"], Web(machine).pair()
    item = (board := Board(phone)).wait_item(dialog_id=old)
    options = read(phone, "item", id=item["id"]).json["dialog"]["options"]
    assert [it["label"] for it in options] == ["No", "Yes"]
    assert act(phone, "key", ref=tab, key="enter").refusal == (409, "dialog-gone")
    for _ in range(2):
        assert act(phone, "answer", "same", ref=tab, dialog_id=old, option=2).status == 200
    new = wait_for(lambda: (it := dialog_in(machine, tab)["id"]) != old and it)
    assert act(phone, "answer", ref=tab, dialog_id=old, option=2).refusal == (409, "dialog-gone")
    assert act(phone, "key", ref=tab, key="enter", dialog_id=old).refusal == (409, "dialog-gone")
    blocked = finish(phone, "prompt", ref=tab, text="go")
    assert blocked.refusal == (409, "blocked") and b"--" not in blocked.body
    assert chosen(machine) == ["Yes make"]
    assert act(phone, "key", ref=tab, key="down", dialog_id=new).status == 200
    machine.wait_text(tab, "❯ 2. Yes")

    act(phone, "seen", id=board.wait_item(dialog_id=new)["id"])
    board.wait(lambda: not board.items)
    assert act(phone, "key", ref=tab, key="enter").status == 200
    wait_for(lambda: chosen(machine) == ["Yes make", "Yes make more"])


@pytest.mark.slow
def test_a_waiting_prompt_outlasts_its_request_the_daemon_and_the_server(daemon, web, phone, board):
    tab = scripted.start(daemon)
    finish(phone, "prompt", ref=tab, text="hold")
    board.wait_agent(tab)
    (screens := phone.stream(f"/api/screen?ref={tab}")).next("screen")
    assert act(phone, "prompt", "same", ref=tab, text="next").json == {"pending": True}
    revoked = web.pair()
    assert act(revoked, "prompt", ref=tab, text="never").status == 202
    daemon.run("roost", "web", "revoke", revoked.id)

    daemon.run("roostctl", "session", "restart")
    board.wait(lambda: not board.up)
    assert board.agents[tab]["stale"]
    board.wait(lambda: board.up)
    assert not board.agents[tab]["stale"]
    assert screens.next("refused")["code"] == "away"
    daemon.type(tab, "\r")
    screens.next("screen", lambda it: "re: 'next'" in text_of(it))

    web.stop()
    Web(daemon, web.port)
    Board(phone)
    assert finish(phone, "prompt", "same", ref=tab, text="next").json == {"turn": 2}
    assert finish(phone, "prompt", ref=tab, text="last").json == {"turn": 3}
    assert "never" not in daemon.screen(tab)


@pytest.mark.slow
def test_what_was_refused_while_the_daemon_was_away_can_be_sent_again(daemon, phone, board):
    scripted.install(daemon, "claude")
    daemon.stop()
    board.wait(lambda: not board.up)
    assert finish(phone, "spawn", "same", brand="claude").refusal == (503, "away")
    daemon.start()
    board.wait(lambda: board.up)
    assert finish(phone, "spawn", "same", brand="claude", host="").status == 200


@pytest.mark.slow
def test_an_agent_is_started_shown_a_photo_and_lost_on_a_host(daemon, new_machine, phone, board):
    box = scripted.install(new_machine(), "claude").start()
    box.write(".profile", 'PATH="$HOME/.local/bin:$PATH"')
    box.write("work/file", "one\n")
    box.run("git", "init", "-q", "work")
    relay = connect(daemon, box)
    wait_link(daemon, state="connected")
    board.wait(lambda: {"label": "box", "trouble": ""} in board.hosts)

    choices = read(phone, "choices", host="box", directory="wo").json
    assert "claude" in [it["name"] for it in choices["brands"]]
    assert choices["directories"] == ["~/work"]
    assert finish(phone, "spawn", host="box", brand="sh").refusal == (400, "not-installed")
    assert finish(phone, "spawn", host="box", brand="claude", directory="nowhere").status == 400
    new = {"host": "box", "brand": "claude", "directory": "work", "prompt": "first"}
    ref = finish(phone, "spawn", "new", **new).json["ref"]
    assert finish(phone, "spawn", "new", **new).json["ref"] == ref
    item = board.wait_item(ref=ref, kind="done")
    assert read(phone, "item", id=item["id"]).json["item"]["ref"] == ref
    assert [it["path"] for it in read(phone, "diff", ref=ref).json["files"]] == ["file"]

    assert send_photo(phone, ref, b"#!/bin/sh").status == 415
    assert send_photo(phone, ref, PNG * 110).status == 413
    path = send_photo(phone, ref, PNG).json["path"]
    assert send_photo(phone, ref, PNG).json["path"] == path
    assert Path(path).is_relative_to(box.state) and Path(path).read_bytes() == PNG
    screens = phone.stream(f"/api/screen?ref={ref}")
    assert finish(phone, "prompt", ref=ref, text="", photos=[path]).status == 200
    screens.next("screen", lambda it: "re: 'See /" in text_of(it))
    assert turn_count(daemon, ref) == 2
    assert act(phone, "key", ref=ref, key="left").status == 200

    relay.state = "cut"
    board.wait_agent(ref, stale=True)
    assert screens.next("refused")["code"] == "away"


def test_a_spawn_that_is_repeated_to_a_new_server_starts_one_agent(daemon, web, phone, board):
    scripted.install(daemon, "claude")
    daemon.write(".bash_profile", f"export PATH={daemon.env['PATH']}")
    asked = {"token": "once", "brand": "claude"}

    ref, tabs = finish(phone, "spawn", **asked).json["ref"], daemon.tabs().keys()
    web.stop()
    Web(daemon, web.port)
    Board(phone)
    assert finish(phone, "spawn", **asked).json["ref"] == ref and daemon.tabs().keys() == tabs
