"""`roost send` runs nothing in a shell and answers no menu, even where no report warns it."""

import os
import shlex
import signal
import sys

import psutil
import pytest

from tests.harness import scripted
from tests.harness.machine import Repeat, is_running, program, wait_for
from tests.harness.steady import wait_prompt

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


def catch_up_with_shell(daemon, tab):
    """Press Enter on whatever it has been left. A shell drops what is typed just after Ctrl-C."""
    ask = Repeat(lambda: daemon.type(tab, "\necho shell $((40 + 2))\n"))
    wait_for(lambda: "shell 42" in daemon.screen(tab) or ask(), lambda: daemon.screen(tab))


@pytest.mark.parametrize("shell", ["dash", "bash"])
@pytest.mark.parametrize("bytes_read", [1, 300, 5000])
def test_an_agent_that_exits_mid_paste_leaves_its_shell_nothing_to_run(daemon, shell, bytes_read):
    tab = daemon.open(program(shell), cwd=str(daemon.home))
    start_quiet(daemon, tab, f"[os.read(0, 1) for _ in range({bytes_read})]")
    sent = send(daemon, tab, "true; touch ran\n" * 1000)
    assert (sent.returncode, "lost its agent" in sent.stderr) == (2, True)
    catch_up_with_shell(daemon, tab)
    assert not list(daemon.home.glob("ran*"))


def test_nor_does_one_whose_wrapper_becomes_a_shell(daemon):
    agent = [sys.executable, str(daemon.write("quiet.py", QUIET_AGENT)), "os.read(0, 999)"]
    tab = daemon.open("sh", "-c", f"{shlex.join(agent)}; exec bash", cwd=str(daemon.home))
    daemon.wait_tab(tab, hook_active=True)
    assert send(daemon, tab, "echo >ran\n" * 20).returncode == 2
    catch_up_with_shell(daemon, tab)
    assert not list(daemon.home.glob("ran*"))


def start_hung_paste(daemon):
    tab = daemon.open(program("bash"), cwd=str(daemon.home))
    hangs = "import signal; os.read(0, 999); print('hung', flush=True); signal.pause()"
    start_quiet(daemon, tab, hangs)
    sender = daemon.popen("roost", "send", tab, "touch ran\n" * 20)
    daemon.wait_text(tab, "hung")
    return tab, sender, scripted.pid_of(daemon, tab)


def test_ctrl_c_breaks_into_a_paste(daemon):
    tab, sender, agent = start_hung_paste(daemon)
    daemon.type(tab, "\r\x03")
    assert ("interrupted" in sender.communicate()[1], sender.returncode) == (True, 4)
    wait_for(lambda: not is_running(agent))
    catch_up_with_shell(daemon, tab)
    assert not list(daemon.home.glob("ran*"))


def test_a_restart_gives_up_a_paste_that_hangs(daemon):
    tab, sender, agent = start_hung_paste(daemon)
    daemon.run("roostctl", "session", "restart")
    assert sender.wait() == 4
    os.kill(agent, signal.SIGKILL)
    catch_up_with_shell(daemon, tab)
    assert not list(daemon.home.glob("ran*"))


def test_a_program_that_reads_by_lines_is_sent_only_one(daemon):
    tab = daemon.open("cat")
    daemon.report(tab, "claim", lifecycle="working")
    daemon.report(tab, lifecycle="finished")
    assert daemon.refusal("tab.prompt", tab_id=tab, text="one\ntwo") == "invalid-param"
    assert daemon.screen(tab) == ""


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
    daemon.popen("roost", "send", tab, "line\n" * 2000)
    daemon.wait_text(tab, r"2000 b'\x1b[201~\x1b[0n'")


def test_an_agent_that_stops_reading_is_given_up_on(daemon):
    tab = daemon.open(program("dash"), cwd=str(daemon.home))
    start_quiet(daemon, tab, "import signal; os.read(0, 999); signal.pause()")
    text = "touch ran\n" * 3
    assert daemon.refusal("tab.prompt", tab_id=tab, text=text, start_seconds=0.3) == "stalled"
    os.kill(scripted.pid_of(daemon, tab), signal.SIGKILL)
    catch_up_with_shell(daemon, tab)
    assert not list(daemon.home.glob("ran*"))


@pytest.mark.parametrize("shell", ["dash", "bash --norc", "zsh -f"])
def test_an_agent_killed_behind_a_remote_login_is_gone(daemon, shell):
    name, *flags = shell.split()
    tab = daemon.open(sys.executable, "-c", RELAY, program(name), *flags, cwd=str(daemon.home))
    wait_prompt(daemon, tab)
    start_quiet(daemon, tab, "input()")
    os.kill(scripted.pid_of(daemon, tab), signal.SIGKILL)
    wait_prompt(daemon, tab)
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


def test_a_draft_outlasts_ctrl_z(daemon):
    tab = scripted.start(daemon, program("bash"))
    daemon.run("roost", "send", tab, "first", "--wait")
    daemon.type(tab, "my draft")
    daemon.wait_text(tab, "my draft")
    daemon.type(tab, "\x1a")
    daemon.wait_tab(tab, shell_state="at_prompt")
    daemon.type(tab, "fg\n")
    daemon.wait_lifecycle(tab, "finished")
    assert send(daemon, tab, "second").returncode == 3
