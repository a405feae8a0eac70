import base64
import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.harness import scripted
from tests.harness.machine import is_running, program, wait_for
from tests.harness.steady import copy_package, wait_prompt
from tests.harness.terminal import Terminal

RELEASED = Path(__file__).parents[1] / "released"
PRINTER = "import time\nwhile not time.sleep(0.02): print(time.time(), 'x' * 2000, flush=True)"


def crash(machine):
    starts = machine.log().count("started")
    os.kill(machine.pid(), signal.SIGKILL)
    wait_for(lambda: machine.log().count("started") > starts, machine.log)


def steady(tabs):
    return {key: tab | {"last_active": 0} for key, tab in tabs.items()}


def turns(machine, tab):
    return [turn.get("outcome") for turn in machine.call("tab.turns", tab_id=tab)["turns"]]


def test_a_crash_under_20_busy_tabs(daemon):
    printers = [daemon.open(sys.executable, "-IS", "-c", PRINTER) for _ in range(18)]
    agent = scripted.start(daemon)
    scripted.prompt(daemon, agent, "ask")
    daemon.wait_lifecycle(agent, "waiting")
    daemon.type("1", "echo from$((1+1))before\r")
    terminal = Terminal(daemon, "roost", "attach", "1")
    terminal.wait_text("from2before")
    # Sampled in the step that also saves the screen.
    daemon.type("1", "read -s\r")
    daemon.wait_tab("1", password_input=True)
    daemon.type("1", "\r")
    daemon.wait_tab("1", password_input=None, shell_state="at_prompt")
    children, before = {p.pid for p in daemon.keeper().children()}, steady(daemon.tabs())

    crash(daemon)
    assert children == {p.pid for p in daemon.keeper().children()} - {daemon.pid()}
    assert steady(daemon.tabs()) == before and "from2before" in daemon.screen("1")
    shown = daemon.screen(printers[0])
    wait_for(lambda: daemon.screen(printers[0]) != shown)
    daemon.type(agent, "y")
    assert daemon.call("turn.wait", tab_id=agent, turn=1)["turn"]["reply"] == "re: ask"
    terminal.press_until("echo $((2+2))after\r", "4after")
    assert "daemon.crashes" in daemon.run("roost", "doctor").stdout


def test_what_happens_while_there_is_no_daemon(daemon):
    gate = f"until [ -e {daemon.home}/gate ]; do sleep 0.05; done"
    agent = scripted.start(daemon)
    scripted.prompt(daemon, agent, f"run {gate}")
    flood = daemon.open("sh", "-c", f"{gate}; seq 400000; touch flooded; cat")
    leaver = daemon.open("sh", "-c", gate)
    # A new daemon cannot start while this lock is held.
    keeper, pid = daemon.keeper(), daemon.pid()
    keeper.suspend()
    os.kill(pid, signal.SIGKILL)
    holder = daemon.popen(
        program("flock"), "-o", daemon.state / "state.lock", "sh", "-c", "echo; read x", stdin=-1
    )
    holder.stdout.readline()
    keeper.resume()

    daemon.write("gate", "")
    wait_for((daemon.home / "flooded").exists)
    wait_for(
        lambda: any(
            b"Stop" in path.read_bytes() for path in (daemon.state / "spool/queue").iterdir()
        )
    )
    wait_for(lambda: "daemons in a row died" in daemon.log())
    assert "has died" in daemon.run("roostctl", "session", "status", check=False).stderr
    holder.communicate("\n")

    daemon.start().wait_text(flood, "400000")
    assert (turns(daemon, agent), daemon.tab(agent)["agent_lifecycle"]) == (["done"], "finished")
    wait_for(lambda: leaver not in daemon.tabs())


def test_a_new_keeper_takes_over_and_can_then_save_the_tabs_itself(daemon):
    agent, old = scripted.start(daemon), daemon.keeper()
    pid = scripted.pid_of(daemon, agent)
    old.kill()
    wait_for(lambda: "the keeper has gone" in daemon.log())
    daemon.open("cat")
    crash(daemon)
    assert scripted.pid_of(daemon, agent) == pid and is_running(pid)
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: agent not in daemon.tabs())


@pytest.mark.parametrize("new_screen_library", [False, True])
def test_an_upgrade_keeps_pids_screens_and_scrollback(machine, tmp_path, new_screen_library):
    copy_package(tmp_path)
    machine.env["PYTHONPATH"] = str(tmp_path)
    machine.start().type("1", "seq 3000; echo pid $$.\r")
    full = machine.open("sh", "-c", r"seq 99; printf '\033[?1049h\033[31mred\033[5;9H'; cat")
    machine.wait_text(full, "red")
    machine.wait_text("1", "3000\npid")
    wait_prompt(machine, "1")

    def screens():
        dumps = [machine.call("tab.dump", tab_id=tab, scrollback=9999) for tab in ("1", full)]
        return dumps, machine.call("tab.dump_resolved", tab_id=full)

    before, children = screens(), {p.pid for p in machine.keeper().children()}
    with (tmp_path / "roostd/__init__.py").open("a") as package:
        package.write('__version__ = "9.0.0"\n')
    with (tmp_path / "roostd/terminal/ghostty.py").open("a") as library:
        library.write('BUILD = "another"\n' * new_screen_library)
    assert "this command is 9.0.0" in machine.run("roost", "doctor").stdout
    machine.run("roostctl", "session", "restart")
    assert machine.call("session.identify")["app_version"] == "9.0.0"
    assert screens() == before and all(map(is_running, children))

    (tmp_path / "roostd/daemon/bus.py").write_text("broken(")
    assert "does not load" in machine.run("roostctl", "session", "restart", check=False).stderr
    assert screens() == before


