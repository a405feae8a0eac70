import re

import pytest

from roostd.brands import BRANDS
from tests.harness.live import READY, Network, prompt, wired

FLAGS = {
    "pi": ["-t", "read"],
    "claude": ["--permission-mode", "plan", "--strict-mcp-config"],
    "codex": ["--sandbox", "workspace-write"],
    "copilot": ["--deny-url", "example.test"],
}
# Accepted, but left out of the help.
UNLISTED = {"codex": {"--yolo"}}


def launch_in(machine, tab):
    agents = machine.call("agent.list")["agents"]
    return [it for it in agents if it["tab"] == tab][-1]["launch"]


@pytest.mark.parametrize("name", READY)
def test_a_session_resumes_after_a_stop(machine, name):
    wired(machine, name)
    command = [name, *FLAGS.get(name, [])]
    spawned = machine.json(
        "roost", "spawn", "--cwd", "project", "--prompt", "remember me", "--", *command
    )
    tab = spawned["ref"]
    session = machine.call("turn.wait", tab_id=tab, turn=1)["turn"]["session_id"]
    for turn in (2, 3):
        machine.stop()
        machine.start().wait_text(tab, "Mock reply.")
        again = machine.json("roost", "send", tab, "and again", "--wait")
        assert (again["turn"], again["session_id"]) == (turn, session)
        assert launch_in(machine, tab)["command"] == command


@pytest.mark.parametrize(
    ("name", "variable"), [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")]
)
def test_a_typed_launch_keeps_its_account(machine, name, variable):
    wired(machine, name)
    account = machine.home / f".{name}"
    if name == "claude":
        machine.write(".claude/.claude.json", (machine.home / ".claude.json").read_text())
    tab = machine.shell()
    machine.type(tab, f"cd project && {variable}=~/.{name} {name}\r")
    machine.wait_text(tab, READY[name])
    prompt(machine, tab, "remember me")
    machine.call("turn.wait", tab_id=tab, turn=1)
    machine.stop()
    machine.start().wait_text(tab, "Mock reply.")
    machine.json("roost", "send", tab, "and again", "--wait")
    launch = launch_in(machine, tab)
    assert (launch["cwd"], launch["variables"]) == (
        f"{machine.home}/project",
        {variable: str(account)},
    )


@pytest.mark.parametrize("name", READY)
def test_the_manifests_flags_are_the_programs(machine, name):
    Network(machine).join(machine, name)
    resume = BRANDS[name].resume
    helped = machine.run(*(word for word in resume.command if word[0] != "-"), "--help")
    lines = re.findall(
        r"^ {1,6}(-[\w-]+(?:, -[\w-]+)*)( [<\[]\S*)?", helped.stdout + helped.stderr, re.M
    )
    shown = {flag: value for flags, value in lines for flag in flags.split(", ")}
    bare = {*resume.switches, *resume.dropped_switches}
    valued = {*resume.valued, *resume.optional, *resume.listed, *resume.dropped, *resume.withheld}
    one_off = {word for word in resume.one_off if word.startswith("-")}
    assert (bare | valued | one_off) - set(shown) == UNLISTED.get(name, set())
    assert not [flag for flag in bare if shown.get(flag)]
    if any(shown.values()):  # Some helps name no values.
        assert not [flag for flag in valued if not shown[flag]]
