import base64

from tests.harness.machine import wait_for
from tests.harness.steady import stopped, wait_prompt
from tests.ui.conftest import Ui


def test_rename_reorder_and_close(daemon, ui):
    ui.command("c")
    ui.wait_focus("2")
    ui.command(",second\r")
    daemon.wait_tab("2", title="second")
    ui.wait_text("second")
    ui.command("<")
    wait_for(lambda: list(daemon.tabs()) == ["2", "1"])

    daemon.wait_tab("2", shell_state="at_prompt")
    daemon.report("2", "claim", lifecycle="working")
    ui.wait_text("tool · working")
    ui.command("x")
    ui.wait_text("middle of a turn")
    ui.type("n")
    ui.wait_gone("middle of a turn")
    assert "2" in daemon.tabs()
    ui.command("xy")
    ui.wait_focus("1")
    daemon.wait_tab("1", shell_state="at_prompt")
    ui.command("x")
    ui.wait_text("No tabs are open", "open a tab", "find anything", "leave")


def test_alerts_reach_the_terminal_and_the_inbox_until_viewed(daemon, ui):
    tab = daemon.open("cat", title="builds", activate=False)
    ui.wait_text("builds")
    daemon.report(
        tab, "claim", lifecycle="failed", attention="set", title="CI", body="It \x1b[2Jbroke"
    )
    ui.wait(
        lambda: (
            b"\x1b]9;roost: CI \xc2\xb7 builds: It broke" in ui.output
            and b"\x1b]2;(1) roost" in ui.output
        )
    )
    ui.command("i")
    ui.wait_text("Inbox", "builds  It broke", "go there")
    ui.type("\r")
    ui.wait_focus(tab)
    daemon.wait_tab(tab, has_notification=False)


def test_the_palette_the_mouse_and_zoom(daemon, ui):
    for name in ("alpha", "beta"):
        daemon.open("sh", "-c", f"echo inside-{name}; cat", title=name, activate=False)
    ui.click("beta")
    ui.wait_text("inside-beta")
    ui.command(" put blw\ralpha\r")
    ui.wait_text("inside-alpha", "inside-beta")
    ui.command("z")
    ui.wait_gone("inside-beta")
    ui.command("z")
    ui.command("\x1b[A")
    ui.type("typed")
    daemon.wait_text("2" if daemon.tab("2")["title"] == "beta" else "3", "typed")
    ui.command("?")
    ui.wait_text("Jump to the next agent")


def test_search_select_and_copy(daemon, ui):
    def copied(text):
        return b"\x1b]52;c;" + base64.b64encode(text.encode()) in ui.output

    ui.type("seq -f 'line %g 漢字' 500\r")
    ui.wait_text("line 500")
    ui.command("/line 42 \r")
    ui.wait_text("line 42 漢字")
    ui.type("vj$y")
    ui.wait(lambda: copied("line 42 漢字\nline 43 漢字"))

    x, y = ui.where("line 499")
    ui.type(f"\x1b[<0;{x};{y}M\x1b[<32;{x + 7};{y}M\x1b[<0;{x + 7};{y}m")
    ui.wait(lambda: copied("line 499"))
    ui.type(f"\x1b[<64;{x};{y}M" * 20)
    ui.wait_text("scrollback ↑60", "line 420")


def test_on_a_phone_the_list_and_the_terminal_are_two_screens(daemon, ui):
    ui.type("echo typed-big\r")
    daemon.wait_text("1", "\ntyped-big")
    daemon.open("cat", title="other", activate=False)
    big = daemon.call("tab.dump", tab_id="1")["cols"]
    phone = Ui(daemon, cols=40, rows=20)
    phone.wait_text("typed-big")
    assert "other" not in phone.text()
    phone.command("w")
    phone.wait_text("other")
    assert "typed-big" not in phone.text()
    phone.type("\r")
    phone.wait_text("typed-big")
    assert daemon.call("tab.dump", tab_id="1")["cols"] == big

    phone.type("stty size\r")
    ui.wait_text("18 40", "type to fit")
    ui.type("stty size\r")
    ui.wait_text(f"38 {big}")


def test_it_recovers_from_a_daemon_crash(daemon, ui):
    ui.see_a_crash(daemon)
    ui.wait_gone("offline")
    ui.press_until("echo back$((1+1))\r", "back2")


def test_the_prefix_is_configurable_and_a_broken_file_is_reported_each_time(machine):
    machine.configure("prefix = C-a\nagent-hooks = claude\n")
    machine.write(".claude/settings.json", "{broken")
    for _ in range(2):
        ui = Ui(machine)
        ui.wait_text("couldn't set up claude — run roostctl agent status")
        ui.type("\x01d")
        assert ui.wait_exit() == 0


def test_consent_can_wait_and_reopens_from_the_palette(machine):
    machine.write(".codex/config.toml", "")
    ui = Ui(machine)
    ui.wait_text("[x] codex")
    ui.type("\x1b")
    ui.wait_gone("codex")
    assert not (machine.home / ".config/roost/config.conf").exists()
    ui.command(" agent hooks\r")
    ui.wait_text("[x] codex")
    ui.type("n")
    wait_for(lambda: machine.json("roostctl", "agent", "status")["state"] == "off")


def test_a_prompt_ignores_a_key_that_has_no_name(daemon, ui):
    ui.command(",na\x1bOPme\r")
    daemon.wait_tab("1", title="name")


def test_a_tab_opens_after_the_start_directory_is_deleted(daemon):
    start = daemon.home / "start"
    start.mkdir()
    ui = Ui(daemon, argv=("sh", "-c", "cd start && exec roost"))
    ui.wait_focus("1")
    start.rmdir()
    ui.command("c")
    ui.wait_focus("2")


def test_a_click_in_the_same_read_as_a_layout_key(daemon, ui):
    daemon.open("sh", "-c", "echo inside-alpha; cat", title="alpha", activate=False)
    ui.wait_text("alpha")
    ui.command(" put beside\ralpha\r")
    x, y = ui.where("inside-alpha")
    ui.command("o\x02z")
    ui.wait_gone("inside-alpha")
    ui.command(f"z\x1b[<0;{x};{y}M\x1b[<0;{x};{y}mtyped")
    daemon.wait_text("2", "typed")


def test_commands_typed_ahead_act_on_the_new_tab(daemon, ui):
    ui.command("c\x02,second\r")
    ui.wait_focus("2")
    daemon.wait_tab("2", title="second")


def test_keys_for_a_tab_that_fails_to_open_are_dropped(daemon, ui):
    wait_prompt(daemon, "1")  # So that no event is on its way when the UI is stopped.
    daemon.call("project.create", name="other")
    project = daemon.tab("1")["project_id"]
    ui.wait_text("other")
    # Stopped, the UI reads the keys before it hears that the project has gone.
    with stopped(ui.process.pid):
        daemon.call("project.delete", project_id=project)
        ui.command("cahead")
    ui.wait_text("what you typed was dropped")


def test_a_search_can_be_pasted(daemon, ui):
    ui.type("seq -f 'line %g end' 500\r")
    ui.wait_text("line 500")
    ui.command("/\x1b[200~line 42 \x1b[201~\r")
    ui.wait_text("line 42 end")


def test_a_short_status_bar_keeps_the_key_for_help(ui):
    ui.resize(45, 20)
    ui.command("")
    ui.wait(lambda: "…" in (bar := ui.text().split("\n")[-1]) and bar.rstrip().endswith("? help"))
