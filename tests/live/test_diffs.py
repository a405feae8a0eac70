"""What a real agent changes, with its file tool and with its shell."""

from tests.features.test_diffs import changes, work_on
from tests.harness import live
from tests.harness.machine import wait_for


def test_each_of_claudes_turns_has_its_own_diff(machine):
    live.wired(machine, "claude")
    tab = live.start_agent(machine, "claude", "--allowedTools Write,Bash")
    work_on(machine, tab, "MOCK_EDIT")
    assert changes(machine, tab, turn=1) == {"mock-edit.txt": ("added", 1, 0)}
    machine.write("project/users.txt", "between turns\n")
    work_on(machine, tab, "MOCK_TOOL")
    assert changes(machine, tab, turn=2) == {"mock-ran.txt": ("added", 0, 0)}
    wait_for(lambda: "3 files +2 -0" in machine.run("roost", "ls").stdout)
