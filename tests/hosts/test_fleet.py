import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from roost_remote import retry
from roost_remote.failures import Cause
from tests.features.test_alerts import record_pushes
from tests.harness import scripted
from tests.harness.machine import wait_for
from tests.harness.sshd import Sshd
from tests.harness.terminal import Terminal
from tests.hosts.conftest import connect, fleet_tabs, link_status, wait_link


def ask(machine, tab, body):
    machine.report(tab, "claim", lifecycle="waiting", attention="set", title="Tool", body=body)


def test_a_remote_tab_is_used_like_a_local_one(fleet):
    client, host = fleet.client, fleet.host
    pushed, local, merged = (
        record_pushes(client),
        client.client().subscribe(),
        client.client().subscribe(all_hosts=True),
    )
    tab = client.run(
        "roostctl", "--host", "box", "tab", "open", "--title", "far", "--", "cat"
    ).stdout.strip()
    ref = f"box:{tab}"
    client.run("roostctl", "tab", "send", "--tab", ref, "hello")
    client.wait_text(ref, "hello")
    ask(client, ref, "Proceed?")
    assert [(push["ref"], push["host"], push["body"]) for push in wait_for(pushed)] == [
        (ref, "box", "Proceed?")
    ]
    assert "is waiting" in client.run("roost", "why", "far").stdout
    assert list(client.tabs()) == ["1"]

    assert next(e for e in merged if e["event"] == "notification.fired")["host"] == "box"
    client.call("notification.create", tab_id="1", title="near")
    for stream in (local, merged):
        assert (
            next(e for e in stream if e["event"] == "notification.fired")["data"]["title"] == "near"
        )

    terminal = Terminal(client, "roost", "attach", ref)
    terminal.wait_text("hello")
    terminal.type(" again")
    host.wait_text(tab, "hello again")
    host.wait_tab(tab, has_notification=False)
    assert "host.box.link" in client.run("roost", "doctor").stdout
    assert (
        client.refusal("tab.close", tab_id="box:99")
        == client.refusal("tab.close", tab_id="no:1")
        == "not-found"
    )


def test_the_mirror_matches_the_host(fleet):
    client, host = fleet.client, fleet.host
    project = host.call("project.create", name="p")["project"]["id"]
    a, b, c = (client.open("cat", project_id=f"box:{project}") for _ in range(3))
    client.call("tab.reorder", project_id=f"box:{project}", tab_ids=[f"box:{c}", b])
    host.call("tab.close", tab_id=b)
    host.call("tab.set_title", tab_id=a, title="named")
    host.call("project.rename", project_id=project, name="q")
    host.call("project.reorder", project_ids=[project])
    host.report(c, "claim", lifecycle="failed", metadata={"k": "v"})

    def steady(projects):
        return [p | {"tabs": [t | {"last_active": 0} for t in p["tabs"]]} for p in projects]

    def mirrored():
        return steady(client.call("fleet.list")["hosts"][0]["projects"])

    wait_for(lambda: mirrored() == steady(host.call("tab.list")["projects"]), mirrored)


def test_no_verb_lowers_a_hosts_hooks(fleet):
    client, there = fleet.client, ("roostctl", "--host", "box")
    client.run(*there, "agent", "install", "pi")
    for argv in (
        ("agent", "uninstall", "--all"),
        ("agent", "set", "off"),
        ("agent", "set", "claude", "--local"),
        ("agent", "ensure"),
        ("rpc", "agent.set_hooks", '{"agents": "off"}'),
    ):
        assert client.run(*there, *argv, check=False).returncode
    assert client.json(*there, "agent", "status")["allowed"] == ["pi"]
    assert client.json("roostctl", "agent", "status")["state"] == "unanswered"


def test_a_silent_link_goes_stale_and_a_dialog_in_the_gap_alerts_once(fleet, new_machine):
    client, host = fleet.client, fleet.host
    connect(client, new_machine(), "other")
    pushed, old, new = record_pushes(client), host.open("cat"), host.open("cat")
    ask(host, old, "before")
    wait_for(pushed)
    terminal = Terminal(client, "roost", "attach", f"box:{new}")
    terminal.wait(lambda: terminal.screen.mode(1004))

    fleet.relay.state = "frozen"
    terminal.type("typed offline")
    assert "stopped answering" in wait_link(client, state="disconnected")["reason"]
    terminal.wait_text("out of reach")
    terminal.type("and more")
    assert {tab["host"]: tab["stale"] for tab in fleet_tabs(client).values()} == {
        "local": False,
        "box": True,
        "other": False,
    }
    assert client.refusal("tab.dump", tab_id=f"box:{new}") == "host-unavailable"
    ask(host, old, "during")

    fleet.relay.state = "cut"
    generation = link_status(client)["generation"]
    wait_for(lambda: link_status(client)["generation"] > generation)
    fleet.relay.state = "open"
    wait_link(client, state="connected")
    host.call("notification.create", tab_id="1", title="after", body="after")
    wait_for(lambda: len(pushed()) >= 3)
    assert sorted(push["body"] for push in pushed()) == ["after", "before", "during"]
    terminal.wait(lambda: terminal.screen.mode(1004))
    terminal.type("online")
    host.wait_text(new, "online")
    assert host.screen(new) == "online"


