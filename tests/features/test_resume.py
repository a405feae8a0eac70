"""A resume is the same launch, or it is only offered."""

import os
import shlex
import shutil
import sys

import psutil
import pytest

from tests.harness import scripted
from tests.harness.machine import PATIENCE_SECONDS, TOOLS, program, wait_for

SHELLS = ["bash", *(pytest.param(it, marks=pytest.mark.slow) for it in ("zsh", "fish", "dash"))]
FORGERY = r"printf '\033]133;D\007\033]133;C;cmdline_url=claude\007\033]7770;x;1;;%s;claude\007'"


def start(machine, shell="bash", rc=""):
    fish = TOOLS / "shells/fish"
    machine.env["SHELL"] = str(fish) if shell == "fish" and fish.exists() else program(shell)
    machine.env["skip_global_compinit"] = "1"
    for name in (".bashrc", ".zshrc", ".config/fish/config.fish"):
        machine.write(name, rc)
    # Or fish would spend seconds on making them.
    for folder in (".cache", ".local/share"):
        machine.write(f"{folder}/fish/generated_completions/none", "")
    machine.write("sub/file", "")
    machine.write(".local/bin/jail", f'#!/bin/sh\n{FORGERY} "$PATH"\nexec "$@"\n', 0o755)
    return scripted.install(machine, "claude").start()


def launch(machine, *commands):
    """Each is a line for a shell, or a tab's own program."""
    tabs = [machine.open(*(() if isinstance(it, str) else it)) for it in commands]
    for tab, command in zip(tabs, commands, strict=True):
        if isinstance(command, str):
            wait_for(lambda tab=tab: machine.screen(tab).strip())
            machine.type(tab, f"{command}\r")
    for tab in tabs:
        machine.wait_text(tab, " ready")
        scripted.prompt(machine, tab, "hello")
        # A Ctrl-Z that stopped its hook between vfork and exec would leave it unable to stop.
        machine.wait_lifecycle(tab, "finished")
    return tabs


def reboot(machine):
    machine.stop()
    assert not any(
        b"hunter2" in it.read_bytes() for it in machine.state.glob("*.*") if it.is_file()
    )
    machine.start()


def offer(machine, tab):
    machine.wait_text(tab, "was not resumed")
    assert " ready" not in machine.screen(tab)
    return machine.tab(tab)["resume_offer"]


def resumed(machine, tab):
    machine.wait_text(tab, " ready --resume")
    machine.wait_tab(tab, hook_active=True)
    agents = machine.call("agent.list")["agents"]
    (agent,) = (it for it in agents if it["tab"] == tab and "ended" not in it)
    assert agent["state"] == "idle"
    return agent["launch"]


@pytest.mark.parametrize("shell", SHELLS)
def test_the_same_launch_twice_and_an_offer_that_lasts(machine, shell):
    start(machine, shell)
    same, jailed = launch(
        machine,
        "cd sub && CLAUDE_CONFIG_DIR=$HOME/work claude hunter2 --settings=a.json --tools ''",
        "jail claude",
    )
    assert machine.tab(same)["cwd"] == f"{machine.home}/sub"
    for _ in range(2):
        reboot(machine)
        assert resumed(machine, same) == {
            "command": ["claude", "--settings", "a.json", "--tools", ""],
            "cwd": f"{machine.home}/sub",
            "variables": {"CLAUDE_CONFIG_DIR": f"{machine.home}/work"},
        }
        assert offer(machine, jailed)["missing"]
    assert "resume: " in machine.run("roost", "ls").stdout
    machine.type(jailed, "claude\r")
    wait_for(lambda: "resume_offer" not in machine.tab(jailed))


@pytest.mark.parametrize("shell", SHELLS[:2])
def test_what_cannot_be_repeated_is_named(machine, shell):
    start(machine, shell, "alias cl='claude --restricted'; export MINE=$RANDOM$RANDOM")
    shutil.copy(machine.bin / "claude", machine.home / "sub/claude")
    (machine.home / "gone").mkdir()
    cases = {
        "cl": "alias or function cl",
        "export TOKEN=hunter2; claude": "variable TOKEN",
        "PATH=~/sub:$PATH\rclaude": "sub/claude",
        "cd gone; claude": "gone",
        ("nice", "claude"): "wrapper nice",
    }
    tabs = launch(machine, *cases)
    shutil.rmtree(machine.home / "gone")
    reboot(machine)
    for tab, expected in zip(tabs, cases.values(), strict=True):
        (missing,) = offer(machine, tab)["missing"]
        assert expected in missing


