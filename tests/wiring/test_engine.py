import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace

from roost_protocol import RoostError
from roost_protocol.shapes import Skipped, WiringOutcome
from roostd.brands import BRANDS
from roostd.brands.registry import Catalog
from roostd.wiring import engine, files, key, plan, versions

ORIGINAL = b'\xef\xbb\xbf{\r\n\t"model": "opus" // mine\r\n}'
CLAUDE = BRANDS["claude"]
OTHERS = [Skipped(name, "not allowed") for name in key.wirable() if name != "claude"]


@pytest.fixture
def second_agent(machine):
    catalog = Catalog({})
    catalog.users["other"] = replace(CLAUDE, name="other", config_dirs=(), order=1000)
    (machine.home / ".other").mkdir()
    BRANDS.adopt(catalog)
    yield
    BRANDS.adopt(Catalog({}))


@pytest.mark.parametrize("text", [None, "agent-hooks = off", "agent-hooks = on"])
def test_nothing_is_written_without_consent(machine, text):
    machine.install_claude('touch "$HOME/ran"; echo 2.1.358')
    machine.settings.write_text("{}")
    if text:
        machine.configure(text)
    before = machine.snapshot()
    assert engine.ensure(startup=True) == WiringOutcome()
    assert engine.allowed() == []
    assert not engine.status().agents[0].wired
    assert machine.snapshot() == before


def test_uninstall_restores_a_linked_file_without_the_record(machine):
    target = machine.home / "dotfiles.json"
    target.write_bytes(ORIGINAL)
    target.chmod(0o640)
    machine.settings.symlink_to(target)
    assert engine.install(["claude"]).wired == ["claude"]
    assert b"agent-hook claude" in target.read_bytes()
    machine.record_path.unlink()
    assert engine.status().agents[0].up_to_date
    assert engine.uninstall(["claude"]).removed == ["claude"]
    assert machine.settings.is_symlink()
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (ORIGINAL, 0o640)
    assert machine.config.read_text() == "agent-hooks = off\n"


def test_only_a_file_that_we_created_is_deleted(machine):
    engine.install(["claude"])
    assert machine.settings.stat().st_mode & 0o777 == 0o600
    engine.set_hooks("off")
    assert not machine.settings.exists()
    machine.settings.write_text("{}")
    engine.install(["claude"])
    engine.set_hooks("off")
    assert machine.settings.read_text() == "{}"


def test_a_created_file_stays_once_it_holds_the_users_settings(machine):
    engine.install(["claude"])
    machine.settings.write_text(json.dumps({"hooks": machine.hooks(), "model": "opus"}))
    engine.uninstall(["claude"])
    assert machine.settings.read_text() == '{"model": "opus"}'


def test_uninstall_finds_a_config_directory_that_has_moved(machine, monkeypatch):
    engine.install(["claude"])
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(machine.home / "elsewhere"))
    assert engine.uninstall(["claude"]).removed == ["claude"]
    assert not machine.settings.exists()


def test_only_a_full_ensure_removes(machine):
    engine.install(["claude"])
    machine.configure("agent-hooks = off")
    engine.ensure(startup=True)
    assert "Stop" in machine.hooks()
    assert engine.ensure(startup=False).removed == ["claude"]


def test_a_raise_wins_over_off_and_announces_once(machine):
    machine.configure("agent-hooks = off  # not here\n")
    first = engine.raise_hooks(["Claude", "future"], "laptop")
    assert first == WiringOutcome(wired=["claude"], skipped=[Skipped("future", "unknown"), *OTHERS])
    assert machine.config.read_text() == "agent-hooks = claude  # not here\n"
    assert engine.raise_hooks(["claude"], "desktop") == WiringOutcome(skipped=OTHERS)
    assert engine.status().agents[0].by == "laptop"


