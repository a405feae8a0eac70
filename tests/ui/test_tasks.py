"""Tasks in the real UI: splitting, switching, closing, reopening, and what they outlast."""

import os
import signal

import pytest

from tests.harness import scripted
from tests.harness.machine import SCRIPTS, wait_for
from tests.harness.steady import wait_prompt
from tests.hosts.conftest import connect
from tests.ui.conftest import Ui

pytestmark = pytest.mark.slow


def wait_panes(ui, *refs):
    """The refs in the headings of the panes along the top, from the left."""

    def shown():
        return [it.split()[-1] for it in ui.text().split("\n")[0].split("│")[1:] if it.strip()]

    ui.wait(lambda: shown() == list(refs))


def type_in(ui, machine, tab, word):
    ui.type(f"echo {word}$((1+1))\r")
    machine.wait_text(tab, f"{word}2")


def test_each_task_has_its_own_arrangement(daemon, ui):
    ui.type("cd /usr\r")
    daemon.wait_tab("1", cwd="/usr")
    ui.command("c\x02p\x02|echo in$PWD\r")
    wait_panes(ui, "1", "3")
    daemon.wait_text("3", "in/usr")
    ui.wait_text("╭", "╰")
    for keys, panes in (("n", "2"), ("n", "13"), ("l", "2"), ("l", "13"), ("2", "2"), ("1", "13")):
        ui.command(keys)
        wait_panes(ui, *panes)
    type_in(ui, daemon, "3", "remembered")
    ui.command("z\x02n")
    wait_panes(ui, "2")
    daemon.call("tab.focus", tab_id="1")  # A jump to the pane that the zoom hides.
    wait_panes(ui, "1", "3")
    ui.command(" put beside\r2\r")
    wait_panes(ui, "1", "2", "3")
    ui.command("q")
    wait_panes(ui, "1", "3")
    ui.command("!")
    wait_panes(ui, "1")
    assert len(daemon.tabs()) == 3


def test_two_uis_share_tasks_that_outlast_a_crash_and_a_reboot(daemon, ui):
    other = Ui(daemon)
    other.wait_focus("1")
    ui.command("|")
    wait_panes(other, "1", "2")
    other.command("c\x02|")
    wait_panes(other, "3", "4")
    wait_panes(ui, "1", "2")
    ui.see_a_crash(daemon)
    ui.command("n")
    wait_panes(ui, "3", "4")
    other.command("d")
    other.wait_exit()
    daemon.stop()
    ui.wait_text("The daemon was stopped")
    ui.command("d")
    ui.wait_exit()
    again = Ui(daemon)
    wait_panes(again, "3", "4")
    again.command("n")
    wait_panes(again, "1", "2")


def test_a_shutdown_that_ends_the_shells_under_an_open_ui_loses_no_layout(daemon, ui):
    ui.command("|\x02|")
    wait_panes(ui, "1", "2", "3")
    for tab in "123":
        wait_prompt(daemon, tab)
    pid = daemon.pid()
    for child in daemon.keeper().children():
        if child.pid != pid:
            child.send_signal(signal.SIGHUP)
    ui.wait_text("No tabs are open")
    ui.process.terminate()
    ui.wait_exit()
    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not daemon.processes())
    again = Ui(daemon)
    wait_panes(again, "1", "2", "3")
    again.command("u")
    again.wait_text("No tab has been closed")


def test_closing_asks_about_programs_and_reopening_restores_the_place(daemon, ui):
    ui.command("|\x02|\x02\x1b[D\x02,middle\rcd /usr; sleep 600 &\r")
    wait_panes(ui, "1", "2", "3")
    daemon.wait_tab("2", cwd="/usr", shell_state="at_prompt")
    ui.type("cat\r")
    daemon.wait_tab("2", shell_state="foreground_process")
    wait_for(lambda: daemon.call("tab.running", tab_id="2")["programs"] == ["cat", "sleep 600"])
    ui.command("x")
    ui.wait_text("`cat` and `sleep 600` are running")
    ui.type("y")
    wait_panes(ui, "1", "3")
    ui.command("uecho in$PWD\r")
    wait_panes(ui, "1", "4", "3")
    daemon.wait_text("4", "in/usr")
    assert daemon.tab("4")["title"] == "middle"
    wait_for(lambda: list(daemon.tabs()) == ["1", "4", "3"])

    project = daemon.call("tab.list")["projects"][0]["name"]
    for tab in daemon.tabs():
        daemon.wait_tab(tab, shell_state="at_prompt")
    ui.command("x\x02x\x02x")
    ui.wait_text("No tabs are open")
    ui.command("u\x02u\x02u")
    wait_panes(ui, "5", "7", "6")
    assert [it["name"] for it in daemon.call("tab.list")["projects"]] == [project]


