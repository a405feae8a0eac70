"""The real UI in a PTY, with the real Claude Code, sshd, vim and less."""

from tests.harness.live import DIALOG, READY, Network
from tests.harness.machine import program
from tests.harness.sshd import Sshd
from tests.ui.conftest import Ui


def test_from_first_run_to_reattach(new_machine):
    machine, host = new_machine(), new_machine()
    network = Network(machine)
    network.join(machine, "claude", "pi")
    Sshd(network.join(host)).admit(machine)
    settings = machine.home / ".claude/settings.json"
    before = settings.read_text()

    ui = Ui(machine)
    ui.wait_text("Agent hooks", "[x] claude", "[x] pi")
    assert (
        settings.read_text() == before and not (machine.home / ".config/roost/config.conf").exists()
    )
    ui.type("\x1b[B ")
    ui.wait_text("[ ] pi")
    ui.type("\r")
    ui.wait_text("Agent hooks: wired claude —")
    assert (
        "agent-hook" in settings.read_text()
        and not (machine.home / ".pi/agent/extensions").exists()
    )

    ui.type("cd project; claude\r")
    ui.wait_text(READY["claude"])
    ui.type("\x1b[200~MOCK_SLEEP\x1b[201~")
    ui.wait_text("MOCK_SLEEP")
    ui.type("\r")
    ui.command("cpwd\r")  # Typed ahead, it still reaches the new tab.
    ui.wait_text(f"{machine.home}/project", "◆ 1")
    assert DIALOG["claude"] not in ui.text()
    ui.command("a")
    ui.wait_text(DIALOG["claude"])
    ui.press_until("\r", "Tool finished.")
    ui.wait_text("claude · finished")

    machine.run("roost", "host", "add", "box", "box")
    ui.wait_text("BOX", host.home.name)  # The host is named before its tabs are listed.
    ui.command(" put beside\rbox:1\r")
    ui.wait_focus("box:1")
    ui.type(f"seq 5000 5300 > numbers; {program('vim')} -u NONE numbers\r")
    ui.wait_text("5010", "Tool finished.")
    ui.type("ddiedited \x1b")
    ui.wait_text("edited 5001")
    ui.type(":wq\r")
    host.wait_tab("1", shell_state="at_prompt")
    ui.type(f"{program('less')} +G numbers\r")
    ui.wait_text("5300", "(END)")

    ui.command("d")
    assert ui.wait_exit() == 0 and ui.modes() == ui.modes_at_start
    again = Ui(machine)
    again.wait_text("Tool finished.", "(END)")
    again.type("g")
    again.wait_text("edited 5001")
    assert "Agent hooks" not in again.text()
