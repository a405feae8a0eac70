"""Names, through the installed hook and the real commands."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from roost_protocol.text import answering_to
from roostd.features.names.rules import draft, project_of
from tests.harness import scripted
from tests.harness.machine import program, wait_for
from tests.harness.steady import with_patient_hooks
from tests.hosts.conftest import connect, fleet_tabs, wait_link


def named(machine, *members, settings=""):
    machine.configure(f"names = on\n{settings}")
    if members:
        machine.run("roost", "names", "import", "-", "--as", "crew", input="\n".join(members))
        machine.run("roost", "names", "default", "crew")
    return machine


class Talk:
    """A session in a tab of its own."""

    def __init__(self, machine, session_id, **fields):
        self.machine, self.id, self.fields = with_patient_hooks(machine), session_id, fields
        self.tab = machine.open("sleep", "600")

    def hook(self, event, **fields):
        answer = self.machine.hook(self.tab, event, session_id=self.id, **self.fields, **fields)
        self.machine.call("names.list")  # The hook has been applied, however late.
        return answer.get("hookSpecificOutput", {})

    def prompt(self, text="fix the parser", **fields):
        return self.hook("UserPromptSubmit", prompt=text, **fields)

    @property
    def name(self):
        return self.machine.tab(self.tab).get("session_name")


def begun(machine, session_id, **fields):
    talk = Talk(machine, session_id, **fields)
    talk.prompt()
    return talk


@pytest.mark.parametrize(
    ("taken", "resting", "name"),
    [
        ("", {}, "Cy"),
        ("cy", {"cy": 1}, "Ann"),
        ("ann,bo,cy", {"ann": 9, "bo": 4}, "Bo"),
        ("ann,bo,cy", {}, "Cy 2"),
        ("ann,bo,cy,cy 2", {}, "Ann 2"),
        ("ann,bo,cy,ann 2,bo 2,cy 2", {}, "Cy 3"),
    ],
)
def test_the_order_of_a_draft(taken, resting, name):
    drafted_at = {"ann": 2, "bo": 3, "cy": 1}
    assert draft(["Ann", "Bo", "Cy"], drafted_at, set(taken.split(",")), resting, min)[0] == name


@pytest.mark.parametrize(
    "origin", ["git@example.com:Acme/App.git", "https://example.com/acme/app/"]
)
def test_a_project_is_the_end_of_its_origin(origin):
    assert project_of(origin, "folder") == "acme/app"


def test_nothing_is_named_until_it_is_turned_on_nor_when_headless(daemon):
    talk = Talk(daemon, "a")
    assert (talk.prompt(), talk.name) == ({}, None)
    named(daemon)
    assert (talk.prompt(source="sdk"), talk.name) == ({}, None)
    talk.prompt()
    assert talk.name


def test_telling_and_titling(daemon):
    talk = Talk(named(daemon, "Éowyn"), "a")
    first = talk.prompt("fix  the\nparser")
    assert "is Éowyn" in first["additionalContext"] and "--session a" in first["additionalContext"]
    assert first["sessionTitle"] == "Éowyn · fix the parser"
    assert talk.prompt("go on", session_title=first["sessionTitle"]) == {}
    assert "is Éowyn" in talk.hook("SessionStart", source="compact")["additionalContext"]

    daemon.run("roost", "names", "task", "--tab", "EOWYN", "write", "docs")
    assert talk.prompt(session_title=first["sessionTitle"])["sessionTitle"] == "Éowyn · write docs"
    daemon.run("roost", "names", "task", "--session", "a", "ship it")
    assert talk.prompt(session_title="my own title") == {}
    assert "ship it" in daemon.run("roost", "names", "stats").stdout

    daemon.run("roostctl", "session", "restart")
    assert daemon.json("roost", "names", "list")["sessions"][0]["task"] == "ship it"
    stored = b"".join(path.read_bytes() for path in daemon.state.glob("state.db*"))
    assert b"ship it" in stored and b"the parser" not in stored


def test_a_resumed_session_gets_its_name_back_unless_it_is_taken(daemon):
    talk = begun(named(daemon, "Ann"), "a")
    talk.hook("SessionEnd")
    assert talk.name is None
    again = Talk(daemon, "a")
    again.hook("SessionStart", source="resume")
    assert again.name == "Ann"

    daemon.run("roost", "names", "bench", "ann")
    assert (begun(daemon, "b").name, again.name) == ("Ann", None)
    assert "Ann 2 (it is no longer Ann)" in again.prompt()["additionalContext"]


def test_only_a_resting_session_loses_its_name(daemon):
    first = begun(named(daemon, "Ann", settings="names-rest-minutes = 0"), "a")
    assert begun(daemon, "b").name == "Ann 2"
    first.hook("Stop")
    assert (begun(daemon, "c").name, first.name) == ("Ann", None)


def test_a_name_expires(daemon):
    talk = begun(named(daemon, "Ann"), "a")
    assert talk.name == "Ann"
    named(daemon, settings="names-expiry-hours = 0.000001")
    wait_for(lambda: not daemon.call("names.list")["sessions"])
    assert talk.name is None


def test_a_killed_agent_leaves_its_tab_unnamed(daemon):
    tab = scripted.start(named(daemon, "Ann"), "bash")
    scripted.prompt(daemon, tab, "hello")
    daemon.wait_tab(tab, session_name="Ann")
    daemon.run("sh", "-c", f"kill -9 {scripted.pid_of(daemon, tab)}")
    daemon.wait_tab(tab, session_name=None)


def test_fifty_concurrent_drafts_give_fifty_names(daemon):
    talks = [Talk(named(daemon), f"s{number}") for number in range(50)]
    with ThreadPoolExecutor(len(talks)) as pool:
        list(pool.map(Talk.prompt, talks))
    assert len({talk.name for talk in talks} - {None}) == 50


def test_a_linked_roster_covers_the_projects_worktrees(daemon):
    named(daemon, "Ann")
    git = (program("git"), "-c", "user.name=t", "-c", "user.email=t@example.com", "-C", "app")
    daemon.run(git[0], "init", "-q", "app")
    daemon.run(*git, "remote", "add", "origin", "git@example.com:Acme/App.git")
    daemon.run(*git, "commit", "-q", "--allow-empty", "-m", "first")
    daemon.run(*git, "worktree", "add", "-q", "../side")
    daemon.run("roost", "names", "import", daemon.write("app crew.txt", "Bo"))
    assert (
        daemon.json("roost", "names", "link", "App Crew", "--cwd", "app")["project"] == "acme/app"
    )
    assert begun(daemon, "a", cwd=str(daemon.home / "side")).name == "Bo"
    assert begun(daemon, "b", cwd=str(daemon.home)).name == "Ann"


def test_a_roster_file_as_people_save_it(daemon):
    path = daemon.home / "crew.txt"
    path.write_bytes("\ufeffZoë\r\n\r\n# the rest\r\n  Mary\u00a0Ann \r\nZOE\r\n".encode())
    assert daemon.json("roost", "names", "import", path)["members"] == ["Zoë", "Mary Ann"]
    for data, cause in [(b"Ann\nBo, Cy", "line 2"), (b"\n", "has 0"), (b"Zo\xeb", "not UTF-8")]:
        path.write_bytes(data)
        assert cause in daemon.run("roost", "names", "import", path, check=False).stderr


def test_hosts_share_rosters_and_avoid_each_others_names(new_machine):
    client, host = named(new_machine(), "Ann", "Bo"), named(new_machine())
    mine = begun(client, "a").name
    connect(client, host)
    wait_link(client, state="connected")
    wait_for(lambda: host.call("names.list")["elsewhere"] == [mine])
    theirs = begun(host, "b")
    assert {mine, theirs.name} == {"Ann", "Bo"}
    wait_for(lambda: fleet_tabs(client).get(f"box:{theirs.tab}", {}).get("session_name"))
    assert begun(client, "c").name == f"{theirs.name} 2"

    client.run("roost", "host", "disconnect", "box")
    assert begun(host, "d").name.split()[0] in ("Ann", "Bo")
    assert '"origin": "client"' in json.dumps(host.call("names.rosters"))


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("gandalf", ["🧙 Gandalf"]),
        ("🧙 GANDALF", ["🧙 Gandalf"]),
        ("gandalf 2", ["🧙 Gandalf 2"]),
        ("🧝 gandalf", []),
        ("eowyn", ["🧝🏽\u200d♀\ufe0f Éowyn"]),
        ("one", ["1\ufe0f\u20e3One™"]),
        ("sam", ["Sam"]),
        ("pip", ["🍎 Pip", "Pip 🇳🇿"]),
        ("🦊", ["🦊"]),
        ("c", []),
        ("", []),
    ],
)
def test_a_name_answers_without_its_emoji(given, found):
    names = ["🧙 Gandalf", "🧙 Gandalf 2", "🧝🏽\u200d♀\ufe0f Éowyn", "1\ufe0f\u20e3One™"]
    names += ["🌻 Sam", "Sam", "🍎 Pip", "Pip 🇳🇿", "🦊", "C++"]
    assert answering_to(given, names, lambda name: [name]) == found


@pytest.mark.slow
def test_every_verb_takes_a_name_without_its_emoji(daemon):
    talk = begun(named(daemon, "🧙 Gandalf"), "s1")
    for name in ("gandalf", "local:Gandalf"):
        daemon.run("roost", "why", name)
    daemon.run("roost", "names", "task", "--session", "gandalf", "cross the bridge")
    daemon.run("roost", "names", "bench", "gandalf")
    assert not talk.name
