"""What the web page does to real agents: a prompt that names a photo, and an interrupt."""

import pytest

from tests.harness.live import start_agent, wired
from tests.harness.machine import REPOSITORY
from tests.live.test_more_brands import ended


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "gemini", "opencode"])
def test_a_turn_about_a_photo_is_interrupted_with_the_brands_keys(machine, name):
    wired(machine, name)
    tab = start_agent(machine, name)
    photo = (REPOSITORY / "roostd/web/static/icons/icon-192.png").read_bytes()
    path = machine.call("session.put_file", name="photo.png", data=photo, tab_id=tab)["path"]
    assert machine.call("tab.prompt", tab_id=tab, text=f"MOCK_SLOW {path}") == {"turn": 1}
    machine.wait_text(tab, "tick 1")
    machine.call("agent.interrupt", tab_id=tab)
    assert ended(machine, tab) == "interrupted"
