"""Installing this build on a host that has no roostd."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from roost_remote import install
from roost_remote.failures import LinkFailure
from roost_remote.transport import Login
from tests.harness.machine import REPOSITORY, wait_for
from tests.harness.sshd import Sshd
from tests.harness.terminal import Terminal
from tests.hosts.conftest import wait_link

ADD = ("roost", "host", "add", "box", "box")


@pytest.fixture
def host(new_machine, machine):
    host = new_machine(PIP_NO_INDEX="1")
    for command in host.bin.iterdir():
        command.unlink()
    (host.bin / "python3").symlink_to(Path(sys.executable).resolve())
    Sshd(host).admit(machine)
    return host


def current_build(host):
    return (host.home / ".local/share/roostd/current").resolve(strict=True)


def test_with_nobody_to_ask_it_says_where_it_looked(machine, host):
    refused = machine.run(*ADD, check=False).stderr
    assert "~/.local/bin" in refused and "roost host connect box --yes" in refused
    assert not (host.home / ".local/share/roostd").exists()


@pytest.mark.parametrize("transport", ["asyncssh", "openssh"])
def test_install_with_no_network_then_update(machine, host, transport):
    machine.run(*ADD, "--transport", transport, "--yes")
    first, pid = current_build(host), host.pid()
    assert psutil.Process(pid).cmdline()[0] == str(first / "bin/python")
    where = host.run(first / "bin/python", "-c", "import roostd; print(roostd.__file__)").stdout
    assert where.startswith(str(first)) and str(REPOSITORY) not in where
    assert host.json("roost", "ls")["tabs"]

    machine.run("roost", "host", "update", "box")
    assert current_build(host) != first
    (link,) = machine.call("host.status")["hosts"]
    assert link["state"] == "connected" and host.pid() != pid
    assert link["connect"]["session_id"] == host.call("session.identify")["session_id"]
    assert (first / "bin/roostd").exists()


def test_an_old_roostd_is_passed_over_and_left_alone(machine, host):
    old = host.write(".local/bin/roostd", script := "#!/bin/sh\necho roostd 0.0.9\n", 0o755)
    terminal = Terminal(machine, *ADD, cols=250)
    terminal.wait_text("0.0.9", "too old", "[y/N]")
    terminal.type("y\n")
    assert terminal.wait_exit() == 0, terminal.text()
    assert f"left {old} alone" in terminal.text()
    assert old.read_text() == script
    assert (host.bin / "roostctl").resolve() == current_build(host) / "bin/roostctl"


def test_a_home_that_cannot_take_it(machine, host):
    host.write(".local/share/roostd", "a file is in the way")
    refused = machine.run(*ADD, "--yes", check=False).stderr
    assert "cannot install roostd there" in refused and ".local/share/roostd" in refused


async def test_with_no_python_it_says_what_to_install():
    class BareShell:
        async def find_roostd(self):
            return None

        async def run(self, script):
            return ""

    with pytest.raises(LinkFailure, match=r"no Python 3\.11 or later; install"):
        await install.ensure_roostd(BareShell(), "box", Login(reinstall=True))


OLDER_DAEMON = """
import runpy
from roost_protocol import limits
limits.SESSION_PROTOCOL -= 1
runpy.run_module("roostd", run_name="__main__")
"""


def test_update_restarts_a_daemon_of_an_older_protocol(machine, host):
    host.popen(sys.executable, "-c", OLDER_DAEMON, stderr=subprocess.DEVNULL)
    wait_for(Path(host.socket).exists)
    assert "roost host update box" in machine.run(*ADD, "--yes", check=False).stderr
    machine.run("roost", "host", "update", "box")
    wait_link(machine, state="connected")
