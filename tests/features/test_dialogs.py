"""Answering a brand that has screen rules and no `[menu]`."""

import os
import signal
import sys

import pytest

from tests.features.test_screens import start_frob
from tests.harness.machine import REPOSITORY, is_running, wait_for
from tests.harness.menus import dialog_in
from tests.hosts.conftest import connect

pytestmark = pytest.mark.slow

ASKER = """title = "Asker"
programs = ["asker"]
screen = [{ id = "ask", state = "waiting", all = ['Run this', 'Yes'] }]
"""


def install_asker(machine):
    machine.write(".config/roost/agents/asker.toml", ASKER)
    script = (REPOSITORY / "tests/harness/scripted_menu.py").read_text()
    machine.write(".local/bin/asker", f"#!{sys.executable}\n{script}", 0o755)
    machine.write("chosen", "")
    return machine


def start_asker(machine, *arguments):
    tab = install_asker(machine).start().open(machine.bin / "asker", *arguments)
    return tab, dialog_in(machine, tab)


def chosen(machine):
    return (machine.home / "chosen").read_text().splitlines()


def run_as_its_tool(machine, tab, arguments):
    result = machine.write("result", "")
    machine.write("tool", f"roost answer {arguments} >{result} 2>&1")
    machine.type(tab, "!")
    return wait_for(result.read_text)


def test_an_answer_is_bound_to_its_dialog_across_a_restart(machine):
    tab, first = start_asker(machine)
    machine.run("roostctl", "session", "restart")
    assert dialog_in(machine, tab) == first
    assert "2. Yes" in machine.run("roost", "answer", tab).stdout
    for bad in ({"option": "3"}, {"option": ""}, {"option": "yes", "text": "why"}):
        assert machine.refusal("dialog.answer", tab_id=tab, **bad) == "invalid-param"
    command = ("roost", "answer", "@1", "yes", "--dialog", first["id"])
    rivals = [machine.popen(*command), machine.popen(*command)]
    assert sorted(it.wait() for it in rivals) == [0, 3]
    assert dialog_in(machine, tab)["id"] != first["id"]
    assert "forbidden" in run_as_its_tool(machine, tab, f"{tab} yes")
    assert chosen(machine) == ["Yes make"]


def test_an_answer_that_a_crash_left_unconfirmed_is_not_given_again(machine):
    tab, first = start_asker(machine, "same")
    answering = machine.popen("roost", "answer", tab, "no", "--dialog", first["id"])
    wait_for(lambda: chosen(machine))
    os.kill(crashed := machine.pid(), signal.SIGKILL)
    answering.wait()
    wait_for(lambda: not is_running(crashed))
    machine.start()
    again = {"tab_id": tab, "option": "no", "dialog_id": first["id"]}
    assert machine.refusal("dialog.answer", **again) == "dialog-gone"
    assert chosen(machine) == ["No make"]


def test_a_dialog_that_is_replaced_just_before_the_key_is_left_alone(machine):
    tab, first = start_asker(machine, "swap")
    assert machine.run("roost", "answer", tab, "yes", check=False).returncode == 3
    assert dialog_in(machine, tab, text="Run this? rm -rf build")["id"] != first["id"]
    assert chosen(machine) == []


def test_a_line_of_keys_leaves_no_draft(machine):
    tab = start_frob(machine)
    machine.wait_tab(tab, presence="idle")
    for option, key in (("no", "n"), ("1", "y")):
        machine.run("roost", "send", "--timeout=30", tab, "ask")
        machine.run("roost", "answer", tab, option, "--dialog", dialog_in(machine, tab)["id"])
        machine.wait_text(tab, f"answered {key}")
        machine.wait_lifecycle(tab, "finished")


def test_a_large_edit_is_cut_survives_a_restart_and_offers_the_tab(daemon):
    tab = daemon.open("cat")
    daemon.hook(tab, "UserPromptSubmit")
    edit = {"file_path": "/a.py", "old_string": "x\ny", "new_string": "x\n" + "z\n" * 40_000}
    daemon.hook(tab, "PermissionRequest", tool_name="Edit", tool_input=edit)
    daemon.run("roostctl", "session", "restart")
    (dialog,) = daemon.json("roost", "answer", tab)["dialogs"]
    assert dialog["paths"] == ["/a.py"] and dialog["edit"].startswith("@@\n x\n-y\n+z\n")
    assert "the rest was cut" in dialog["edit"]
    assert f"roost attach {tab}" in daemon.run("roost", "answer", tab, "1", check=False).stderr


def test_on_a_host_the_user_may_answer_and_an_agent_here_may_not(new_machine):
    client, host = new_machine(), new_machine()
    own, _ = start_asker(client)
    connect(client, install_asker(host))
    tab = host.open(host.bin / "asker")
    dialog_in(host, tab)
    for arguments in (f"box:{tab} yes", f"--host box {tab} yes"):
        assert "forbidden" in run_as_its_tool(client, own, arguments)
    client.run("roost", "answer", f"box:{tab}", "yes")
    client.run("roost", "answer", "--host", "box", tab, "no")
    assert chosen(host) == ["Yes make", "No make more"]