def test_a_raise_announces_what_was_wired_locally_and_keeps_what_it_does_not_know(machine):
    machine.configure("agent-hooks = future\n")
    machine.record_path.write_text('{"future": {"x": 1}, "claude": {"y": 2}}')
    engine.install(["claude"])
    assert engine.raise_hooks(["claude"], "laptop").wired == ["claude"]
    assert machine.config.read_text() == "agent-hooks = claude, future\n"
    assert (machine.record()["future"], machine.record()["claude"]["y"]) == ({"x": 1}, 2)
    engine.set_hooks(["claude"])
    assert machine.config.read_text() == "agent-hooks = claude\n"


def test_an_agent_installed_after_the_raise_is_still_credited_to_the_client(machine):
    machine.settings.parent.rmdir()
    assert engine.raise_hooks(["claude"], "laptop").skipped == [
        Skipped("claude", "not installed"),
        *OTHERS,
    ]
    machine.settings.parent.mkdir()
    assert engine.ensure(startup=True).wired == ["claude"]
    assert machine.record()["claude"]["by"] == "laptop"


def test_bad_lists_write_nothing(machine):
    before = machine.snapshot()
    for agents in ([], ["claude", " "]):
        with pytest.raises(RoostError, match="invalid-param"):
            engine.raise_hooks(agents, "laptop")
    assert engine.raise_hooks(["future"], "laptop").skipped == [Skipped("future", "unknown")]
    assert machine.snapshot() == before


def test_two_clients_at_once_both_win(machine, second_agent):
    with ThreadPoolExecutor() as pool:
        outcomes = list(pool.map(engine.raise_hooks, [["other"], ["claude"]], ["a", "b"]))
    assert engine.allowed() == ["claude", "other"]
    assert [outcome.wired for outcome in outcomes] == [["other"], ["claude"]]
    assert {name: it["by"] for name, it in machine.record().items()} == {
        "other": "a",
        "claude": "b",
    }


@pytest.mark.parametrize(
    ("content", "mode", "directory_mode", "cause"),
    [
        (b'{"model": ', 0o600, 0o700, "cut short"),
        (b'{"token": "\xff"}', 0o600, 0o700, "not UTF-8"),
        (b'{"hooks": []}', 0o600, 0o700, "wrong shape"),
        (b"{}", 0o444, 0o700, "it is read-only"),
        (b"{}", 0o600, 0o500, "its directory is read-only"),
    ],
)
def test_a_file_that_we_cannot_edit_is_left_whole(
    machine, second_agent, content, mode, directory_mode, cause
):
    target = machine.home / "store/settings.json"
    target.parent.mkdir()
    target.write_bytes(content)
    target.chmod(mode)
    target.parent.chmod(directory_mode)
    machine.settings.symlink_to(target)
    outcome = engine.raise_hooks(["claude", "other"], "laptop")
    (failure,) = outcome.errors
    assert all(part in failure.error for part in (str(target), cause, "agent-hook claude"))
    assert engine.status().agents[0].error == failure.error
    assert (target.read_bytes(), outcome.wired) == (content, ["other"])
    target.parent.chmod(0o700)
    machine.settings.unlink()
    assert engine.raise_hooks(["claude"], "laptop").wired == ["claude"]


def test_nothing_is_wired_if_the_key_cannot_be_written(machine):
    machine.configure("agent-hooks = off")
    machine.config.chmod(0o444)
    with pytest.raises(RoostError, match=r"internal.*read-only.*agent-hooks = claude"):
        engine.install(["claude"])
    assert not machine.settings.exists()


@pytest.mark.parametrize("content", [b"{", b"[]", b"\xff"])
def test_a_corrupt_record_warns_and_is_replaced(machine, content):
    machine.configure("")
    machine.record_path.write_bytes(content)
    assert "read as empty" in engine.status().warnings[0]
    engine.install(["claude"])
    assert machine.record()["claude"]["created"] == [str(machine.settings)]


def test_a_held_lock_times_out(machine, monkeypatch):
    monkeypatch.setattr(files, "LOCK_TIMEOUT_SECONDS", 0.05)
    with files.locked([machine.config.parent]), pytest.raises(RoostError, match="has held"):
        engine.install(["claude"])