def test_a_reboot_that_hangs_the_children_up_first(daemon):
    scripted.install(daemon, "claude")
    project = daemon.call("project.create", name="work")["project"]["id"]
    agent = daemon.shell(project_id=project, cwd="/usr", title="mine")
    daemon.type(agent, "claude --model 'opus[1m]' hunter2 --dangerously-skip-permissions\r")
    daemon.wait_text(agent, "ready")
    daemon.call("tab.prompt", tab_id=agent, text="hold")
    session = daemon.tab(agent)["ownership"]["session_id"]
    other, closed = daemon.shell(project_id=project), daemon.shell(project_id=project)
    daemon.type(closed, "exit\r")
    wait_for(lambda: closed not in daemon.tabs())
    daemon.run("roostctl", "session", "restart")  # So that no key was pressed just before the end.

    for child in daemon.keeper().children():
        if child.pid != daemon.pid():
            child.send_signal(signal.SIGHUP)
    wait_for(lambda: not daemon.tabs())
    both = [daemon.keeper(), psutil.Process(daemon.pid())]
    for process in both:
        process.suspend()  # Or the one that goes last may replace the other.
    for process in both:
        process.kill()
    wait_for(lambda: not daemon.processes())
    assert not any(b"hunter2" in path.read_bytes() for path in daemon.state.glob("state.db*"))

    tabs = daemon.start().tabs()
    assert list(tabs) == ["1", agent, other] and (tabs[agent]["title"], tabs[agent]["cwd"]) == (
        "mine",
        "/usr",
    )
    daemon.wait_text(agent, f"ready --resume {session} --model opus[1m] --dangerously-skip")
    assert turns(daemon, agent) == ["died"]

    daemon.configure("resume-agents = off\n")
    daemon.stop()
    daemon.start().wait_tab(agent, shell_state="at_prompt")
    daemon.type(agent, "echo $((1+1))nd\r")
    daemon.wait_text(agent, "2nd")
    assert "resume" not in daemon.screen(agent)


def test_a_full_disk_is_shown_and_loses_nothing_once_there_is_room(daemon):
    process, events = psutil.Process(daemon.pid()), daemon.client().subscribe()
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    tab = daemon.shell(title="unsaved")
    assert "cannot save" in daemon.call("identify")["persist_error"]
    assert daemon.run("roost", "doctor", check=False).returncode == 1
    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    faults = (
        event["data"]["error"]
        for event in events
        if event["event"] == "workspace.durability_changed"
    )
    assert next(faults) and next(faults) is None
    crash(daemon)
    assert daemon.tab(tab)["title"] == "unsaved"


@pytest.mark.parametrize("fault", ["cannot be read", "newer roostd", "read-only"])
def test_a_store_that_cannot_be_used_is_never_overwritten(daemon, fault):
    daemon.stop()
    store = daemon.state / "state.db"
    if fault == "cannot be read":
        store.write_bytes(store.read_bytes()[:100] + os.urandom(9000))
    elif fault == "newer roostd":
        with closing(sqlite3.connect(store)) as database:
            database.execute("PRAGMA user_version=99")
    else:
        store.chmod(0o400)
    before = store.read_bytes()
    tab = daemon.start().shell()
    assert fault in daemon.run("roostctl", "session", "status").stdout
    crash(daemon)
    daemon.type(tab, "echo still$((1+1))\r")
    daemon.wait_text(tab, "still2")
    daemon.stop()
    assert store.read_bytes() == before


@pytest.mark.parametrize("release", sorted(path.name for path in RELEASED.glob("[0-9]*")))
def test_what_a_release_stored_still_opens(machine, release):
    shutil.copytree(RELEASED / release / "config", machine.home / ".config/roost")
    machine.state.mkdir(parents=True)
    shutil.copy(RELEASED / release / "state.db", machine.state)
    assert "persist_error" not in machine.start().call("identify")
    assert [(tab["title"], tab["cwd"]) for tab in machine.tabs().values()] == [
        ("shell", "/"),
        ("api", "/usr"),
    ]
    assert machine.call("tab.turns", tab_id="2", reply_of=1)["turns"][0]["reply"] == "re: hello"
    assert machine.call("host.list")["hosts"][0]["label"] == "box"
    assert machine.json("roostctl", "agent", "status")["allowed"] == ["claude", "codex"]


@pytest.mark.parametrize("shell", [[], ["sh", "-c", "agent; true"]], ids=["alone", "wrapped"])
def test_a_crash_between_the_text_and_its_enter(daemon, shell):
    agent = scripted.install(daemon).open(*(shell or ["agent"]))
    daemon.wait_text(agent, " ready")
    daemon.run("roost", "send", agent, "first", "--wait")
    paused = psutil.Process(scripted.pid_of(daemon, agent))
    paused.suspend()  # With no echo, the Enter is held back.
    sender = daemon.popen("roost", "send", agent, "second", "--wait")
    wait_for(
        lambda: (
            b"second"
            in base64.b64decode(daemon.call("tab.capture_pty_input", tab_id=agent)["data"])
        )
    )
    crash(daemon)
    paused.resume()
    assert sender.communicate()[0] == "re: second\n"
