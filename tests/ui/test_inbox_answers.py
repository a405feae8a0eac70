"""Answer the real Claude Code's dialogs from the inbox, in 45 columns."""

import pytest

from tests.harness import live
from tests.ui.conftest import Ui

pytestmark = pytest.mark.agents


def test_approve_answer_with_text_and_refuse(machine):
    live.wired(machine, "claude")
    tab = live.start_agent(machine, "claude")
    machine.call("tab.prompt", tab_id=tab, text="MOCK_TOOL")
    machine.call("tab.focus", tab_id="1")
    ui = Ui(machine, cols=45, rows=30)
    ui.wait_focus("1")
    ui.command("i")
    ui.wait_text("touch mock-ran.txt", "1  Yes", "choose")
    ui.type("1\r1\r")
    ui.wait_text("Tool finished.", "p prompt")
    assert (machine.home / "project/mock-ran.txt").exists()

    ui.type("pMOCK_ASK\r")
    ui.wait_text("Which colour?", "Green", "choose")
    ui.type("4\rmauve\r")
    ui.wait_text("Noted.", "p prompt")
    assert "mauve" in machine.screen(tab)

    ui.type("pMOCK_EDIT\r")
    ui.wait_text("mock-edit.txt", "\n +mock", "3  No …", "choose")
    ui.type("3\r\r")
    ui.wait_text("Nothing needs you")
    assert not (machine.home / "project/mock-edit.txt").exists()
