import json

import pytest

from roostd.cli.main import run
from roostd.cli.verbs import Invocation
from roostd.wiring import engine
from roostd.wiring.checks import file_checks


@pytest.fixture
def agent(machine, capsys):
    def call(*args):
        status = run("roostctl", ["agent", *args])
        return status, "".join(capsys.readouterr())

    return call


def test_set_says_what_it_wrote_and_how_to_undo_it(machine, agent):
    status, text = agent("set", "claude", "--local")
    assert status == 0
    assert str(machine.settings) in text
    assert "roostctl agent uninstall claude" in text
    status, text = agent("uninstall", "--all", "--json")
    assert (status, json.loads(text)["removed"]) == (0, ["claude"])


def test_status_names_who_asked_and_what_was_edited(machine, agent):
    engine.raise_hooks(["claude"], "ada@laptop")
    machine.settings.write_text(machine.settings.read_text().replace(": 10", ": 5", 1))
    _, text = agent("status")
    for part in ("ada@laptop", machine.record()["claude"]["wired_at"], "wired@v3, modified"):
        assert part in text
    assert json.loads(agent("status", "--json")[1])["agents"][0]["modified"] == ["SessionStart"]


@pytest.mark.parametrize(
    "args",
    [("set", "claude,clod", "--local"), ("set", ","), ("install",), ("install", "claude", "--all")],
)
def test_bad_usage_changes_nothing(machine, agent, args):
    before = machine.snapshot()
    assert agent(*args)[0] == 2
    assert machine.snapshot() == before


def test_a_failed_agent_exits_1(machine, agent):
    machine.settings.write_text("{")
    status, text = agent("install", "claude")
    assert status == 1
    assert "cut short" in text


def test_bare_set_without_a_daemon_suggests_local(agent):
    status, text = agent("set", "claude")
    assert status == 3
    assert "--local" in text


def test_bare_set_reports_each_host(agent, monkeypatch):
    hosts = [{"host": "a", "result": {"wired": ["claude"]}}, {"host": "b", "error": "link lost"}]
    reply = {"config_path": "/c", "local": {}, "hosts": hosts}
    monkeypatch.setattr(Invocation, "call", lambda self, op, agents: reply)
    status, text = agent("set", "claude")
    assert status == 1
    assert "host a: claude: added hooks" in text
    assert "host b: failed: link lost" in text


def test_doctor_warns_of_a_setting_that_is_passed_over(machine):
    machine.configure("tab-wiring = maybe\n")
    (check,) = [check for check in file_checks() if check.id == "config.settings"]
    assert (check.status, check.detail) == (
        "warn",
        "`tab-wiring = maybe` is ignored: it takes on or off",
    )
