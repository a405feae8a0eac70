import re

import pytest

from tests.harness.live import READY, Network, answer, start_agent, wired
from tests.harness.machine import REPOSITORY, Repeat, wait_for
from tests.harness.sshd import Sshd


def test_the_fan_out_example_as_written(new_machine):
    machine, host = new_machine(), new_machine()
    network = Network(machine)
    network.join(machine, "claude", "pi")
    Sshd(network.join(host, "codex")).admit(machine)
    machine.run("roostctl", "agent", "set", "claude,codex,pi", "--local")
    machine.run("roost", "host", "add", "box", "box")
    machine.run(
        "git",
        "-C",
        "project",
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.test",
        "commit",
        "--allow-empty",
        "-m",
        "x",
    )

    example = re.search(r"```sh\n(.*?)```", (REPOSITORY / "docs/automation.md").read_text(), re.S)[
        1
    ]
    done = machine.run("sh", "-ec", f"cd project\n{example}")
    assert done.stdout.splitlines()[-3:] == [
        f"{name}: Mock reply." for name in ("tests", "docs", "audit")
    ]
    tabs = {tab["title"]: tab for tab in machine.json("roost", "ls")["tabs"]}
    assert tabs["docs"]["cwd"].endswith("project.worktrees/docs-pass")
    for name, asked in (
        ("tests", "failing tests"),
        ("docs", "the README"),
        ("audit", "the dependencies"),
    ):
        machine.wait_text(tabs[name]["ref"], asked)


@pytest.mark.parametrize("name", READY)
def test_each_agent_takes_a_first_prompt_and_a_long_one(machine, name):
    wired(machine, name)
    machine.run(
        "roost", "spawn", "--name", "it", "--cwd", "project", "--prompt", "hello", "--", name
    )
    long = "a line of the prompt \x1b[201~\n" * 3500 + "the end"
    sent = machine.run("roost", "send", "it", "-", "--wait", "--json", input=long)
    assert '"turn":2' in sent.stdout and '"reply":"Mock reply."' in sent.stdout


def test_a_prompt_never_goes_into_claudes_trust_dialog(machine):
    wired(machine, "claude")
    (machine.home / "new").mkdir()
    spawn = machine.popen("roost", "spawn", "--cwd", "new", "--prompt", "hello", "--", "claude")
    tab = spawn.stdout.readline().strip()
    machine.wait_text(tab, "trust")
    # This also outlasts the dialog's first moments, in which it takes back a move of its pointer.
    patient = {"tab_id": tab, "text": "x", "queue_seconds": 3}
    assert machine.refusal("tab.prompt", **patient, when_idle=True) == "queue-timeout"
    assert machine.refusal("tab.prompt", **patient) == "blocked"
    assert spawn.poll() is None and "trust" in machine.screen(tab)
    down = Repeat(lambda: machine.type(tab, "\x1b[B"), seconds=3)
    wait_for(
        lambda: re.search(r"❯ (\d\. )?Yes", machine.screen(tab)) or down(),
        lambda: machine.screen(tab),
    )
    answer(machine, tab, "trust this folder")
    assert spawn.wait() == 0
    assert machine.run("roost", "wait-done", tab).stdout == f"{tab} turn 1 done\n"


@pytest.mark.parametrize("name", READY)
def test_each_agents_input_box_is_read_from_its_screen(machine, name):
    tab = start_agent(wired(machine, name), name)

    def send(text):
        done = machine.run("roost", "send", tab, text, "--wait", "--timeout", 30, check=False)
        return done.returncode, done.stdout.strip() or done.stderr + machine.screen(tab)

    status, shown = send("Do you want to?\n> 1. Yes\n  2. No\nsay (y/n)")
    assert (status, shown) == (0, "Mock reply."), shown
    machine.type(tab, "halfway")
    machine.wait_text(tab, "halfway")
    assert send("hello")[0] == 3
    machine.type(tab, "\x17")  # The keys alone do not tell how much Ctrl-W erases.
    wait_for(lambda: "halfway" not in machine.screen(tab))
    assert send("hello") == (0, "Mock reply.")
    status, shown = send("/new" if name in ("pi", "opencode") else "/clear")
    assert status == 0, shown
    assert send("again") == (0, "Mock reply.")


def test_pi_takes_a_prompt_while_its_first_hook_is_still_running(machine):
    wired(machine, "pi")
    real = machine.tab_env("")["ROOST_AGENT_HOOK"]
    lingers = f'#!/bin/sh\n{real} "$@"\nmkdir ~/began && exec sleep 60\n'
    hook = machine.write("lingering/sh", lingers, 0o700)  # Any other name is taken for the agent.
    tab = start_agent(machine, "pi", shell=("env", f"ROOST_AGENT_HOOK={hook}", "bash"))
    assert machine.json("roost", "send", tab, "hello", "--wait")["outcome"] == "done"
