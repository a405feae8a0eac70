"""The inbox in the real UI, with scripted agents."""

import os
import signal

import pytest

from tests.harness import scripted
from tests.harness.machine import wait_for
from tests.hosts.conftest import connect
from tests.ui.conftest import Ui

pytestmark = pytest.mark.slow


def open_ids(daemon):
    return [item["id"] for item in daemon.call("inbox.list")["items"]]


def agent_after(daemon, prompt):
    tab = scripted.install(daemon).open(f"{daemon.bin}/agent", activate=False)
    daemon.wait_text(tab, " ready")
    daemon.wait_tab(tab, hook_active=True)
    scripted.prompt(daemon, tab, prompt)
    daemon.wait_lifecycle(tab, "working" if prompt == "hold" else "finished")
    return tab


def test_on_a_phone_read_a_reply_and_send_the_next_prompt(daemon):
    ui = Ui(daemon, cols=45, rows=20)
    ui.wait_focus("1")
    tab = agent_after(daemon, "\n".join(f"line {n}." for n in range(30)))
    agent_after(daemon, "other")
    ui.command("i")
    ui.wait_text("line 5.", "more: space", "p prompt")
    assert "line 29." not in ui.text()
    ui.type("    ")
    ui.wait_text("line 29.")
    ui.type("pgo \x1b[200~on 漢\x1b[201~\r")
    daemon.wait_text(tab, "re: 'go on 漢'")
    ui.wait_text("\n re: other", "re: go on 漢")


def test_a_double_press_takes_one_item(daemon, ui):
    agent_after(daemon, "first")
    agent_after(daemon, "second")
    ui.command("i")
    ui.wait_text("│ re: first", "re: second", "s seen")
    second = open_ids(daemon)[1]
    ui.type("sss")
    ui.wait_text("│ re: second", "s seen")
    assert open_ids(daemon) == [second]

    third = agent_after(daemon, "third")
    daemon.call("inbox.seen", item_id=second)
    ui.wait_text("This has closed", "re: third")
    ui.type("s\x1b[B")
    ui.wait_text("│ re: third", "s seen")
    assert len(open_ids(daemon)) == 1
    ui.type("g")
    ui.wait_focus(third)
    wait_for(lambda: not open_ids(daemon))


def test_a_refused_prompt_is_kept(daemon, ui):
    tab = agent_after(daemon, "first")
    ui.command("i")
    ui.wait_text("p prompt")
    ui.type("pprecious")
    ui.wait_text("Prompt › precious")
    daemon.call("tab.close", tab_id=tab)
    ui.wait_text("This has closed")
    ui.type(" words\r")
    ui.wait_text("Your prompt was refused", "│ precious words")
    ui.command("d")
    assert ui.wait_exit() == 0
    assert "precious words" in ui.text()


def test_endings_are_told_apart_and_a_death_is_dismissed(daemon, ui):
    daemon.type(agent_after(daemon, "hold"), "\x1b")
    ui.wait_text("⊘", "claude · interrupted")
    os.kill(scripted.pid_of(daemon, agent_after(daemon, "hold")), signal.SIGKILL)
    ui.wait_text("Closed tabs", "†")
    ui.command("a")
    ui.wait_text("Died in the middle of a turn", "r resume", "s dismiss")
    ui.type("s")
    ui.wait_text("Nothing needs you")
    ui.type("\x1b")
    ui.wait_focus("1")
    assert "Closed tabs" not in ui.text()


def test_a_scripts_alert_is_in_the_inbox(daemon, ui):
    tab = daemon.open("cat", title="builds", activate=False)
    daemon.call("notification.create", tab_id=tab, title="CI", body="green")
    ui.command("i")
    ui.wait_text("CI: green", "s seen")
    ui.type("s")
    daemon.wait_tab(tab, has_notification=False)


def test_a_death_is_resumed(daemon, ui):
    tab = daemon.shell(activate=False)
    scripted.install(daemon, "claude")
    daemon.type(tab, "claude\r")
    daemon.wait_text(tab, " ready")
    daemon.wait_tab(tab, hook_active=True)
    scripted.prompt(daemon, tab, "hold")
    os.kill(scripted.pid_of(daemon, tab), signal.SIGKILL)
    ui.wait_text("† 1 died")
    ui.command("i")
    ui.wait_text("r resume")
    ui.type("r")
    daemon.wait_text(tab, "--resume")
    ui.wait_gone("† 1 died")


def test_a_search_finds_a_closed_agents_reply(daemon, ui):
    daemon.call("tab.close", tab_id=agent_after(daemon, "the heron\nflew off"))
    live = agent_after(daemon, "a heron stayed")
    agent_after(daemon, "no bird")
    ui.command("fheron\r")
    ui.wait_text("Replies with heron  2", "│ re: a heron stayed", "g go there")
    ui.type("\x1b[B")
    ui.wait_text("│ flew off")
    ui.type("\x1b[Ag")
    ui.wait_focus(live)
    ui.command("fostrich\r")
    ui.wait_text("No reply has those words")


def test_a_session_is_reopened_from_its_search_result(daemon, ui):
    tab = daemon.shell(activate=False)
    scripted.install(daemon, "claude")
    daemon.type(tab, "claude\r")
    daemon.wait_text(tab, " ready")
    daemon.wait_tab(tab, hook_active=True)
    scripted.prompt(daemon, tab, "heron")
    daemon.wait_lifecycle(tab, "finished")
    daemon.call("tab.close", tab_id=tab)
    wait_for(lambda: daemon.call("replies.search", text="heron")["results"])
    ui.command("fheron\r")
    ui.wait_text("r resume")
    ui.type("r")
    ui.wait_text("You have been through them all.")


def test_a_hosts_reply_is_read_whole_and_prompted(new_machine):
    client, host = new_machine(), new_machine()
    connect(client, host)
    ui = Ui(client)
    ui.wait_focus("1")
    tab = agent_after(host, "far\naway")
    ui.command("i")
    ui.wait_text("box:", "│ away", "p prompt")
    ui.type("pnear\r")
    host.wait_text(tab, "re: 'near'")
    ui.wait_text("│ re: near", "s seen")
    ui.type("s")
    wait_for(lambda: not open_ids(host))
    ui.command("faway\r")
    ui.wait_text("Replies with away  1", "│ away")
