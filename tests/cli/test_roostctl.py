import json

import pytest

from roostd.cli.main import COMMANDS, build_parser, verbs_of


def test_tabs_by_id_and_by_title(daemon):
    tab = daemon.run("roostctl", "tab", "open", "--title", "logs", "--", "cat").stdout.strip()
    daemon.run("roostctl", "tab", "send", "--tab", "logs", "--bytes", r"caf\xc3\xa9\r")
    daemon.wait_text(tab, "café\ncafé")
    assert daemon.run("roostctl", "tab", "dump", "--tab", tab).stdout == "café\ncafé\n"
    daemon.run("roostctl", "tab", "resize", "--cols", 50, "--rows", 9, ROOST_TAB_ID=tab)
    assert daemon.json("roostctl", "tab", "dump")["cols"] == 50
    daemon.run("roostctl", "tab", "reorder", "--order", "logs")
    daemon.run("roostctl", "notify", "--tab", tab, "--title", "Hi")
    first = daemon.json("roost", "ls")["tabs"][0]
    assert (first["ref"], first["host"], first["stale"]) == (tab, "local", False)
    assert first["has_notification"]
    daemon.run("roostctl", "tab", "close", "--tab", "logs")
    assert "logs" not in daemon.run("roostctl", "tab", "list").stdout


def test_projects(daemon):
    opened = daemon.json("roostctl", "open", "--project", "api", "--", "cat")
    assert opened["tab"]["project_id"] == opened["project"]["id"]
    daemon.run("roostctl", "project", "rename", "--id", "api", "--name", "web")
    daemon.run("roostctl", "project", "reorder", "--order", "web")
    assert daemon.json("roostctl", "project", "list")["projects"][0]["name"] == "web"
    daemon.run("roostctl", "project", "delete", "--id", "web")
    assert list(daemon.tabs()) == ["1"]


def test_report_and_ls(daemon):
    report = ("roostctl", "tab", "report", "--tab", daemon.open("cat"), "--source", "mine")
    dropped = daemon.run(*report, "--session-id", "1", "--preserve")
    assert "not_owner" in dropped.stderr
    daemon.run(
        *(*report, "--session-id", "1", "--claim", "--lifecycle", "waiting"),
        *("--attention", "set", "--title", "Mine", "--body", "Deploy \x1b[31mnow?"),
    )
    row = daemon.run("roost", "ls").stdout.splitlines()[2]
    assert "waiting !" in row and "mine" in row and row.endswith("Deploy now?")


def test_errors_and_exit_statuses(daemon, machine):
    def fails(where, *argv):
        done = where.run("roostctl", *argv, check=False)
        return done.returncode, done.stderr

    assert fails(daemon, "tab", "close", "--tab", "9") == (
        1,
        "roostctl: not-found: there is no tab 9\n",
    )
    assert fails(daemon, "tab", "close")[0] == fails(daemon, "tab", "fly")[0] == 2
    status, error = fails(machine, "--json", "tab", "list")
    assert (status, json.loads(error)["error"]["code"]) == (3, "not-running")
    assert fails(machine, "--socket", daemon.socket, "identify") == (0, "")


def test_events_end_with_the_daemon(daemon):
    tab = daemon.open("cat")
    events = daemon.popen("roostctl", "events", "--tab", tab)
    titles = daemon.popen(
        "sh", "-c", f"while roostctl set-title --tab {tab} --title $((n += 1)); do :; done"
    )
    assert json.loads(events.stdout.readline())["event"] == "tab.title_changed"
    titles.kill()
    daemon.stop()
    assert json.loads(events.stdout.readlines()[-1])["event"] == "session.stopping"
    assert events.wait() == 0


@pytest.mark.parametrize("program", COMMANDS)
def test_every_verb_has_help(program):
    for word in COMMANDS[program]:
        names = verbs_of(program, word)
        assert names
        for name in names:
            parser = build_parser(program, name)
            assert parser.description and "usage:" in parser.format_help()