def test_a_file_that_changes_meanwhile_is_skipped(machine, monkeypatch):
    wire = plan.wire

    def wire_while_claude_saves(text, hooks):
        machine.settings.write_text('{"theme": "dark"}')
        return wire(text, hooks)

    monkeypatch.setattr(plan, "wire", wire_while_claude_saves)
    assert engine.install(["claude"]).skipped == [Skipped("claude", "changed-underneath")]
    assert machine.settings.read_text() == '{"theme": "dark"}'
    assert list(machine.settings.parent.iterdir()) == [machine.settings]


def test_only_the_newest_backups_stay(machine):
    for number in range(8):
        machine.settings.write_text(f'{{"n": {number}}}')
        engine.install(["claude"])
    kept = files.backup_dir(machine.settings).iterdir()
    assert sorted(json.loads(path.read_text())["n"] for path in kept) == [3, 4, 5, 6, 7]


def test_twenty_runs_at_once_leave_one_entry_an_event(machine):
    machine.configure("agent-hooks = claude")
    runs = [machine.start("agent", "ensure", "--json") for _ in range(20)]
    outcomes = [json.loads(run.communicate(timeout=60)[0]) for run in runs]
    assert [run.returncode for run in runs] == [0] * 20
    assert sum(outcome["wired"] == ["claude"] for outcome in outcomes) == 1
    assert [len(groups) for groups in machine.hooks().values()] == [1] * len(CLAUDE.payload.events)


DIE_AT_RENAME = """
import os, signal, sys
from roostd.wiring import engine

def die(event, args):
    if event == "os.rename" and str(args[1]).endswith(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
engine.ensure(startup=True)
"""


@pytest.mark.parametrize(("name", "wired"), [("settings.json", False), ("agent-hooks.json", True)])
def test_a_killed_writer_leaves_a_whole_file_and_the_next_run_tidies_up(machine, name, wired):
    machine.configure("agent-hooks = claude")
    machine.settings.write_bytes(ORIGINAL)
    run = machine.start(name, code=DIE_AT_RENAME)
    run.communicate(timeout=60)
    assert run.returncode == -signal.SIGKILL
    assert engine.status().agents[0].up_to_date == wired
    assert (machine.settings.read_bytes() != ORIGINAL) == wired
    engine.ensure(startup=True)
    assert not list(machine.home.rglob(".*.roostd-*"))
    engine.uninstall(["claude"])
    assert machine.settings.read_bytes() == ORIGINAL


def test_events_follow_the_installed_version(machine):
    engine.install(["claude"])
    machine.install_claude("exit 1")
    engine.ensure(startup=True)
    assert "Interrupt" in machine.hooks()
    machine.install_claude("echo 2.1.283")
    assert engine.ensure(startup=True).refreshed == ["claude"]
    assert set(CLAUDE.payload.events) - set(machine.hooks()) == {"Interrupt"}


def test_a_program_off_the_path_is_found_and_a_slow_answer_is_cached(machine, monkeypatch):
    monkeypatch.setenv("PATH", str(machine.home / "nowhere"))
    monkeypatch.setattr(versions, "SLOW_SECONDS", 0)
    machine.install_claude("echo 2.1.0", ".nvm/versions/node/v9.0.0/bin")
    newest = ".nvm/versions/node/v22.1.0/bin"
    machine.install_claude('echo run >> "$HOME/runs"; echo 2.0.1', newest)
    for _ in range(2):
        assert versions.installed_version(CLAUDE, machine.home) == (2, 0, 1)
    assert (machine.home / "runs").read_text() == "run\n"
    machine.install_claude("echo 2.0.2", newest)
    assert versions.installed_version(CLAUDE, machine.home) == (2, 0, 2)


def test_a_program_that_hangs_has_no_version(machine, monkeypatch):
    monkeypatch.setattr(versions, "TIMEOUT_SECONDS", 0.1)
    machine.install_claude("sleep 30; echo 2.0.0")
    assert versions.installed_version(CLAUDE, machine.home) is None
