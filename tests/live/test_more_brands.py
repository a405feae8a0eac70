"""Each brand in tests/harness/brands/, for real: by its screen alone, and with its hooks."""

from contextlib import suppress

import psutil
import pytest

from tests.harness.live import DRIVERS, Network, answer, prompt, start_agent, wired
from tests.harness.machine import wait_for

CASES = [(name, "screen") for name in DRIVERS]
CASES += [(name, "hooks") for name, driver in DRIVERS.items() if driver.has_hooks]


def outcomes(machine, tab):
    return [turn.get("outcome") for turn in machine.call("tab.turns", tab_id=tab)["turns"]]


def ended(machine, tab):
    """Wait for the newest turn to end, and say how it did."""
    return wait_for(
        lambda: outcomes(machine, tab)[-1], lambda: f"{machine.tab(tab)}\n{machine.screen(tab)}"
    )


def kill_the_agent(machine):
    """SIGKILL all that the project's shell has started."""
    shells = [
        process for process, argv in machine.commands().items() if "bash" in "".join(argv[:1])
    ]
    shells = [process for process in shells if process.cwd().endswith("/project")]
    shell = min(shells, key=lambda process: len(process.parents()))
    for process in shell.children(recursive=True):
        with suppress(psutil.Error):
            process.kill()


@pytest.mark.parametrize(("name", "signal"), sorted(CASES))
def test_a_turn_a_dialog_an_interrupt_an_error_and_a_kill(machine, name, signal):
    driver, ran = DRIVERS[name], machine.home / "project/mock-ran.txt"
    if signal == "hooks":
        wired(machine, name)
    else:
        Network(machine).join(machine, name).start()
    tab = start_agent(machine, name)

    machine.run("roost", "send", tab, "hello")  # Typed, so short a turn may go unseen.
    assert ended(machine, tab) == "done"
    assert machine.wait_lifecycle(tab, "finished")["ownership"]["source"] == name

    prompt(machine, tab, driver.tool_prompt)
    assert machine.wait_lifecycle(tab, "waiting")["has_notification"]
    answer(machine, tab, driver.dialog, driver.refuse)
    if driver.asks_why:
        answer(machine, tab, driver.asks_why)
    assert ended(machine, tab) in ("done", "interrupted")
    assert not ran.exists()

    prompt(machine, tab, f"again {driver.tool_prompt}")
    machine.wait_lifecycle(tab, "waiting")
    answer(machine, tab, driver.dialog, driver.approve)
    assert ended(machine, tab) == "done"
    wait_for(ran.exists)

    prompt(machine, tab, "MOCK_SLOW")
    machine.wait_text(tab, "tick 1")
    machine.wait_lifecycle(tab, "working")
    machine.type(tab, driver.interrupt)
    is_told = driver.shows_interrupt or signal == "hooks"
    assert ended(machine, tab) == ("interrupted" if is_told else "done")
    machine.wait_text(tab, driver.after_interrupt)

    prompt(machine, tab, "MOCK_ERROR")
    assert ended(machine, tab) == "failed"
    assert machine.wait_lifecycle(tab, "failed")["waiting_for"]

    prompt(machine, tab, "MOCK_HANG")
    machine.wait_lifecycle(tab, "working")
    kill_the_agent(machine)
    assert ended(machine, tab) != "done"
    machine.wait_lifecycle(tab, "inactive")
    machine.wait_tab(tab, presence="gone")
    assert len(outcomes(machine, tab)) == 6
