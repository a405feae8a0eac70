import os
import signal
import socket
import sys

import psutil
import pytest

from roostd.features.ports import sockets
from tests.harness.machine import wait_for
from tests.harness.ports import own_port

# Greets, reads to the end, and only then sends it all back.
SERVER = """
import os, socket, sys, threading
address, port = sys.argv[1], int(sys.argv[3])
server = socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else 2)
def serve(peer):
    with peer:
        peer.sendall(b"hello\\n")
        peer.sendall(peer.makefile("rb").read())
with open(sys.argv[2], "w") as note:
    print(server.getsockname()[1], os.getpid(), file=note)
while True:
    threading.Thread(target=serve, args=[server.accept()[0]]).start()
"""


def serve(machine, tab, address="127.0.0.1", form="{} &"):
    """Start a silent server from the tab's shell, and return its port and pid."""
    note = machine.write("port", "")
    script = machine.write("server.py", SERVER)
    command = f"{sys.executable} {script} {address} {note} {own_port(machine)}"
    machine.type(tab, form.format(command) + "\r")
    return map(int, wait_for(lambda: note.read_text().split()))


@pytest.mark.parametrize(
    ("address", "form"),
    [("127.0.0.1", "env -i {}"), ("::1", "(setsid {} >/dev/null 2>&1 &)")],
)
def test_a_tab_shows_its_server_until_that_exits(daemon, address, form):
    tab = daemon.shell()
    port, pid = serve(daemon, tab, address, form)
    (shown,) = wait_for(lambda: daemon.tab(tab).get("ports"))
    assert (shown["port"], shown["addresses"], shown["pid"]) == (port, [address], pid)
    assert "ports" not in daemon.tab("1")
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: "ports" not in daemon.tab(tab))


def test_the_command_looks_afresh_and_lists_only_tabs(daemon):
    with socket.create_server(("127.0.0.1", 0)):
        assert daemon.json("roost", "ports")["ports"] == []
        port, _ = serve(daemon, "1")
        assert [(it["tab"], it["port"]) for it in daemon.call("ports.list")["ports"]] == [
            ("1", port)
        ]
    assert str(port) in daemon.run("roost", "ports").stdout


def test_the_portable_way_agrees():
    with socket.create_server(("127.0.0.1", 0)) as server:
        portable = sockets.endpoints_of(psutil.Process(), None)
        assert server.getsockname() in portable
        assert portable == sockets.endpoints_of(psutil.Process(), sockets.read_table())


@pytest.mark.parametrize(
    ("op", "params"),
    [
        ("forward.open", {"host": "box", "port": 3000}),
        ("forward.close", {"local_port": 3000}),
        ("forward.list", {}),
    ],
)
def test_another_machine_cannot_manage_forwards(daemon, op, params):
    client = daemon.client()
    client.call("client.mark_remote")
    with pytest.raises(Exception, match="own user"):
        client.call(op, **params)
