"""Review and worktrees in the real UI, on real repositories, with scripted agents."""

import pytest

from tests.harness import scripted
from tests.hosts.conftest import connect
from tests.ui.conftest import Ui

pytestmark = pytest.mark.slow


def shell(machine, script, where="repo"):
    return machine.run("sh", "-ec", f"cd ~/{where}; {script}").stdout


def repository(machine):
    machine.write(".gitconfig", "[user]\nname = T\nemail = t@example.com\n")
    machine.write("repo/a.txt", "one\ntwo\nthree\n")
    shell(scripted.install(machine), "git init -qb main; git add .; git commit -qm first")


def agent_in(machine, branch):
    spawn = ("spawn", "--cwd", str(machine.home / "repo"), "--worktree", branch, "--", "agent")
    tab = machine.run("roost", *spawn).stdout.strip()
    machine.wait_text(tab, " ready")
    machine.wait_tab(tab, hook_active=True)
    return tab


def take_turn(machine, tab, command):
    scripted.prompt(machine, tab, f"run {command}")
    machine.wait_lifecycle(tab, "finished")


def test_notes_survive_a_detach_an_edit_and_a_refusal(daemon):
    repository(daemon)
    tab = agent_in(daemon, "work")
    take_turn(daemon, tab, r"printf 'four\r\n' >>a.txt; printf '\033[2Jhi\n' >'odd 漢.txt'")
    ui = Ui(daemon, cols=45, rows=24)
    ui.command("i")
    ui.wait_text("d diff")
    ui.type("d")
    ui.wait_text("turn 1", "4 +four␍", "odd 漢.txt")
    ui.type("Gcspell it 4")
    ui.wait_text("┃ spell it 4")
    ui.command("d")
    ui.wait_exit()

    take_turn(daemon, tab, "(echo zero; cat a.txt) >b; mv b a.txt")
    scripted.prompt(daemon, tab, "ask")
    daemon.wait_lifecycle(tab, "waiting")
    ui = Ui(daemon, cols=45, rows=24)
    ui.command("a")
    ui.wait_focus(tab)
    ui.command("g")
    ui.wait_text("all changes", "5 +four␍\n   ┃ spell it 4")
    ui.type("\t")
    ui.wait_text(r"+\x1b[2Jhi")
    ui.type("s")
    ui.wait_text("a.txt:5\n > four\n spell it 4")
    ui.type("\r")
    ui.wait_text("Not sent, and kept", "s send 1")
    daemon.type(tab, "\r")
    daemon.wait_lifecycle(tab, "finished")
    ui.type("s\r")
    ui.wait_text("has your notes")
    ui.wait_gone("s send")
    daemon.wait_lifecycle(tab, "finished")
    assert "a.txt:5" in daemon.call("tab.turns", tab_id=tab, reply_of=4)["turns"][-1]["reply"]


def test_on_a_host_merge_hand_over_and_remove(new_machine):
    client, host = new_machine(), new_machine()
    connect(client, host)
    repository(host)
    tabs = {branch: agent_in(host, branch) for branch in ("left", "right")}
    for branch, tab in tabs.items():
        take_turn(host, tab, f"echo {branch} >a.txt; git commit -qam {branch}")
    ui = Ui(client)
    ui.wait_text("⎇ left", "+1 -3", "⚠ conflicts: right")
    ui.click("⎇ left")
    ui.wait_focus(f"box:{tabs['left']}")
    ui.command("W")
    ui.wait_text("Would conflict with right")
    ui.type("d")
    ui.wait_text("+left")
    ui.type("q")
    ui.wait_text("s squash")
    ui.type("sy")
    ui.wait_text("Squashed 1 commit of left into main")
    assert shell(host, "cat a.txt") == "left\n"

    ui.type("jmy")
    ui.wait_text("hand it to the agent")
    ui.type("h")
    ui.wait_text("Send this to its agent?", "a.txt")
    ui.type("y")
    ui.wait_text("has the conflict")

    host.call("tab.close", tab_id=tabs["right"])
    ui.wait_gone("g go there")
    ui.type("xy")
    ui.wait_text("F remove it")
    ui.type("yyn")
    ui.wait_text("x remove")
    assert "right" in shell(host, "git branch")
    ui.type("xy")
    ui.wait_text("F remove it")
    ui.type("F")
    ui.wait_text("Removed right", "Dropped: ")
    assert "right" not in shell(host, "git branch")
    ui.type("q")
    ui.wait_focus(f"box:{tabs['left']}")
