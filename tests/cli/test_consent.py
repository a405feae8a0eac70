from unittest.mock import Mock

from roostd.brands import BRANDS
from roostd.ui.onboarding import Onboarding


def test_the_dialog_names_every_file_that_its_answer_writes(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    for brand in BRANDS.values():
        brand.config_dir(machine.env, machine.home).mkdir(parents=True)
    status, stage = machine.json("roostctl", "agent", "status"), Mock(dialog=None)
    stage.link.call = lambda op, then: then({"status": status})
    Onboarding(stage, Mock()).ask_consent()
    assert stage.dialog.width <= 80
    shown = b"\n".join(stage.dialog.render(stage.dialog.width, 24).text).decode()
    assert "~/.codex/hooks.json, config.toml" in shown
    assert "~/.config/opencode/plugins/roostd.js, roostd/tui.js" in shown

    before = set(machine.home.rglob("*"))
    machine.run("roostctl", "agent", "set", ",".join(BRANDS), "--local")
    written = [it for it in set(machine.home.rglob("*")) - before if it.is_file()]
    # Locks, caches and backups of ours hold no setting.
    ours = (machine.state, machine.home / ".cache", machine.home / ".config/roost/config.lock")
    written = [it for it in written if not any(map(it.is_relative_to, ours))]
    assert [it for it in written if it.name not in shown] == []