def test_the_new_shell_adds_nothing_to_a_tabs_own_program(machine):
    start(machine, rc="alias claude='claude --dangerously-skip-permissions'; cd /")
    (tab,) = launch(machine, ("claude", "--model", "opus"))
    for _ in range(2):
        reboot(machine)
        assert resumed(machine, tab)["cwd"] == str(machine.home)
        assert "dangerously" not in machine.screen(tab)
    machine.write(".bashrc", "export CLAUDE_CONFIG_DIR=~/work")
    reboot(machine)
    assert offer(machine, tab)["missing"] == ["the variable CLAUDE_CONFIG_DIR"]


@pytest.mark.slow
def test_history_settings_and_ctrl_z_lose_no_launch(machine):
    machine.write(".bash_history", "claude\n")
    start(machine, rc="HISTCONTROL=ignoreboth")
    repeated, hidden, paused = launch(machine, "claude", " jail claude", "claude --model opus")
    machine.type(paused, "\x1a")
    machine.wait_tab(paused, shell_state="at_prompt", agent_lifecycle="inactive")
    machine.type(paused, "stty raw -echo; fg\r")  # The stand-in does not do that itself.
    machine.wait_lifecycle(paused, "finished")
    scripted.prompt(machine, paused, "again")
    reboot(machine)
    assert resumed(machine, repeated)["command"] == ["claude"]
    assert offer(machine, hidden)["command"].startswith("jail claude --resume ")
    assert resumed(machine, paused)["command"] == ["claude", "--model", "opus"]


