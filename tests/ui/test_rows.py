"""Rows for agents in tmux, here on a host."""

import json

import pytest

from tests.harness.machine import wait_for
from tests.harness.tmux import Tmux, wait_agent
from tests.hosts.conftest import connect
from tests.ui.conftest import Ui


@pytest.mark.slow
def test_a_hosts_rows_are_live_and_a_jump_selects_the_pane(new_machine):
    client, host = new_machine(), new_machine()
    client.configure("notify-command = cat >>~/alerts\n")
    connect(client, host)
    ui, tmux, tab = Ui(client), Tmux(host), host.shell()
    ui.wait_focus("1")
    tmux.run_in(tab, "new", "-s", "work", f"{host.bin}/agent")
    one = wait_agent(client, pane="%0", tab=f"box:{tab}")["ref"]
    tmux("split-window", "-t", "work", f"{host.bin}/agent")
    tmux.prompt("%1", "hold")
    tmux.prompt("%0", "ask")
    ui.wait_text("claude · working", "◆")
    alerts = client.home / "alerts"
    wait_for(lambda: alerts.exists() and f'"ref":"{one}"' in alerts.read_text())
    assert f"└ {one}  waiting" in client.run("roost", "ls").stdout
    assert "cannot be typed" in client.run("roost", "send", one, "hi", check=False).stderr

    ui.command("a")
    ui.wait_focus(f"box:{tab}")
    wait_for(lambda: tmux.show("work", "#{pane_id}") == "%0")
    ui.click("claude · working")
    wait_for(lambda: tmux.show("work", "#{pane_id}") == "%1")

    tmux("detach-client", "-s", "work")
    ui.wait_text("Outside any tab")
    tmux("kill-server")
    ui.wait_gone("Outside any tab")
    # The deaths come last, so by then any alert that a jump or the detach repeated is there too.
    wait_for(lambda: alerts.read_text().count("Died in the middle") == 2, alerts.read_text)
    raised = [json.loads(line)["lifecycle"] for line in alerts.read_text().splitlines()]
    assert raised == ["waiting", "failed", "failed"]
