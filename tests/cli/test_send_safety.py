"""`roost send` runs nothing in a shell and answers no menu, even where no report warns it."""

import os
import shlex
import signal
import sys

import psutil
import pytest

from tests.harness import scripted
from tests.harness.machine import program, wait_for

# An agent that is known only by OSC 7501. Its arguments are what it does once it is ready.
QUIET_AGENT = r"""
import os, sys, tty
tty.setcbreak(0)
print(f"\033[?2004h\033]7501;state=idle:app=quiet\007agent {os.getpid()} ready", flush=True)
exec(sys.argv[1])
"""
# Passes a shell's terminal through another, as ssh does.
RELAY = "import pty, sys; pty.spawn(sys.argv[1:])"


def start_quiet(daemon, tab, then):
    script = daemon.write("quiet.py", QUIET_AGENT)
    daemon.write("quiet", f"exec {shlex.join([sys.executable, str(script), then])}")
    daemon.type(tab, "sh ~/quiet\n")
    daemon.wait_text(tab, " ready")
    daemon.wait_tab(tab, hook_active=True)


def send(daemon, tab, text, *flags):
    return daemon.run("roost", "send", tab, "-", *flags, input=text, check=False)


def wait_for_prompt(daemon, tab):
    wait_for(lambda: daemon.screen(tab).endswith(("$", "#", "%")), lambda: daemon.screen(tab))


def catch_up_with_shell(daemon, tab):
    daemon.type(tab, "\necho shell $((40 + 2))\n")
    daemon.wait_text(tab, "shell 42")


@pytest.mark.parametrize("shell", ["dash", "bash"])
@pytest.mark.parametrize("bytes_read", [1, 300, 5000])
def test_an_agent_that_exits_mid_paste_leaves_its_shell_nothing_to_run(daemon, shell, bytes_read):
    tab = daemon.open(program(shell), cwd=str(daemon.home))
    start_quiet(daemon, tab, f"[os.read(0, 1) for _ in range({bytes_read})]")
    sent = send(daemon, tab, "true; touch ran\n" * 1000)
    assert (sent.returncode, "lost its agent" in sent.stderr) == (2, True)
    catch_up_with_shell(daemon, tab)
    assert not (daemon.home / "ran").exists()


def test_a_terminals_answer_does_not_land_inside_a_paste(daemon):
    tab = daemon.open(program("dash"), cwd=str(daemon.home))
    start_quiet(
        daemon,
        tab,
        r"""
got = os.read(0, 1)
print("\033[5n", flush=True)
while not (b"\033[0n" in got and b"\033[201~" in got):
    got += os.read(0, 1)
print(got.count(b"line"), got[-10:], flush=True)
input()
""",
    )
    daemon.refusal("tab.prompt", tab_id=tab, text="line\n" * 2000, start_seconds=5)
    daemon.wait_text(tab, r"2000 b'\x1b[201~\x1b[0n'")


def test_an_agent_that_stops_reading_gets_no_enter(daemon):
    tab = daemon.open(program("dash"), cwd=str(daemon.home))
    start_quiet(daemon, tab, "import signal; signal.pause()")
    text = "touch ran\ntouch ran"
    assert daemon.refusal("tab.prompt", tab_id=tab, text=text, start_seconds=0.3) == "stalled"
    assert "\n" not in daemon.screen(tab).partition(" ready\n")[2]


@pytest.mark.parametrize("shell", ["dash", "bash --norc", "zsh -f"])
def test_an_agent_killed_behind_a_remote_login_is_gone(daemon, shell):
    name, *flags = shell.split()
    tab = daemon.open(sys.executable, "-c", RELAY, program(name), *flags, cwd=str(daemon.home))
    wait_for_prompt(daemon, tab)
    start_quiet(daemon, tab, "input()")
    os.kill(scripted.pid_of(daemon, tab), signal.SIGKILL)
    wait_for_prompt(daemon, tab)
    assert send(daemon, tab, "touch ran").returncode == 2
    assert "touch" not in daemon.screen(tab)


def test_an_unreported_menu_gets_no_enter(daemon):
    tab = daemon.open(program("dash"))
    start_quiet(
        daemon,
        tab,
        r"""
print("Switch model?\n> 1. Yes\n  2. No", flush=True)
while (key := os.read(0, 1)) not in b"\r\n!":
    pass
print("left by", key, flush=True)
input()
""",
    )
    daemon.wait_text(tab, "2. No")
    assert daemon.refusal("tab.prompt", tab_id=tab, text="hello", start_seconds=2) == "stalled"
    daemon.type(tab, "!")
    daemon.wait_text(tab, "left by b'!'")


def test_a_sender_behind_a_patient_one_is_refused_when_a_dialog_opens(daemon):
    tab = scripted.start(daemon)
    scripted.prompt(daemon, tab, "hold")
    senders = []
    for flags in (["--when-idle"], []):
        senders.append(daemon.popen("roost", "send", tab, "next", *flags))
        wait_for(lambda: psutil.Process(senders[-1].pid).net_connections("unix"))
    session_id = daemon.tab(tab)["ownership"]["session_id"]
    daemon.hook(tab, "PermissionRequest", session_id=session_id)
    wait_for(lambda: senders[1].poll() is not None)
    assert [sender.poll() for sender in senders] == [None, 3]
