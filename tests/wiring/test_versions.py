import json

import pytest

from roostd.brands import BRANDS
from roostd.wiring import engine, login_path, versions
from roostd.wiring.tab_wiring import TabWiring

CLAUDE = BRANDS["claude"]


@pytest.fixture
def profile(machine, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    path = machine.home / ".profile"
    path.write_text("echo run >> ~/runs; PATH=~/login")
    return path


@pytest.mark.parametrize("place", ["login", ".local/bin", ".nvm/versions/node/v18.0.0/bin"])
def test_only_events_that_every_version_knows_are_wired(machine, profile, place):
    machine.install_claude("echo 2.1.283", place)
    engine.install(["claude"])
    TabWiring(machine.home / "tab-wiring").match_versions()
    in_tabs = json.loads((machine.home / "tab-wiring/claude/hooks/hooks.json").read_text())["hooks"]
    for wired in (machine.hooks(), in_tabs):
        assert set(CLAUDE.payload.events) - set(wired) == {"Interrupt"}


def test_slow_rc_files_are_run_again_only_after_an_edit(machine, profile, monkeypatch):
    monkeypatch.setattr(login_path, "SLOW_SECONDS", 0)
    machine.install_claude("echo 2.0.0", "other")
    for _ in range(2):
        monkeypatch.setattr(login_path, "_latest", {})
        assert versions.installed_version(CLAUDE, machine.home) == (2, 1, 358)
    assert (machine.home / "runs").read_text() == "run\n"
    profile.write_text("PATH=~/other")
    assert versions.installed_version(CLAUDE, machine.home) == (2, 0, 0)


def test_another_tabs_wiring_gives_way_to_ours(machine):
    ours, theirs = (TabWiring(machine.home / name / "tab-wiring") for name in "ab")
    own = {"CLAUDE_CODE_PLUGIN_DIRS": "/mine", "OPENCODE_CONFIG_CONTENT": '{"plugin": ["mine"]}'}
    for env in ({}, own):
        assert ours.environment(theirs.environment(env)) == ours.environment(env)
    inherited = ours.environment(own)
    machine.configure("tab-wiring = off")
    assert ours.environment(inherited) == ours.environment(own)
    assert ours.environment(own).items() >= own.items()
