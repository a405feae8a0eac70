"""One end is the release and the other is ours: a command and its daemon, a daemon and its host."""

import json

import pytest

from tests.harness import scripted
from tests.harness.machine import SCRIPTS, wait_for
from tests.harness.terminal import Terminal
from tests.hosts.conftest import connect, fleet_tabs, wait_link


@pytest.mark.parametrize("released", ["command", "daemon"])
def test_a_command_drives_the_other_versions_daemon(machine, release, released):
    daemon, command = SCRIPTS, release.scripts
    if released == "daemon":
        daemon, command = command, daemon
    scripted.install(machine.install(daemon).start().install(command))
    pid = machine.pid()

    def roost(*argv):
        done = machine.run("roost", *argv, check=False)
        return done.returncode, done.stdout

    assert roost("spawn", "--name", "it", "--prompt", "hello", "--", "agent") == (0, "2\n")
    assert roost("wait-done", "it") == (0, "2 turn 1 done\n")
    assert roost("read", "it") == (0, "re: hello\n")
    assert roost("send", "it", "again", "--wait") == (0, "re: again\n")
    assert roost("read", "it", "--turn", 1) == (0, "re: hello\n")
    assert roost("send", "it", "fail")[0] == 0
    assert roost("wait-done", "it")[0] == 1

    assert roost("send", "it", "ask")[0] == 0
    machine.wait_lifecycle("2", "waiting")
    machine.wait_text("2", "holding")
    assert "blocked" in machine.run("roost", "send", "it", "x", check=False).stderr
    (row,) = [line.split() for line in roost("ls")[1].splitlines() if line.startswith("2 ")]
    assert row[:3] == ["2", "waiting", "!"] and {"claude", "it"} <= set(row)
    listed = fleet_tabs(machine)
    assert list(listed) == ["1", "2"]
    assert (listed["2"]["title"], listed["2"]["state"]) == ("it", "needs_input")
    why = roost("why", "it")[1]
    assert "tab 2 is waiting" in why and f"pid {scripted.pid_of(machine, '2')}" in why
    assert roost("next-blocked")[1].split()[0] == "2"
    machine.type("2", "\x1b")
    assert roost("wait-done", "it") == (5, "")

    report = machine.json("roost", "doctor")
    checks = {entry["id"]: entry for entry in report["entries"]}
    assert (report["exit_code"], checks["daemon.running"]["status"]) == (0, "ok")
    assert checks["agent.claude.last_fired"]["detail"] != "never"

    assert roost("send", "it", "hold")[0] == 0
    machine.run("roostctl", "tab", "close", "--tab", "it")
    assert roost("wait-done", "it")[0] == 2
    assert roost("read", "it", "--turn", 2) == (0, "re: again\n")
    assert machine.run("roostctl", "tab", "dump", "--tab", "99", check=False).returncode == 1
    assert machine.pid() == pid and release.runs_on(machine) == (released == "daemon")


@pytest.mark.parametrize("released", ["client", "host"])
def test_a_daemon_drives_the_other_versions_host(new_machine, release, released):
    client, host = new_machine(), scripted.install(new_machine())
    (client if released == "client" else host).install(release.scripts)
    connect(client, host)
    wait_link(client, state="connected")
    assert [release.runs_on(end) for end in (client, host)] == [
        released == "client",
        released == "host",
    ]
    events = client.client().subscribe(all_hosts=True)

    agent = host.bin / "agent"
    ref = client.json("roost", "spawn", "--host", "box", "--name", "far", "--", agent)["ref"]
    assert ref == "box:2"
    assert client.run("roost", "send", ref, "hello", "--wait").stdout == "re: hello\n"
    assert client.run("roost", "read", "far").stdout == "re: hello\n"
    changed = (event for event in events if event["event"] == "turn.changed")
    assert [
        (event["host"], event["data"]["turn"]["number"], event["data"]["turn"].get("outcome"))
        for event in (next(changed), next(changed))
    ] == [("box", 1, None), ("box", 1, "done")]

    client.run("roost", "send", ref, "ask")
    wait_for(lambda: fleet_tabs(client)[ref]["state"] == "needs_input", lambda: fleet_tabs(client))
    assert list(fleet_tabs(client)) == ["1", "box:1", ref]
    assert "is waiting" in client.run("roost", "why", ref).stdout

    def seen(projects):
        tabs = release.view("tab.list", {"projects": projects})["projects"][0]["tabs"]
        for tab in tabs:  # No event carries an alert's time, so a mirror has its own.
            tab.get("notification", {}).pop("at", None)
        return [json.dumps(tab | {"last_active": 0}, sort_keys=True) for tab in tabs]

    def both():
        mirrored = client.call("fleet.list")["hosts"][0]["projects"]
        return seen(mirrored), seen(host.call("tab.list")["projects"])

    wait_for(lambda: len({tuple(side) for side in both()}) == 1, both)

    terminal = Terminal(client, "roost", "attach", ref)
    terminal.wait_text("holding")
    terminal.type("y")
    terminal.wait_text("re: 'ask'")
    assert client.run("roost", "wait-done", ref).stdout == f"{ref} turn 2 done\n"

    # The link comes back by itself when the released end is upgraded too.
    old = client if released == "client" else host
    old.install(SCRIPTS).run("roostctl", "session", "restart")
    assert not release.runs_on(old)
    host.call("tab.set_title", tab_id="2", title="upgraded")
    wait_for(
        lambda: fleet_tabs(client).get(ref, {}).get("title") == "upgraded",
        lambda: client.call("host.status"),
    )
    assert client.run("roost", "send", ref, "again", "--wait").stdout == "re: again\n"


def test_a_released_host_wires_the_brands_it_knows_and_the_rest_are_named(new_machine, release):
    client, host = new_machine(), new_machine().install(release.scripts)
    client.configure("agent-hooks = claude, qoder\n")
    for name in (".claude", ".qoder"):
        host.write(f"{name}/settings.json", "{}")
    connect(client, host)
    assert "does not know qoder" in client.run("roostctl", "host", "connect", "box").stdout
    assert "agent-hook claude" in (host.home / ".claude/settings.json").read_text()
    assert (host.home / ".qoder/settings.json").read_text() == "{}"
    assert "qoder" not in (host.home / ".config/roost/config.conf").read_text()


def test_the_released_daemon_follows_a_move_on_its_host(new_machine, release):
    client, host = new_machine().install(release.scripts), new_machine()
    connect(client, host)
    wait_link(client, state="connected")
    tab, events = host.open("cat"), client.client().subscribe(all_hosts=True)

    def layout(projects):
        return [(it["name"], [tab["id"] for tab in it["tabs"]]) for it in projects]

    for moved in (tab, "1"):
        host.call("tab.move", tab_id=moved, project="new")
        host.call("notification.create", tab_id=tab, title="mark")
        while (event := next(events))["event"] != "notification.fired":
            assert event["event"] != "tab.closed"
        mirrored = client.call("fleet.list")["hosts"][0]["projects"]
        assert layout(mirrored) == layout(host.call("tab.list")["projects"])
