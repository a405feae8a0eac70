"""A link outlasts a hung host, a local restart and the user's ssh-agent."""

import os
import signal
import socket
import time
from pathlib import Path

import pytest

from roost_protocol import paths
from roost_remote.agent_socket import choose_agent
from tests.harness.machine import wait_for
from tests.harness.sshd import Sshd, start_agent
from tests.hosts.conftest import connect, fleet_tabs, link_status, wait_link


@pytest.mark.slow
@pytest.mark.parametrize("first_release", [False, True])
def test_a_suspended_daemon_goes_stale_and_recovers(new_machine, request, first_release):
    client, host = new_machine(), new_machine()
    if first_release:
        host.install(request.getfixturevalue("release").scripts)
    connect(client, host)
    pid, generation = host.pid(), link_status(client)["generation"]
    events = client.client().subscribe(all_hosts=True)
    os.kill(pid, signal.SIGSTOP)
    try:
        began = time.monotonic()
        changed = next(event for event in events if event["event"] == "host.changed")
        assert time.monotonic() - began < 20
        assert "daemon is not answering" in changed["data"]["host"]["reason"]
        assert fleet_tabs(client)["box:1"]["stale"]
    finally:
        os.kill(pid, signal.SIGCONT)
    wait_link(client, state="connected", generation=generation)  # With no new login.
    assert not fleet_tabs(client)["box:1"]["stale"]


@pytest.mark.slow
def test_rows_stay_through_a_local_restart(fleet):
    client = fleet.client
    ref = f"box:{fleet.host.open('cat', title='far')}"
    wait_for(lambda: ref in fleet_tabs(client))
    fleet.relay.state = "cut"
    client.stop()
    row = fleet_tabs(client.start())[ref]
    assert (row["title"], row["stale"]) == ("far", True)
    fleet.relay.state = "open"
    wait_for(lambda: not fleet_tabs(client)[ref]["stale"])
    client.call("host.disconnect", id="box")
    client.stop()
    assert ref not in fleet_tabs(client.start())


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["asyncssh", "openssh"])
def test_a_refused_link_takes_up_a_new_agent(new_machine, transport):
    client = new_machine().start()
    Sshd(new_machine()).admit(client)
    key = client.home / ".ssh/id_ed25519"
    old, new = (start_agent(client, name, key) for name in ("old", "new"))
    key.unlink()
    client.run("roost", "host", "add", "box", "box", "--transport", transport, SSH_AUTH_SOCK=old)
    client.stop()
    os.unlink(old)
    wait_link(client.start(), detail="auth")
    (link := client.home / "link").symlink_to(new)
    link.replace(Path(client.socket).with_name("agent.sock"))  # The daemon mends a missing one.
    wait_link(client, state="connected")


def test_the_newer_live_agent_is_chosen(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("a").resolve()
    monkeypatch.setattr(paths, "run_dir", lambda: str(folder))
    lent, newest = str(folder / "lent"), str(folder / "newest")
    with socket.create_server(lent, family=socket.AF_UNIX):
        assert choose_agent(lent, 0) == lent
        (folder / "agent.sock").symlink_to(newest)
        with socket.create_server(newest, family=socket.AF_UNIX):
            assert choose_agent(lent, 0) == choose_agent(None, time.time() + 1) == newest
            assert choose_agent(lent, time.time() + 1) == lent
        assert choose_agent(lent, 0) == lent
    assert choose_agent(lent, 0) is None
