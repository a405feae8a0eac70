import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from roostd.system.limits import MAX_FORWARDED_CONNECTIONS
from tests.cli.test_attach import ASKS_COLORS, check_colors_reach
from tests.features.test_ports import serve
from tests.harness.machine import PATIENCE_SECONDS, wait_for
from tests.harness.ports import own_port
from tests.harness.relay import Relay
from tests.harness.sshd import Sshd
from tests.hosts.conftest import connect, fleet_tabs, wait_link
from tests.ui.conftest import Ui

pytestmark = pytest.mark.slow


def dial(port, address="127.0.0.1"):
    return socket.create_connection((address, port), PATIENCE_SECONDS)


def echoes(port, data=b"ping", address="127.0.0.1"):
    with dial(port, address) as peer, peer.makefile("rb") as reply:
        assert reply.readline() == b"hello\n"
        peer.sendall(data)
        peer.shutdown(socket.SHUT_WR)
        return reply.read() == data


def forward(client, port, local_port=0):
    done = client.json("roost", "forward", "box", port, "--local-port", local_port)
    return done["forward"]["local_port"]


@pytest.mark.parametrize(("transport", "address"), [("asyncssh", "127.0.0.1"), ("openssh", "::1")])
def test_a_forward_lasts_until_it_is_stopped(new_machine, transport, address):
    client, host = new_machine(), new_machine()
    sshd = Sshd(host)
    relay = Relay(client, sshd.port)
    sshd.admit(client, "box", port=relay.port)
    client.run("roost", "host", "add", "box", "box", "--transport", transport)
    port, _ = serve(host, "1", address)
    assert [(it["tab"], it["port"]) for it in client.json("roost", "ports")["ports"]] == [
        ("box:1", port)
    ]
    wait_for(lambda: fleet_tabs(client)["box:1"].get("ports"))
    assert client.call("forward.list")["forwards"] == []  # A host's server alone opens nothing.
    taken = client.run("roost", "forward", "box", port, check=False)  # The two share a loopback.
    assert f"port {port} is in use" in taken.stderr and "--local-port" in taken.stderr

    here = forward(client, port, own_port(client))  # Nothing holds it during the restart.
    assert echoes(here, os.urandom(3_000_000)) and echoes(here, address="::1")
    with dial(here) as peer:
        assert peer.recv(6) == b"hello\n"
        relay.state = "cut"
        with pytest.raises(ConnectionResetError):
            peer.recv(1)
    wait_link(client, state="disconnected")
    relay.state = "open"
    wait_link(client, state="connected")
    assert echoes(here)
    client.run("roostctl", "session", "restart")
    wait_link(client, state="connected")
    assert echoes(here)

    client.run("roost", "forward", "stop", here)
    with pytest.raises(ConnectionRefusedError):
        dial(here)
    assert "Traceback" not in client.log() + host.log()


def test_limits_and_failures(fleet):
    client = fleet.client
    port, _ = serve(fleet.host, "1")
    here = forward(client, port)
    with ThreadPoolExecutor(100) as pool:  # Their windows together would overfill the link.
        assert all(pool.map(echoes, [here] * 100, [bytes(400_000)] * 100))
    with ExitStack() as stack:
        for _ in range(MAX_FORWARDED_CONNECTIONS):
            assert stack.enter_context(dial(here)).recv(6) == b"hello\n"
        with dial(here) as extra, pytest.raises(ConnectionResetError):
            extra.recv(1)
        assert client.screen("box:1")
    assert echoes(here)

    with (
        socket.create_server(("127.0.0.1", 0)) as deaf,
        dial(forward(client, deaf.getsockname()[1])) as peer,
    ):
        peer.settimeout(1)
        with pytest.raises(TimeoutError):
            for _ in range(100):
                peer.sendall(bytes(1_000_000))
        assert echoes(here)

    with pytest.raises(ConnectionResetError), dial(forward(client, own_port(client))) as peer:
        peer.recv(1)
    assert "nothing listens" in client.run("roost", "forward", "ls").stdout
    client.call("host.remove", id="box")
    assert client.call("forward.list")["forwards"] == []
    assert "Traceback" not in client.log() + fleet.host.log()


def test_a_host_of_the_first_release_says_so(new_machine, release):
    client = new_machine()
    connect(client, new_machine().install(release.scripts))
    assert "roost host update box" in client.run("roost", "ports").stderr
    refused = client.run("roost", "forward", "box", own_port(client), check=False)
    assert "roost host update box" in refused.stderr


def test_a_hosts_program_is_told_the_attached_terminals_colors(fleet):
    check_colors_reach(fleet.client, "box:" + fleet.host.open("sh", "-c", ASKS_COLORS))


@pytest.mark.parametrize("cols", [45, 140])
def test_the_ui_shows_forwards_and_stops(fleet, cols):
    client, ui = fleet.client, Ui(fleet.client, cols=cols)
    port, _ = serve(fleet.host, "1")
    ui.wait_focus("1")
    ui.command("w" if cols == 45 else "n")
    ui.wait_text(f":{port}")
    ui.command("P")
    ui.wait_text(f"box:{port}")
    ui.type("\r")
    ui.wait_text("Another port here")  # The two machines share a loopback.
    ui.type("\r")
    (opened,) = wait_for(lambda: ui.pump() or client.call("forward.list")["forwards"])
    assert echoes(opened["local_port"])
    ui.command("P")
    ui.wait_text(f"localhost:{opened['local_port']} → box:{port}")
    ui.type("\r")
    wait_for(lambda: ui.pump() or not client.call("forward.list")["forwards"])
