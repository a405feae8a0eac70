"""Nothing is lost when the world around the daemon fails."""

import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from roost_protocol import RoostError
from roostd.daemon.hooks import spool
from tests.daemon.test_survival import crash
from tests.harness import scripted
from tests.harness.machine import is_running, program, wait_for
from tests.harness.steady import (
    copy_package,
    idle_keeper,
    stopped,
    wait_answering,
    wait_prompt,
    wait_wired,
)

pytestmark = pytest.mark.slow


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def check_named(machine, name):
    return next((it for it in machine.call("doctor.check")["checks"] if it["id"] == name), None)


@pytest.mark.parametrize(
    "name",
    [
        "run/keeper.sock",
        "run/roost.sock",
        "run",
        "spool",
        "spool/bell",
        "shell",
        "tab-wiring",
        "state.lock",
        "state.db",
    ],
)
def test_what_is_deleted_is_made_again_and_nothing_ends(daemon, name):
    tab = scripted.start(daemon)
    pid = scripted.pid_of(daemon, tab)
    wait_wired(daemon)
    with stopped(daemon.pid()):  # Or it may refill a folder that is only half deleted.
        delete(daemon.state / name)
    assert len(daemon.json("roost", "ls")["tabs"]) == 2
    wait_for((daemon.state / name).exists)
    assert daemon.run("roost", "send", tab, "one", "--wait").stdout == "re: one\n"
    wait_for((daemon.state / "run/keeper.sock").exists)
    delete(daemon.state / "run/keeper.sock")
    daemon.run("roostctl", "session", "restart")
    assert daemon.run("roost", "send", tab, "two", "--wait").stdout == "re: two\n"
    assert is_running(pid)


def test_the_very_next_hook_outlasts_the_spools_deletion(daemon):
    tab, pid = daemon.open("cat"), daemon.pid()
    os.kill(pid, signal.SIGSTOP)
    delete(daemon.state / "spool")
    assert daemon.hook(tab, "UserPromptSubmit") == {}
    os.kill(pid, signal.SIGCONT)
    daemon.wait_lifecycle(tab, "working")


def test_a_crash_with_no_socket_for_the_keeper(daemon):
    tab, process = scripted.start(daemon), psutil.Process(daemon.pid())
    daemon.run("roost", "send", tab, "before", "--wait")
    process.suspend()
    delete(daemon.state / "run")
    process.kill()
    wait_for(lambda: daemon.log().count("started") == 2, daemon.log)
    assert daemon.run("roost", "send", tab, "one", "--wait").stdout == "re: one\n"


@pytest.mark.parametrize(
    "text", ["#!/no/such/interpreter\n", "#!/bin/sh\nexit 1\n", "#!/bin/sh\nsleep 6; exit 1\n"]
)
def test_tabs_and_agents_outlast_a_shell_that_cannot_run(daemon, text):
    scripted.install(daemon, "claude")
    tab = daemon.shell(title="mine")
    daemon.type(tab, "claude\r")
    daemon.wait_tab(tab, hook_active=True)
    daemon.run("roost", "send", "mine", "hello", "--wait")
    daemon.stop()
    daemon.run("roostctl", "session", "start", SHELL=str(daemon.write("broken", text, 0o755)))
    wait_for(lambda: not daemon.tabs())
    assert "$SHELL" in check_named(daemon, "tab.reopening")["fix"]
    daemon.stop()
    assert list(daemon.start().tabs()) == ["1", tab]
    # A shell that hangs first cannot show that the launch is the same, which leaves an offer.
    daemon.wait_text(tab, "claude --resume" if "sleep" in text else "ready --resume")


@pytest.mark.parametrize("status", [0, 1])
def test_every_tab_returns_after_a_shutdown_however_it_exits(daemon, status):
    script = f"trap 'exit {status}' TERM; echo on; while :; do read x; done"
    tabs = [daemon.open("sh", "-c", script) for _ in range(2)]
    left = daemon.shell()
    for tab in tabs:
        daemon.wait_text(tab, "on")
    daemon.type(left, "false; exit\r")
    wait_for(lambda: left not in daemon.tabs())
    for tab in ("1", tabs[0]):
        daemon.type(tab, "echo typed$?\r")
    daemon.wait_text("1", "typed0")
    wait_prompt(daemon, "1")  # On its way there, bash may put a signal off until the next key.
    pid = daemon.pid()
    for child in daemon.keeper().children():
        child.send_signal(signal.SIGHUP if child.name() == "bash" else signal.SIGTERM)
    wait_for(lambda: not daemon.tabs())
    os.kill(pid, signal.SIGTERM)
    wait_for(lambda: not daemon.processes())
    assert list(daemon.start().tabs()) == ["1", *tabs]


