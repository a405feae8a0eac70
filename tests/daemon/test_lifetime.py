import os
import signal
import stat

from tests.harness.machine import is_running, wait_for
from tests.harness.steady import wait_wired


def test_many_starts_at_once_make_one_daemon(machine):
    starts = [machine.popen("roostctl", "session", "start") for _ in range(6)]
    assert [start.wait() for start in starts] == [0] * 6
    assert list(machine.tabs()) == ["1"]
    assert "already-running" in machine.run("roostd").stdout
    assert machine.log().count("started") == 1


def test_the_layout_returns_and_ids_are_never_reused(daemon):
    kept = daemon.open(cwd="/usr", title="kept")
    closed = daemon.open("cat")
    daemon.call("tab.close", tab_id=closed)
    daemon.report(kept, "claim", lifecycle="working")
    stubborn = daemon.open("sh", "-c", "trap '' HUP; echo ready; exec sleep 1000")
    daemon.wait_text(stubborn, "ready")
    pid = daemon.pid()
    assert daemon.call("session.stop") == {
        "reaped": ["1", kept],
        "killed": [stubborn],
        "abandoned": [],
    }
    wait_for(lambda: not is_running(pid) and not daemon.processes())
    assert daemon.run("roostctl", "session", "status", check=False).returncode == 3

    tabs = daemon.start().tabs()
    assert list(tabs) == ["1", kept, stubborn]
    assert (tabs[kept]["title"], tabs[kept]["cwd"], tabs[kept]["hook_active"]) == (
        "kept",
        "/usr",
        False,
    )
    assert int(daemon.open("cat")) > int(stubborn)


def test_sigterm_stops_it_cleanly(machine):
    foreground = machine.popen("roostd")
    wait_for(lambda: os.path.exists(machine.socket))
    foreground.send_signal(signal.SIGTERM)
    assert foreground.wait() == 0
    wait_for(lambda: not machine.processes())


def test_the_keeper_restarts_a_killed_daemon_around_the_same_shell(daemon):
    daemon.type("1", "marker=kept; echo set$marker\r")
    daemon.wait_text("1", "setkept")
    os.kill(daemon.pid(), signal.SIGKILL)
    wait_for(lambda: daemon.log().count("started") == 2)
    daemon.type("1", "echo still$marker\r")
    daemon.wait_text("1", "stillkept")


def test_the_state_is_private(daemon):
    wait_wired(daemon)
    for path in (daemon.state, *daemon.state.rglob("*")):
        assert path.is_symlink() or not stat.S_IMODE(path.stat().st_mode) & 0o077, path


def test_a_state_directory_too_long_for_a_socket(machine):
    machine.env["ROOST_STATE_DIR"] = str(machine.home / ("long" * 30))
    machine.start()
    assert len(machine.json("roost", "ls")["tabs"]) == 1
    run_dir = os.path.dirname(machine.json("roostctl", "identify")["socket_path"])
    machine.stop()
    machine.run("rm", "-r", run_dir)


def test_a_home_shared_with_another_machine(machine):
    machine.state.mkdir(parents=True)
    (machine.state / "machine").symlink_to("another")
    machine.start()
    assert "/machines/" in machine.json("roostctl", "identify")["socket_path"]
    assert not (machine.state / "state.db").exists()