def test_a_link_outlasts_either_daemon_and_raises_again(fleet):
    client, host = fleet.client, fleet.host
    client.configure("agent-hooks = pi\n")
    first = link_status(client)
    os.kill(host.pid(), signal.SIGKILL)
    wait_for(lambda: link_status(client)["connect"] != first["connect"])
    assert link_status(client)["generation"] == first["generation"]  # With no new login.

    host.run("roostctl", "agent", "uninstall", "--all")
    client.stop()
    wait_link(client.start(), state="connected")
    assert host.json("roostctl", "agent", "status")["allowed"] == ["pi"]

    host.stop()
    wait_link(client, state="stopped")
    host.start()
    wait_link(client, state="connected")


def test_a_changed_host_key_ends_the_retries(fleet):
    client = fleet.client
    other_key = (client.home / ".ssh/id_ed25519.pub").read_text()
    client.write(".ssh/known_hosts", f"[127.0.0.1]:{fleet.relay.port} {other_key}")
    fleet.relay.state = "cut"
    wait_link(client, state="disconnected")
    fleet.relay.state = "open"
    assert "retry" not in wait_link(client, detail="changed-host-key")


def test_the_backoff():
    assert [retry.delay(Cause.TRANSPORT, n, 1) for n in (1, 2, 6, 9999)] == [1, 2, 30, 30]
    assert retry.delay(Cause.TRANSPORT, 9999, 0) == 15
    assert retry.delay(Cause.AUTH, 1, 0) >= 30


def test_two_daemons_that_are_each_others_host_make_no_loop(fleet):
    client, host = fleet.client, fleet.host
    connect(host, client, "back")
    pushed = record_pushes(client)
    client.call("notification.create", tab_id="1", title="once")
    wait_for(lambda: fleet_tabs(host)["back:1"]["has_notification"])
    host.call("notification.create", tab_id="1", title="reply")
    wait_for(lambda: len(pushed()) >= 2)
    assert sorted(push["title"] for push in pushed()) == ["once", "reply"]
    assert list(fleet_tabs(client)) == ["1", "box:1"]
    looped = client.run("roostctl", "--host", "box", "tab", "dump", "--tab", "back:1", check=False)
    assert "not-supported" in looped.stderr


BAD_DAEMON = Path(__file__).with_name("bad_daemon.py")


@pytest.mark.parametrize(
    ("behaviour", "reason"),
    [
        ("garbage", "unreadable"),
        ("request", "unreadable"),
        ("huge", "oversized"),
        ("heavy", "more than any daemon holds"),
        ("flood", "flooded"),
        ("newer", "upgrade roostd on this machine"),
        ("titles", None),
    ],
)
def test_a_bad_host_loses_only_its_own_link(fleet, new_machine, behaviour, reason):
    client, bad = fleet.client, new_machine()
    bad.popen(
        sys.executable, BAD_DAEMON, bad.socket, behaviour, stderr=subprocess.DEVNULL
    ).stdout.readline()
    Sshd(bad).admit(client, "bad")
    client.run("roost", "host", "add", "bad", "bad", check=False)
    if reason:
        wait_for(
            lambda: reason in link_status(client, "bad").get("reason", ""),
            lambda: link_status(client, "bad"),
        )
    else:
        assert fleet_tabs(client)["bad:1"]["title"] == "ac"
    assert link_status(client)["state"] == "connected" and list(client.tabs()) == ["1"]
    assert (
        json.loads(client.run("roostctl", "--host", "box", "rpc", "identify").stdout)["pid"]
        == fleet.host.pid()
    )


def test_a_wait_concludes_nothing_about_a_host_that_is_away(fleet):
    client = fleet.client

    def wait(ref, *what):
        return client.run("roostctl", "wait", "--tab", ref, "--timeout", "0", *what, check=False)

    assert "not-found" in wait("nohost:3", "--gone").stderr
    assert wait("box:99", "--gone").returncode == 0
    ref = f"box:{fleet.host.open('cat')}"
    state = wait_for(lambda: fleet_tabs(client).get(ref))["state"]
    assert wait(ref, "--state", state).returncode == 0
    fleet.host.stop()
    wait_for(lambda: fleet_tabs(client)[ref]["stale"])
    assert wait(ref, "--state", state).returncode == 4
    client.call("host.disconnect", id="box")
    assert wait(ref, "--gone").returncode == 4


def test_a_hosts_agent_is_listed_and_named_by_its_ref(fleet):
    client, tab = fleet.client, scripted.start(fleet.host, "bash")
    (agent,) = client.json("roost", "ls")["agents"]
    assert (agent["ref"], agent["tab"]) == ("box:@1", f"box:{tab}")
    assert client.run("roost", "send", "box:@1", "hello", "--wait").stdout == "re: hello\n"
    assert client.run("roost", "read", "box:@1").stdout == "re: hello\n"
    assert f"tab box:{tab} is finished" in client.run("roost", "why", "box:@1").stdout
    client.run("roostctl", "tab", "close", "--tab", "box:@1")
    assert client.json("roost", "ls")["agents"][0]["ended"]["cause"] == "closed"