def test_only_the_op_that_needs_a_stopped_keeper_waits(daemon):
    closing, busy, keeper = daemon.open("cat"), daemon.open("cat"), idle_keeper(daemon)
    keeper.suspend()
    opening = daemon.popen("roostctl", "tab", "open", "--title", "late")
    wait_for(lambda: psutil.Process(opening.pid).net_connections("unix"))
    daemon.call("tab.resize", tab_id=busy, cols=50, rows=10)  # So that it has a screen to keep.
    daemon.call("tab.close", tab_id=closing)
    daemon.type(busy, "still here\r")
    daemon.wait_text(busy, "still here\nstill here")
    assert (opening.poll(), "keeper has gone" in daemon.log()) == (None, False)
    keeper.resume()
    assert opening.wait() == 0
    crash(daemon)
    assert [tab["title"] == "late" for tab in daemon.tabs().values()] == [False, False, True]


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.parametrize("used_up_by", ["tabs", "a lower limit"])
def test_with_no_descriptors_left_a_tab_can_still_be_closed(daemon, used_up_by):
    tab, process = daemon.open("cat", title="mine"), psutil.Process(daemon.pid())
    ceiling = process.rlimit(psutil.RLIMIT_NOFILE)[1]
    highest = max(map(int, os.listdir(f"/proc/{process.pid}/fd")))
    room = 40 if used_up_by == "tabs" else 1
    process.rlimit(psutil.RLIMIT_NOFILE, (highest + room, ceiling))
    while (
        opened := daemon.run("roostctl", "tab", "open", "--", "cat", check=False)
    ).returncode == 0:
        if used_up_by != "tabs":
            daemon.client()
    assert "descriptors" in opened.stderr
    for _ in range(6 * (used_up_by != "tabs")):
        daemon.raw_socket()
    daemon.run("roostctl", "tab", "close", "--tab", "mine")
    process.rlimit(psutil.RLIMIT_NOFILE, (ceiling, ceiling))
    assert tab not in [it["id"] for it in daemon.json("roost", "ls")["tabs"]]


def test_an_installation_that_is_moved(machine, tmp_path):
    copy_package(tmp_path / "old")
    machine.run("roostctl", "session", "start", PYTHONPATH=str(tmp_path / "old"))
    (tmp_path / "old").rename(tmp_path / "new")
    assert machine.hook(machine.shell(), "UserPromptSubmit") == {}
    machine.wait_lifecycle("2", "working")
    assert "session restart" in check_named(machine, "daemon.installation")["fix"]
    machine.keeper().kill()
    wait_for(lambda: "the keeper has gone" in machine.log())
    machine.shell()
    machine.run("roostctl", "session", "restart")
    assert len(machine.tabs()) == 3


def test_the_whole_state_folder_is_made_again(daemon):
    tab = scripted.start(daemon)
    daemon.run("roost", "send", tab, "one", "--wait")
    (daemon.state / "run/agent.sock").symlink_to("/an/agent")
    (daemon.state / "run/roost.sock").unlink()
    wait_answering(daemon)
    daemon.state.rename(daemon.home / "trash")
    wait_for((daemon.state / "run/agent.sock").is_symlink)
    wait_for((daemon.state / "run/keeper.sock").exists)
    assert os.readlink(daemon.state / "run/agent.sock") == "/an/agent"
    daemon.run("roostctl", "session", "restart")
    assert daemon.run("roost", "read", tab).stdout == "re: one\n"


def test_a_stopped_keeper_is_named_and_holds_up_no_repair_or_stop(daemon):
    keeper = idle_keeper(daemon)
    keeper.suspend()
    for _ in range(2):
        with stopped(daemon.pid()):
            delete(daemon.state / "run")
        assert daemon.json("roost", "ls")["tabs"]
    assert f"kill -CONT {keeper.pid}" in daemon.run("roost", "doctor", check=False).stdout
    daemon.stop()
    wait_for(lambda: not daemon.processes(), daemon.commands)