@pytest.mark.slow
def test_a_sandbox_that_hides_the_process(machine):
    unshare = [program("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if machine.run(*unshare, "true", check=False).returncode:
        pytest.skip("cannot make a pid namespace")
    start(machine)
    machine.write(
        ".local/bin/jail", f'#!/bin/sh\nexec {" ".join(unshare)} --kill-child "$@"\n', 0o755
    )
    (tab,) = launch(machine, "jail claude --model opus")
    reboot(machine)
    assert "the wrapper jail" in offer(machine, tab)["missing"]


def test_a_prompt_waits_for_an_agent_that_is_being_resumed(machine):
    (tab,) = launch(start(machine), "claude --model opus")
    reboot(machine)
    assert machine.run("roost", "send", tab, "again", "--wait").stdout == "re: again\n"


# It takes the launcher's place, under no brand's name, and starts the agent when it is told to.
LOADER = """
import os, sys
print("loading", flush=True)
open("go").read()
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_resumed_agent_that_is_yet_to_report_need_not_bear_its_brands_name(machine):
    (tab,) = launch(start(machine), "claude --model opus")
    loader = shlex.join([sys.executable, str(machine.write("load.py", LOADER))])
    launcher = machine.bin / "claude"
    launcher.write_text(launcher.read_text().replace("exec ", f"exec {loader} "))
    os.mkfifo(machine.home / "go")
    reboot(machine)
    machine.wait_text(tab, "loading")
    wait_for(lambda: machine.call("agent.list")["agents"][-1]["state"] == "starting")
    assert machine.refusal("tab.prompt", tab_id=tab, text="x", queue_seconds=0.1) == "queue-timeout"
    sender = machine.popen("roost", "send", tab, "again", "--wait")
    machine.write("go", "")
    assert sender.communicate(timeout=PATIENCE_SECONDS)[0] == "re: again\n"


def test_a_spawned_agent_gains_no_variable(machine):
    machine.env |= {"CLOUD_KEY": "hunter2", "SSH_AUTH_SOCK": f"{machine.home}/full"}
    start(machine, rc="export RC_KEY=hunter2")
    terminal = ["GNOME_TERMINAL_SCREEN", "KONSOLE_DBUS_SESSION", "ALACRITTY_WINDOW_ID"]
    identity = dict.fromkeys([*terminal, "VSCODE_GIT_IPC_HANDLE"], "1")
    without = ("env", "-u", "CLOUD_KEY", "-u", "SSH_AUTH_SOCK")
    tab = machine.run(*without, "roost", "spawn", "--", "claude", **identity).stdout.strip()
    machine.wait_text(tab, " ready")
    scripted.prompt(machine, tab, "hello")
    for _ in range(2):
        reboot(machine)
        resumed(machine, tab)
        (agent,) = agent_environments(machine, tab)
        assert not {"CLOUD_KEY", "RC_KEY", "SSH_AUTH_SOCK"} & {*agent}


def agent_environments(machine, tab):
    return [
        env
        for it in psutil.process_iter(["environ", "cmdline"])
        if (env := it.info["environ"] or {}).get("HOME") == str(machine.home)
        and env.get("ROOST_TAB_ID") == tab
        and "--resume" in (it.info["cmdline"] or ())
    ]


@pytest.mark.parametrize("rc", ["", "export SSH_AUTH_SOCK=~/agent.$$"])
def test_only_a_logins_ssh_agent_stands_in_for_another(machine, rc):
    machine.env["SSH_AUTH_SOCK"] = f"{machine.home}/first"
    start(machine, rc=rc)
    changes = ("unset SSH_AUTH_SOCK; claude", "export SSH_AUTH_SOCK=limited\rclaude")
    plain, *changed = launch(machine, "claude", *changes)
    machine.env["SSH_AUTH_SOCK"] = f"{machine.home}/second"
    reboot(machine)
    resumed(machine, plain)
    for tab in changed:
        assert offer(machine, tab)["missing"] == ["the variable SSH_AUTH_SOCK"]


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux shows a shell's limits")
def test_a_shell_is_judged_by_its_state(machine):
    start(machine)
    machine.write("lock.sh", "umask 0037; ulimit -n 99; PATH=~/guards:$PATH")
    machine.write("My Docs/file", "")
    plain, locked = launch(
        machine, "ulimit -n\rumask; claude --add-dir sub 'My Docs'", ". ./lock.sh\rclaude"
    )
    reboot(machine)
    assert resumed(machine, plain)["command"] == ["claude", "--add-dir", "sub", "My Docs"]
    folder = f"the folder {machine.home}/guards on PATH"
    assert offer(machine, locked)["missing"] == ["the umask", "the limit on open files", folder]


CRUSH = r"""#!/bin/sh
printf '%s ready\n   > Ready!' "$*"
read line
"""


@pytest.mark.slow
def test_an_agent_with_no_session_id_is_offered_and_never_run(machine):
    start(machine)
    path = machine.write(".local/bin/crush", CRUSH, 0o755)
    own = machine.open(str(path), "--debug")
    typed, jailed, left = (machine.open() for _ in range(3))
    lines = {typed: "cd sub && crush --yolo --key hunter2", jailed: "jail crush", left: "crush"}
    for tab, line in lines.items():
        wait_for(lambda tab=tab: machine.screen(tab).strip())
        machine.type(tab, f"{line}\r")
    wait_for(lambda: sum("launch" in it for it in machine.call("agent.list")["agents"]) == 4)
    machine.type(left, "\r")
    machine.wait_tab(left, shell_state="at_prompt")
    machine.type(left, "crush --debug\r")  # A second one in the same tab is seen too.
    wait_for(lambda: sum("launch" in it for it in machine.call("agent.list")["agents"]) == 5)
    machine.type(left, "\r")
    machine.wait_tab(left, shell_state="at_prompt")
    machine.type(left, "read -s\r")  # This shows once the tab has settled, as its record does.
    machine.wait_tab(left, password_input=True)
    reboot(machine)

    no_id = "its conversation, whose id is not known: this command takes the newest"
    assert offer(machine, own) == {"command": "crush --continue --debug", "missing": [no_id]}
    assert offer(machine, typed) == {
        "command": "crush --continue --yolo",
        "missing": [no_id, "the flag --key"],
    }
    assert machine.tab(typed)["cwd"].endswith("/sub")
    assert offer(machine, jailed)["command"] == "jail crush --continue"
    assert "resume_offer" not in machine.tab(left)
    machine.type(own, "crush --continue\r")
    wait_for(lambda: "resume_offer" not in machine.tab(own))
