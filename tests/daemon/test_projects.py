"""Which project a tab is in, closing by name, the scrollback setting, and a form's choices."""

import json

from roost_protocol.mirror import Mirror
from tests.daemon.test_workspace import layout
from tests.harness.terminal import Terminal


def repository(machine, path):
    machine.run("git", "init", "-q", path)
    who = ("-c", "user.name=a", "-c", "user.email=a@example.com")
    machine.run("git", "-C", path, *who, "commit", "-q", "--allow-empty", "-m", "first")


def test_a_spawn_joins_its_repositorys_project(daemon):
    for path in ("shop", "other/shop"):
        repository(daemon, path)

    def spawn(cwd, **more):
        return daemon.call("agent.spawn", argv=["cat"], cwd=f"~/{cwd}", **more)["tab"]

    tree = spawn("shop", worktree="fix")
    daemon.call("project.rename", project_id=tree["project_id"], name="mine")
    daemon.run("roost", "spawn", "--cwd", tree["cwd"], "--", "cat", ROOST_TAB_ID="1")
    spawn("other/shop")
    spawn("other")
    assert layout(daemon) == {daemon.home.name: ["1", "5"], "mine": ["2", "3"], "shop": ["4"]}
    assert daemon.call("project.create", cwd="/usr")["project"]["name"] == "Untitled 1"


def test_a_move_reaches_mirrors_and_the_store_and_closes_nothing(daemon):
    tab, home = daemon.open("cat"), daemon.home.name
    events, mirror = daemon.client().subscribe(), Mirror(daemon.call("tab.list"))
    for moved, expected in ((tab, {home: ["1"], "new": [tab]}), ("1", {"new": [tab, "1"]})):
        daemon.run("roostctl", "tab", "move", "--tab", moved, "--project", "new")
        daemon.call("notification.create", tab_id=tab, title="mark")
        while (event := next(events))["event"] != "notification.fired":
            assert event["event"] != "tab.closed"
            mirror.apply(event, 0)
        seen = [(it["name"], [tab["id"] for tab in it["tabs"]]) for it in mirror.projects]
        assert seen == list(layout(daemon).items()) == list(expected.items())
    assert daemon.refusal("tab.move", tab_id=tab, project_id="9") == "not-found"
    daemon.run("roostctl", "session", "restart")
    assert layout(daemon) == {"new": [tab, "1"]}
    selected = daemon.call("identify")
    assert (selected["active_project_id"], selected["active_tab_id"]) == ("2", tab)


def test_close_asks_a_person_and_obeys_a_script(daemon):
    busy, idle = daemon.open("cat", title="busy"), daemon.open("cat")
    daemon.report(busy, "claim", lifecycle="working")
    assert daemon.run("roost", "close", idle, "99", check=False).returncode == 2
    assert daemon.run("roost", "close", "--if-idle", idle, "busy", check=False).returncode == 3
    person = Terminal(daemon, "roost", "close", "busy")
    person.wait_text("Close anyway?")
    person.type("\r")
    person.wait_text("nothing was closed")
    assert json.loads(daemon.run("roost", "close", "--json", "busy", idle).stdout)["closed"] == [
        {"ref": busy, "mid_turn": True},
        {"ref": idle, "mid_turn": False},
    ]
    assert layout(daemon) == {daemon.home.name: ["1"]}


def test_scrollback_follows_its_setting_through_a_restart(daemon):
    def filled():
        tab = daemon.open("sh", "-c", "seq 30000; echo end; exec cat")
        daemon.wait_text(tab, "end")
        return tab

    def kept(tab):
        return daemon.call("tab.dump", tab_id=tab)["scrollback_rows"]

    usual = filled()
    daemon.configure("scrollback-rows = 25000\n")
    long = filled()
    assert (kept(usual), kept(long)) == (10_000, 25_000)
    daemon.run("roostctl", "session", "restart")
    assert kept(long) == 25_000
    assert len(daemon.call("tab.dump", tab_id=long, scrollback=99_999)["scrollback_text"]) == 10_000


def test_brands_come_from_the_login_path_and_directories_complete(daemon):
    daemon.write("tools/aider", "#!/bin/sh\n", 0o755)
    daemon.write(".bash_profile", "PATH=$HOME/tools:/usr/bin:/bin\n")
    assert ["aider"] in [it["argv"] for it in daemon.call("brand.installed")["brands"]]
    for name in ("src/shop-a/x", "src/shop-b/x", "src/shop-file", "src/.hidden/x"):
        daemon.write(name, "")
    assert daemon.call("directory.suggest", text="src/") == {
        "directories": ["~/src/shop-a", "~/src/shop-b"],
        "completed": "~/src/shop-",
    }
    assert daemon.call("directory.suggest", text="~/s")["completed"] == "~/src/"
    assert daemon.call("directory.suggest")["directories"] == ["~"]
    assert daemon.call("directory.suggest", text="/no/\0")["directories"] == []