def test_a_habitual_yes_does_not_reach_the_next_pane(daemon, ui):
    ui.type("read -p ask$?: answer; echo got-$answer.\r")
    daemon.wait_text("1", "ask0:")
    ui.command("|")
    wait_panes(ui, "1", "2")
    daemon.wait_tab("2", shell_state="at_prompt")
    ui.command("xy\rmy\r")
    daemon.wait_text("1", "got-my.")


def test_an_idle_agent_is_asked_about_and_comes_back_resumed(daemon, ui):
    scripted.install(daemon, "claude")
    ui.command("|claude\r")
    wait_panes(ui, "1", "2")
    daemon.wait_text("2", " ready")
    scripted.prompt(daemon, "2", "hello")
    ui.wait_text("claude · finished")
    ui.command("x")
    ui.wait_text("claude is running")
    ui.type("y\x02u")
    wait_panes(ui, "1", "3")
    daemon.wait_text("3", " ready --resume")


def test_a_key_fits_the_tab_without_typing(daemon, ui):
    type_in(ui, daemon, "1", "wide")
    phone = Ui(daemon, cols=45, rows=20)
    phone.wait_text("wide2")
    phone.command("F")
    wait_for(lambda: daemon.call("tab.dump", tab_id="1")["cols"] == 45)


def test_a_hosts_panes_keep_their_places_while_it_is_away(daemon, new_machine, ui):
    host = new_machine()
    connect(daemon, host)
    ui.wait_text("BOX", host.home.name)  # The host is named before its tabs are listed.
    ui.command(" put beside\rbox:1\rcd /usr\r")
    host.wait_tab("1", cwd="/usr")
    ui.command("|echo in$PWD\r")
    wait_panes(ui, "1", "box:1", "box:2")
    host.wait_text("2", "in/usr")
    daemon.run("roost", "host", "disconnect", "box")
    wait_panes(ui, "1")
    ui.command("d")
    ui.wait_exit()
    again = Ui(daemon)
    wait_panes(again, "1")
    daemon.run("roost", "host", "connect", "box")
    wait_panes(again, "1", "box:1", "box:2")
    again.wait_text(host.home.name)  # The panes return as it connects, before they are listed.

    project = host.call("tab.list")["projects"][0]["name"]
    host.call("project.delete", project_id="1")
    wait_panes(again, "1")
    again.command("u\x02u")
    wait_panes(again, "1", "box:4", "box:3")
    (made,) = host.call("tab.list")["projects"]
    assert (made["name"], {tab["cwd"] for tab in made["tabs"]}) == (project, {"/usr"})


def test_the_releases_splits_carry_over_and_its_daemon_is_asked_with_care(machine, release):
    machine.install(release.scripts).start()
    machine.open("cat", title="other", activate=False)
    old = Ui(machine)
    old.wait_text("other")
    old.command("|other\r")
    wait_panes(old, "1", "2")
    old.command("d")
    old.wait_exit()
    ui = Ui(machine.install(SCRIPTS))
    wait_panes(ui, "1", "2")
    ui.command("x")
    ui.wait_text("A program may be running")


def test_a_damaged_file_loses_no_tab(daemon):
    daemon.open("cat", title="other", activate=False)
    daemon.write(".local/state/roostd/ui/tasks.json", '{"tasks": [{"root": {"si')
    ui = Ui(daemon)
    ui.wait_text("Saved layouts were damaged", "other")
    ui.command("n")
    wait_panes(ui, "2")
