import io
import json
import re

import pytest

from roost_protocol.shapes import Skipped
from roostd.brands import BRANDS, Brand
from roostd.brands.registry import Catalog
from roostd.cli.main import run
from roostd.wiring import edits, engine, key, plugins
from roostd.wiring.checks import file_checks

LEGACY = {"type": "command", "command": "/opt/roost/roostctl claude-hook stop"}


@pytest.fixture
def home(machine):
    for agent in BRANDS.values():
        edits.config_dir(agent, machine.home).mkdir(parents=True, exist_ok=True)
    return machine.home


def agents_files(machine):
    ours = (machine.config.parent, machine.home / ".local")
    return {
        at: it for at, it in machine.snapshot().items() if not any(map(at.is_relative_to, ours))
    }


def checks():
    found = {check.id: check for check in file_checks()}
    assert all(it.fix for it in found.values() if it.status in ("warn", "fail"))
    return found


def test_every_agent_comes_and_goes_without_a_trace(machine, home):
    (home / ".grok/hooks").mkdir()
    (home / ".cursor/hooks.json").write_text('{"hooks":{"stop":[{"command":"mine"}]}}')
    before = agents_files(machine)
    assert run("roost", ["install", "--yes"]) == 0
    assert engine.allowed() == key.wirable()
    assert {check.status for check in checks().values()} == {"ok"}
    assert engine.ensure(startup=True).refreshed == []
    assert engine.set_hooks("off").removed == key.wirable()
    assert agents_files(machine) == before


def test_an_old_plugin_is_refreshed_and_an_edited_or_foreign_one_is_not(home):
    path, current = home / ".pi/agent/extensions/roostd.ts", plugins.plugin_text("pi.ts")
    path.parent.mkdir()
    path.write_text(plugins.signed("old();\n"))
    assert (engine.install(["pi"]).refreshed, path.read_text()) == (["pi"], current)
    path.write_text(current + "mine();")
    for change in (engine.install, engine.uninstall):
        assert change(["pi"]).skipped == [Skipped("pi", "modified")]
    assert path.read_text() == current + "mine();"
    path.write_text("mine();")
    assert "not a file that roostd wrote" in engine.install(["pi"]).errors[0].error
    engine.uninstall(["pi"])
    assert path.read_text() == "mine();"


def test_opencodes_plugin_follows_its_version(home):
    program, folder = home / "path/opencode", home / ".config/opencode/plugins"
    for script, expected in [
        ("echo 1.2.0", {"roostd.js"}),
        ("echo 2.0.0", {"roostd", "tui.js"}),
        ("exit 1", {"roostd", "tui.js"}),
        ("echo 1.2.0", {"roostd.js"}),
    ]:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        engine.install(["opencode"])
        assert {path.name for path in folder.rglob("*")} == expected


@pytest.mark.parametrize(
    ("args", "status", "said"),
    [
        ([], 1, "add --yes"),
        (["--dry-run", "-y"], 0, "+agent-hooks = "),
        (["--print-only"], 0, "pi:"),
    ],
)
def test_install_writes_nothing_unless_agreed(machine, home, capsys, args, status, said):
    before = machine.snapshot()
    assert run("roost", ["install", *args]) == status
    assert said in "".join(capsys.readouterr())
    assert machine.snapshot() == before


@pytest.mark.parametrize(("answer", "wired"), [("y\n", ["cursor", "pi"]), ("\n", []), ("", [])])
def test_install_shows_its_plan_and_asks(home, capsys, monkeypatch, answer, wired):
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", terminal)
    run("roost", ["update", "--only", "pi,cursor"])
    shown = capsys.readouterr().out
    assert f"+++ {home}/.cursor/hooks.json" in shown
    assert f"create {home}/.pi/agent/extensions/roostd.ts" in shown
    assert [it.agent for it in engine.status().agents if it.wired] == wired


@pytest.mark.parametrize("name", key.wirable())
def test_what_hooks_prints_is_what_install_writes(home, capsys, name):
    assert run("roost", ["hooks", name]) == 0
    out, err = capsys.readouterr()
    engine.install([name])
    path = home / next(it for it in engine.status().agents if it.agent == name).files[0]
    assert path.read_text() == out
    assert str(path) in err
    for further in BRANDS[name].plugins[1:]:
        written = edits.config_dir(BRANDS[name], home) / further.file
        assert not written.exists() or f"{written}\n{written.read_text()}" in err


