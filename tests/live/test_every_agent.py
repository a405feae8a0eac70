"""Each real agent, wired by `roostctl agent set`, against the mock model."""

import base64
import json
import re
import sys

import pytest

from tests.harness.live import DIALOG, READY, Network, answer, prompt, start_agent, wired
from tests.harness.terminal import Terminal


def turns(machine, tab):
    count = len(machine.call("tab.turns", tab_id=tab)["turns"])
    read = (machine.call("tab.turns", tab_id=tab, reply_of=n + 1)["turns"][n] for n in range(count))
    return [(turn.get("outcome"), turn.get("reply")) for turn in read]


def converse(machine, name):
    tab = start_agent(machine, name)
    prompt(machine, tab, "hello")
    owner = machine.wait_lifecycle(tab, "finished")["ownership"]
    assert owner["source"] == name and owner["session_id"]

    prompt(machine, tab, "MOCK_TOOL")
    if name in DIALOG:
        assert machine.wait_lifecycle(tab, "waiting")["has_notification"]
        answer(machine, tab, DIALOG[name])
    machine.wait_text(tab, "Tool finished.")
    done = machine.wait_lifecycle(tab, "finished")
    assert turns(machine, tab) == [("done", "Mock reply."), ("done", "Tool finished.")]
    assert done["notification"]["generation"] == 2 + (name in DIALOG)
    assert "dropped_reports" not in done
    return tab


@pytest.mark.parametrize("name", [*READY, "opencode2"])
def test_a_wired_turn_and_a_dialog(machine, name):
    # Claude and OpenCode are now wired both ways, and each event must still count once.
    tab = converse(wired(machine, name), name.removesuffix("2"))
    assert "server_url" not in machine.tab(tab)["ownership"]["metadata"]
    if name not in ("codex", "gemini"):  # These have no hook for a failure.
        prompt(machine, tab, "MOCK_ERROR")
        assert machine.wait_lifecycle(tab, "failed")["waiting_for"]


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_a_tab_wires_it_with_no_edit_to_its_config(machine, name):
    Network(machine).join(machine, name)
    converse(machine.start(), name)
    assert not (machine.home / ".config/roost/config.conf").exists()
    assert not machine.json("roostctl", "agent", "status")["agents"][0]["wired"]


@pytest.mark.parametrize("name", READY)
def test_outside_a_tab_the_hooks_are_inert(machine, name):
    wired(machine, name)
    terminal = Terminal(machine, "sh", "-c", f"cd project && exec {name}", cols=120, rows=40)
    terminal.wait_text(READY[name])
    terminal.type("\x1b[200~hello there\x1b[201~")
    terminal.wait_text("hello there")
    terminal.press_until("\r", "Mock reply.")
    assert not re.search(
        r"(?i)hook.*(fail|error)|(fail|error).*hook|ROOST",
        terminal.text().replace("roostd", "").replace(str(machine.home), ""),
    )
    checks = {entry["id"]: entry for entry in machine.json("roostctl", "doctor")["entries"]}
    assert checks[f"agent.{name}.last_fired"]["detail"] == "never"


FETCH = """
import sys, urllib.request, urllib.error
request = urllib.request.Request(sys.argv[1] + "/session", headers=dict([sys.argv[2].split(": ")]))
try:
    print(urllib.request.urlopen(request).read().decode())
except urllib.error.HTTPError as error:
    print(error.code)
"""


def test_opencodes_server_is_opt_in_and_asks_for_its_password(machine):
    machine.env["OPENCODE_SERVER_PASSWORD"] = "secret"
    machine.configure("opencode-server = on\n")
    wired(machine, "opencode")
    tab = start_agent(machine, "opencode")
    prompt(machine, tab, "hello")
    owner = machine.wait_lifecycle(tab, "finished")["ownership"]

    def fetch(header):
        return json.loads(
            machine.run(sys.executable, "-c", FETCH, owner["metadata"]["server_url"], header).stdout
        )

    assert fetch("Accept: */*") == 401
    assert fetch("Origin: http://example.test") == 403
    sessions = fetch(f"Authorization: Basic {base64.b64encode(b'opencode:secret').decode()}")
    assert [session["id"] for session in sessions] == [owner["session_id"]]

    machine.type(
        tab := machine.shell(cwd=str(machine.home / "project")),
        "ROOST_OPENCODE_NO_SERVER=1 opencode\r",
    )
    machine.wait_text(tab, READY["opencode"])
    prompt(machine, tab, "hello")
    assert "server_url" not in machine.wait_lifecycle(tab, "finished")["ownership"]["metadata"]
