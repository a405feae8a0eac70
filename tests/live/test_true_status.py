"""The real Claude Code and Codex, where hooks alone would lie."""

import pytest

from tests.harness.live import DIALOG, READY, Network, answer, prompt, start_agent, wired
from tests.harness.machine import Repeat, program, wait_for
from tests.harness.sshd import Sshd
from tests.live.test_every_agent import turns

both = pytest.mark.parametrize("name", ["claude", "codex"])


def wait_until_idle(machine, tab):
    """Codex's hook comes before its screen takes an interrupt, which puts a newer prompt back."""

    def last_word():
        signals = machine.call("tab.why", tab_id=tab)["signals"]
        return [it["said"] for it in signals if it["signal"] == "terminal"][-1]

    wait_for(lambda: last_word().endswith("idle"), last_word)


@both
def test_approval_esc_and_an_api_error(machine, name):
    gate = machine.home / "gate"
    wired(machine, name, command=f"touch ran; until [ -e {gate} ]; do sleep 0.1; done")
    tab = start_agent(machine, name)

    prompt(machine, tab, "MOCK_TOOL")
    machine.wait_lifecycle(tab, "waiting")
    answer(machine, tab, DIALOG[name])
    assert not machine.wait_lifecycle(tab, "working")["has_notification"]
    gate.touch()
    machine.wait_lifecycle(tab, "finished")

    prompt(machine, tab, "MOCK_TOOL again")
    answer(machine, tab, DIALOG[name], "\x1b")
    assert not machine.wait_lifecycle(tab, "finished")["has_notification"]
    wait_until_idle(machine, tab)

    prompt(machine, tab, "MOCK_SLOW")
    machine.wait_text(tab, "tick 1")
    machine.type(tab, "\x1a")
    assert machine.wait_tab(tab, shell_state="at_prompt", state="none")["ownership"]["session_id"]
    machine.type(tab, "fg\r")
    machine.wait_lifecycle(tab, "working")
    answer(machine, tab, "esc to interrupt", "\x1b")
    assert not machine.wait_lifecycle(tab, "finished")["has_notification"]
    wait_until_idle(machine, tab)

    prompt(machine, tab, "MOCK_ERROR")
    assert machine.wait_lifecycle(tab, "failed")["notification"]["generation"] == 4
    assert [outcome for outcome, _ in turns(machine, tab)] == [
        "done",
        "interrupted",
        "interrupted",
        "failed",
    ]
    machine.type(tab, "\x1b[200~/exit\x1b[201~\r")
    machine.wait_tab(tab, hook_active=False, shell_state="at_prompt")


@both
def test_with_no_hooks_behind_ssh(new_machine, name):
    client, host = new_machine(), new_machine()
    network = Network(client)
    network.join(client)
    Sshd(network.join(host, name)).admit(client)
    command = f"cd {host.home}/project; PATH={host.env['PATH']} {name}"
    tab = client.start().open(
        program("ssh"), "-F", client.home / ".ssh/config", "-t", "box", command
    )
    client.wait_text(tab, READY[name])
    client.wait_tab(tab, hook_active=True)
    prompt(client, tab, "MOCK_TOOL")
    assert client.wait_lifecycle(tab, "waiting")["ownership"]["source"] == name
    answer(client, tab, DIALOG[name])
    client.wait_lifecycle(tab, "finished")
    assert turns(client, tab) == [("done", None)]


@pytest.mark.parametrize(("name", "shell"), [("claude", "dash"), ("codex", "bash")])
def test_nested_agents_leave_the_outer_one_its_tab(machine, name, shell):
    inner = f"PATH={machine.env['PATH']}; claude -p hello </dev/null; codex exec hello </dev/null"
    inner += "; touch ran"
    wired(machine, "claude", "codex", command=inner)
    tab = start_agent(machine, name, shell=[program(shell)])
    prompt(machine, tab, "MOCK_TOOL")
    owner = machine.wait_lifecycle(tab, "waiting")["ownership"]["session_id"]
    answer(machine, tab, DIALOG[name])
    wait_for((machine.home / "project/ran").exists)
    after = machine.wait_lifecycle(tab, "finished")
    assert (after["ownership"]["session_id"], after["notification"]["generation"]) == (owner, 2)
    assert turns(machine, tab) == [("done", "Tool finished.")]
    dropped = {
        s["said"]
        for s in machine.call("tab.why", tab_id=tab)["signals"]
        if "nested" in s.get("note", "")
    }
    assert dropped == {"claude claim", "codex claim"}

    # Codex refuses the command for a moment after its Stop hook.
    clear = Repeat(lambda: machine.type(tab, "\x1b[200~/clear\x1b[201~\r"), seconds=10)
    wait_for(
        lambda: "Tool finished." not in machine.screen(tab) or clear(), lambda: machine.screen(tab)
    )
    prompt(machine, tab, "hello")
    assert machine.wait_lifecycle(tab, "finished")["ownership"]["session_id"] not in ("", owner)
    assert len(turns(machine, tab)) == 2


@pytest.mark.parametrize("shared_server", [False, True])
def test_three_codex_tabs_with_one_prompt(machine, shared_server):
    Network(machine).join(machine, "codex")
    if shared_server:
        machine.configure("tab-wiring = off\n")
        config = machine.home / ".codex/config.toml"
        config.write_text('tui.terminal_title = ["thread-id"]\n' + config.read_text())
    machine.run("roostctl", "agent", "set", "codex", "--local")
    first, *tabs = [start_agent(machine.start(), "codex") for _ in range(4)]
    assert any("app-server" in argv for argv in machine.commands().values()) == shared_server
    machine.call("tab.close", tab_id=first)

    for tab in tabs:
        machine.type(tab, "\x1b[200~MOCK_TOOL\x1b[201~\r")
    owners = {machine.wait_lifecycle(tab, "waiting")["ownership"]["session_id"] for tab in tabs}
    assert len(owners - {""}) == 3
    answer(machine, tabs[1], DIALOG["codex"])
    machine.wait_lifecycle(tabs[1], "finished")
    assert [turns(machine, tab) for tab in tabs] == [
        [(None, None)],
        [("done", "Tool finished.")],
        [(None, None)],
    ]
