from unittest.mock import Mock

from roostd.brands import BRANDS
from roostd.ui.dialogs import Consent
from roostd.ui.onboarding import Onboarding
from roostd.wiring import key


def drawn(dialog):
    return b"\n".join(dialog.render(dialog.width, 22).text).decode()


def test_the_dialog_names_every_file_that_its_answer_writes(machine, monkeypatch):
    monkeypatch.setenv("HOME", str(machine.home))
    for brand in BRANDS.values():
        brand.config_dir(machine.env, machine.home).mkdir(parents=True, exist_ok=True)
    status, stage = machine.json("roostctl", "agent", "status"), Mock(dialog=None)
    stage.link.call = lambda op, then: then({"status": status})
    Onboarding(stage, Mock()).ask_consent()
    assert stage.dialog.width <= 80
    shown = drawn(stage.dialog)
    stage.dialog.press("up")  # To the last row.
    shown += drawn(stage.dialog)
    assert "~/.codex/hooks.json, config.toml" in shown
    assert "~/.config/opencode/plugins/roostd.js, roostd/tui.js" in shown

    before = set(machine.home.rglob("*"))
    machine.run("roostctl", "agent", "set", ",".join(key.wirable()), "--local")
    written = [it for it in set(machine.home.rglob("*")) - before if it.is_file()]
    # Locks, caches and backups of ours hold no setting.
    ours = (machine.state, machine.home / ".cache", machine.home / ".config/roost/config.lock")
    written = [it for it in written if not any(map(it.is_relative_to, ours))]
    assert [it for it in written if it.name not in shown] == []


def test_a_long_list_scrolls_and_says_what_is_out_of_view():
    found, saved = {f"long-named-{n}": "~/file" for n in range(30)}, []
    dialog = Consent(found, "~/config.conf", {"long-named-9"}, saved.extend)
    assert len(drawn(dialog).splitlines()) == 22
    assert "wires: long-named-9" in drawn(dialog) and "[ ] long-named-29" not in drawn(dialog)
    dialog.press("up")
    assert "[ ] long-named-29  ~/file" in drawn(dialog)
    dialog.click(-2)
    dialog.press("enter")
    assert saved == ["long-named-9", "long-named-28"]
