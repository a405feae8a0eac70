import sqlite3
from contextlib import closing

import pytest

from tests.harness.live import READY, wired

FLAGS = {
    "pi": ["--tools", "read"],
    "claude": ["--permission-mode", "plan"],
    "codex": ["--sandbox", "workspace-write"],
}


@pytest.mark.parametrize("name", READY)
def test_a_session_resumes_after_a_stop(machine, name):
    wired(machine, name)
    command = [name, *FLAGS.get(name, [])]
    spawned = machine.json(
        "roost", "spawn", "--cwd", "project", "--prompt", "remember me", "--", *command
    )
    tab = spawned["ref"]
    session = machine.call("turn.wait", tab_id=tab, turn=1)["turn"]["session_id"]
    machine.stop()
    with closing(sqlite3.connect(machine.state / "state.db")) as store:
        query = "SELECT value ->> 'line' FROM records WHERE kind = 'resume' AND key = ?"
        (resumed,) = store.execute(query, [tab]).fetchone()

    machine.start().wait_text(tab, "Mock reply.")
    assert all(flag in resumed for flag in command[1:])
    again = machine.json("roost", "send", tab, "and again", "--wait")
    assert (again["turn"], again["session_id"]) == (2, session)
