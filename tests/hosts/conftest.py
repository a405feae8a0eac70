from types import SimpleNamespace

import pytest

from tests.harness.machine import wait_for
from tests.harness.relay import Relay
from tests.harness.sshd import Sshd


def link_status(client, label="box"):
    return client.call("host.status", id=label)["hosts"][0]


def wait_link(client, label="box", **expected):
    def matching():
        status = link_status(client, label)
        return expected.items() <= status.items() and status

    return wait_for(matching, lambda: link_status(client, label))


def fleet_tabs(client):
    return {tab["ref"]: tab for tab in client.json("roost", "ls")["tabs"]}


def connect(client, host, label="box"):
    sshd = Sshd(host)
    relay = Relay(client, sshd.port)
    sshd.admit(client, label, port=relay.port)
    client.run("roost", "host", "add", label, label)
    return relay


@pytest.fixture
def fleet(new_machine):
    """A client that is connected to `box`, through a relay."""
    client, host = new_machine(), new_machine()
    return SimpleNamespace(client=client, host=host, relay=connect(client, host))