@pytest.fixture
def hookless(home):
    catalog = Catalog({})
    catalog.users["frob"] = Brand("frob", "Frob", ("frob",), skills_dir="")
    (home / ".frob").mkdir()
    BRANDS.adopt(catalog)
    yield
    BRANDS.adopt(Catalog({}))


def test_a_brand_with_nothing_to_wire_is_never_offered(machine, hookless, capsys):
    assert run("roost", ["install", "--yes"]) == run("roostctl", ["agent", "install", "--all"]) == 0
    assert run("roost", ["skill", "--install"]) == 0
    assert "frob" not in "".join([*capsys.readouterr(), machine.config.read_text()])
    assert [name for name in checks() if "frob" in name] == ["agent.frob.manifest"]
    assert run("roostctl", ["agent", "status"]) == 0
    assert re.search("^need no hooks: .*frob", capsys.readouterr().out, re.M)
    assert run("roostctl", ["agent", "install", "frob"]) == 2
    assert "frob has no hooks to wire" in capsys.readouterr().err
    assert engine.raise_hooks(["frob"], "client").skipped == [Skipped("frob", "no hooks")]


def test_its_name_stays_in_the_key_for_a_program_that_does_wire_it(machine, hookless):
    machine.configure("agent-hooks = frob, pi\n")
    engine.install(["claude"])
    assert machine.config.read_text() == "agent-hooks = claude, pi, frob\n"
    assert engine.status().warnings == []


@pytest.mark.parametrize("value", ["claude, pi", "all", "*", "auto", "on", ""])
def test_an_earlier_answer_never_covers_a_brand_that_came_later(machine, home, value):
    machine.configure(f"agent-hooks = {value}\n")
    engine.ensure(startup=True)
    engine.raise_hooks(["claude", "pi"], "client")
    assert [it.agent for it in engine.status().agents if it.wired] == ["claude", "pi"]


def test_announce_tells_once_and_otherwise_writes_nothing(machine):
    before = machine.snapshot()
    assert (engine.announce(), machine.snapshot()) == ([], before)
    assert run("roostctl", ["claude", "install"]) == 0
    engine.install(["pi"])  # Allowed, but not installed.
    assert [engine.announce(), engine.announce()] == [["claude"], []]


@pytest.mark.parametrize(("extra", "stays"), [({}, False), ({"model": "opus"}, True)])
def test_legacy_settings_go_unless_edited(machine, capsys, extra, stays):
    machine.configure("")
    path = machine.config.with_name("claude-settings.json")
    path.write_text(json.dumps({"hooks": {"Stop": [{"hooks": [LEGACY]}]}} | extra))
    (machine.home / ".zshrc").write_text(f"alias claude='claude --settings {path}'\n")
    assert run("roostctl", ["agent", "uninstall", "claude"]) == 0
    assert path.exists() == stays
    assert ".zshrc" in capsys.readouterr().err
    detail = checks()["agent.claude.legacy_settings"].detail
    assert (".zshrc" in detail, str(path) in detail) == (True, stays)


@pytest.mark.parametrize(
    ("text", "status"), [("", "ok"), ("tab-wiring = off", "warn"), ("agent-hooks = off", "skipped")]
)
def test_a_tab_stands_in_for_claudes_files(machine, text, status):
    machine.configure(text)
    before = machine.snapshot()
    assert checks()["agent.claude.wired"].status == status
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "check", "said"),
    [
        (".claude/settings.json", "{", '{"disableAllHooks":true,', "claude.wired", "disableAll"),
        (".claude/settings.json", ": 10", ": 5", "claude.wired", "SessionStart"),
        (".gemini/settings.json", "{", '{"hooksConfig":{"enabled":false},', "gemini.wired", "enab"),
        (".cursor/hooks.json", "{", "", "cursor.wired", "not valid JSON"),
        (".codex/config.toml", "[", "[features]\nhooks = false\n[", "codex.trust", "[features]"),
        (".codex/config.toml", "sha256:", "sha256:0", "codex.trust", "session_start:0:0"),
    ],
)
def test_doctor_names_what_stops_a_hook(home, file, old, new, check, said):
    engine.install(key.wirable())
    (home / file).write_text((home / file).read_text().replace(old, new, 1))
    found = checks()[f"agent.{check}"]
    assert found.status in ("warn", "fail")
    assert said in found.detail