def test_a_daemon_that_was_started_needlessly_does_not_outlive_a_stop(daemon):
    slow_to_load = """import os, signal, sys
if sys.orig_argv[-2:] == ["-m", "roostd"]:
    open(os.path.expanduser("~/loading"), "w").close()
    signal.pause()"""
    site = daemon.write("site/sitecustomize.py", slow_to_load).parent
    first = psutil.Process(daemon.call("identify")["pid"])
    first.suspend()
    delete(daemon.state / "run/roost.sock")
    client = daemon.popen("roost", "ls", env=daemon.env | {"PYTHONPATH": str(site)})
    wait_for((daemon.home / "loading").exists)
    first.resume()
    assert client.wait() == 0
    daemon.stop()
    wait_for(lambda: not daemon.processes(), daemon.commands)


def test_the_keeper_says_why_it_cannot_start_a_daemon(daemon):
    python = daemon.write("python", f'#!/bin/sh\nrm "$0"; exec {sys.executable} "$@"\n', 0o755)
    daemon.call("session.restart", python=str(python))
    wait_for(lambda: "if roostd was moved" in daemon.log(), daemon.log)
    assert len(daemon.start().tabs()) == 1


@pytest.mark.parametrize("fault", ["full", "read-only"])
def test_a_start_where_nothing_can_be_written(machine, fault):
    if os.getuid() or subprocess.run([program("unshare"), "-m", "true"]).returncode:
        pytest.skip("cannot mount a file system")
    spoil = {"full": "cat /dev/zero >$S/filler", "read-only": "mount -o remount,ro $S"}[fault]
    mend = {"full": "rm $S/filler", "read-only": "mount -o remount,rw $S"}[fault]
    machine.state.mkdir(parents=True)
    script = f"""S={machine.state}; mount -t tmpfs -o size=2m,mode=700 none $S
        roostctl session start; roostctl tab open --title mine; roostctl session stop
        {spoil}; echo spoilt; roostctl session start; roostctl session status; roostctl tab list
        roostctl session stop; {mend}; echo mended; roostctl session start; roostctl tab list"""
    done = machine.run("unshare", "-m", "sh", "-c", f"exec 2>&1; {script}")
    spoilt, _, mended = done.stdout.partition("spoilt")[2].partition("mended")
    assert ("mine" in spoilt and "space" in spoilt) if fault == "full" else "Read-only" in spoilt
    assert "mine" in mended


@pytest.mark.parametrize(
    "function", [spool.LOOK_IN_PROC, spool.LOOK_WITH_PS][sys.platform != "linux" :]
)
def test_the_hook_script_finds_a_processs_parent_and_name(machine, function):
    shown = machine.run("sh", "-c", f'{function}; look_at $$ && echo "$parent $name"').stdout
    assert shown == f"{os.getpid()} sh\n"


def test_the_first_releases_keeper_loses_no_tab_with_its_socket(machine, release):
    machine.run(release.scripts / "roostctl", "session", "start")
    tab, socket = scripted.start(machine), machine.state / "run/keeper.sock"
    pid, old = scripted.pid_of(machine, tab), machine.keeper()
    socket.rename(socket.with_name("away"))
    assert "would end" in machine.run("roostctl", "session", "restart", check=False).stderr
    socket.with_name("away").rename(socket)
    machine.run("roostctl", "session", "restart")

    socket.unlink()
    wait_for(lambda: not is_running(old.pid))
    machine.run("roostctl", "session", "restart")
    assert machine.run("roost", "send", tab, "one", "--wait").stdout == "re: one\n"
    assert is_running(pid)


def test_a_padded_title_does_not_widen_the_list(daemon):
    daemon.open("cat", title="Ready" + " " * 70)
    listed = daemon.run("roost", "ls").stdout
    assert "Ready" in listed and " " * 30 not in listed


def test_what_finds_no_descriptor_names_the_cure(daemon):
    client, process = daemon.client(), psutil.Process(daemon.pid())
    tab = daemon.open("sh", "-c", "while sleep 0.3; do echo tick; done")
    allowed = process.rlimit(psutil.RLIMIT_NOFILE)
    client.call("identify")
    process.rlimit(psutil.RLIMIT_NOFILE, (3, allowed[1]))
    with pytest.raises(RoostError, match="busy: the daemon is out of file descriptors"):
        client.call("tab.write", tab_id=tab, data="aGk=")
    wait_for(lambda: "out of file descriptors: close some tabs" in daemon.log(), daemon.log)
    process.rlimit(psutil.RLIMIT_NOFILE, allowed)
    daemon.type(tab, "again")
    daemon.wait_text(tab, "again")
