import signal

import psutil

from tests.harness.live import Network, answer, prompt, start_agent


def test_a_turn_with_a_dialog_and_then_a_kill(machine):
    Network(machine).join(machine, "claude")
    machine.run("roostctl", "agent", "set", "claude", "--local")
    machine.start()
    events = machine.client().subscribe()
    tab = start_agent(machine, "claude")
    machine.wait_tab(tab, hook_active=True)

    prompt(machine, tab, "MOCK_TOOL")
    waiting = machine.wait_lifecycle(tab, "waiting")
    assert (waiting["state"], waiting["has_notification"]) == ("needs_input", True)
    answer(machine, tab, "Do you want to proceed?")
    finished = machine.wait_lifecycle(tab, "finished")
    assert (machine.home / "project/mock-ran.txt").exists()

    seen = []
    for event in events:
        lifecycle = event["data"].get("agent_lifecycle")
        if lifecycle not in (None, "inactive", *seen[-1:]):
            seen.append(lifecycle)
        if lifecycle == "finished":
            break
    assert seen[-4:] == ["working", "waiting", "working", "finished"]

    prompt(machine, tab, "MOCK_SLOW")
    machine.wait_lifecycle(tab, "working")
    claude = psutil.Process(machine.call("agent.list")["agents"][0]["pid"])
    claude.send_signal(signal.SIGKILL)
    cleared = machine.wait_tab(tab, agent_lifecycle="inactive", shell_state="at_prompt")
    assert cleared["state"] == "none"
    assert cleared["ownership"]["source"] == "claude"
    assert cleared["ownership"]["session_id"] == finished["ownership"]["session_id"]
