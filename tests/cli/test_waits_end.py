"""A wait ends at a stop, at its timeout, and when its client goes."""

import json
import os
import signal
import socket
import threading
import time
from contextlib import suppress

import psutil
import pytest

from tests.harness.machine import PATIENCE_SECONDS, wait_for
from tests.hosts.conftest import fleet, wait_link  # noqa: F401

pytestmark = pytest.mark.slow

TIMED = [
    ("roost", "wait-done", "name"),
    ("roost", "send", "name", "hello", "--wait"),
    ("roost", "spawn"),
    ("roostctl", "wait", "--tab", "name", "--state", "idle"),
    ("roostctl", "tab", "prompt", "--tab", "name", "hello"),
]


def busy_tab(daemon):
    tab = daemon.open("sleep", "1000")
    daemon.report(tab, "claim", lifecycle="working")
    return tab


def sockets_of(pid):
    return len(psutil.Process(pid).net_connections("unix"))


def start_waiters(daemon, tab):
    waiters = [
        daemon.popen("roost", "wait-done", tab),
        daemon.popen("roostctl", "wait", "--tab", tab, "--state", "idle", "--no-timeout"),
    ]
    wait_for(lambda: all(sockets_of(waiter.pid) >= 3 for waiter in waiters))
    return waiters


def test_a_stop_ends_every_wait(daemon):
    tab = busy_tab(daemon)
    waiters = [daemon.popen("roost", "send", tab, "hello", "--wait"), *start_waiters(daemon, tab)]
    wait_for(lambda: sockets_of(waiters[0].pid) >= 3)
    daemon.stop()
    for waiter in waiters:
        said = waiter.communicate(timeout=PATIENCE_SECONDS)[1]
        assert waiter.returncode and "was stopped" in said, said
    assert not os.path.exists(daemon.socket)


def test_a_wait_outlasts_a_restart_and_a_crash(daemon):
    waiters = start_waiters(daemon, tab := busy_tab(daemon))
    daemon.run("roostctl", "session", "restart")
    os.kill(daemon.pid(), signal.SIGKILL)
    wait_for(lambda: daemon.run("roostctl", "identify", check=False).returncode == 0)
    daemon.report(tab, lifecycle="finished")
    assert [waiter.wait(PATIENCE_SECONDS) for waiter in waiters] == [0, 0]


@pytest.mark.parametrize("manner", ["silent", "trickling", "full"])
def test_a_timeout_bounds_every_verb(machine, manner):
    server = socket.socket(socket.AF_UNIX)
    machine.cleanups.append(server.close)
    server.bind(path := str(machine.home / "bad.sock"))
    server.listen(0 if manner == "full" else 64)
    over = threading.Event()
    machine.cleanups.append(over.set)

    def trickle():
        with suppress(OSError), server.accept()[0] as peer:
            while not over.wait(0.05):
                peer.send(b" ")

    for _ in TIMED if manner == "trickling" else ():
        threading.Thread(target=trickle, daemon=True).start()
    began = time.monotonic()
    commands = [
        machine.popen(*argv, "--socket", path, "--timeout", "0.5", *["true"] * ("spawn" in argv))
        for argv in TIMED
    ]
    for command in commands:
        said = command.communicate(timeout=PATIENCE_SECONDS)[1]
        assert command.returncode and ("timeout:" in said or "cannot connect" in said), said
    assert time.monotonic() - began < 20  # A call's own limit is 30 s.


@pytest.mark.parametrize("manner", ["pipelined", "half-closed"])
def test_a_client_that_goes_is_noticed(daemon, manner):
    tab, pid = busy_tab(daemon), daemon.pid()
    steady, raw = daemon.client(), daemon.raw_socket()
    steady.call("identify")
    wait = {"id": "1", "op": "turn.wait", "params": {"tab_id": tab, "turn": 1}}
    raw.sendall(f"{json.dumps(wait)}\n".encode() * (2 if manner == "pipelined" else 1))
    if manner == "half-closed":
        raw.shutdown(socket.SHUT_WR)
    for _ in range(3):
        steady.call("identify")
    held = sockets_of(pid)
    raw.close()
    wait_for(lambda: sockets_of(pid) < held)


def test_stopping_a_host_ends_the_waits_on_its_tabs(fleet):  # noqa: F811
    wait_link(fleet.client, state="connected")
    tab = busy_tab(fleet.host)
    waiters = start_waiters(fleet.client, f"box:{tab}")
    fleet.client.run("roostctl", "tab", "dump", "--tab", f"box:{tab}")
    fleet.host.stop()
    for waiter in waiters:
        said = waiter.communicate(timeout=PATIENCE_SECONDS)[1]
        assert waiter.returncode and "on box was stopped" in said, said
