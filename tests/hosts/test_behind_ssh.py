"""A tab that runs a plain ssh, and the advice that makes its destination a host."""

import getpass
import shlex
import subprocess

import pytest

from roost_remote.logins import read_login
from roost_remote.targets import parse_target
from tests.harness.machine import program, wait_for
from tests.harness.sshd import PasswordServer, Sshd
from tests.hosts.conftest import fleet_tabs


@pytest.mark.parametrize(
    "line",
    [
        "box",
        "-tAp2222 me@box.example tmux -l other",
        "-l first second@box -p 23 -o Port=24",
        "first@box -l second",
        "-o 'User me' -oport=2200 -L 80:x:80 -i key box",
        "ssh://me@box:2022",
        "-p 2022 me@::1",
        "me@corp.example@box",
        "-- box -p 99",
    ],
)
def test_a_command_line_is_read_as_ssh_reads_it(line):
    arguments = shlex.split(line)
    command = [program("ssh"), "-G", "-F", "/dev/null", *arguments]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    theirs = dict(row.partition(" ")[::2] for row in said.splitlines())
    target = read_login(["/usr/bin/ssh", *arguments]).target
    ours = (target.user or getpass.getuser(), target.host, str(target.port or 22))
    assert ours == (theirs["user"], theirs["hostname"], theirs["port"])
    assert parse_target(str(target)) == target


@pytest.mark.parametrize("line", ["", "-N box", "-W a:22 box", "-p", "-p x box", "-Z box", "me@"])
def test_what_opens_no_session_is_no_login(line):
    assert read_login(["ssh", *line.split()]) is None


def test_only_the_options_that_reach_the_host_are_repeated():
    login = read_login(shlex.split("ssh -i 'my key' -J hop -o SetEnv=TOKEN=hunter2 box"))
    assert login.settings == ('IdentityFile "my key"', "ProxyJump hop")


@pytest.mark.parametrize(
    ("line", "target"),
    [
        ("-p 60001 me@box -- tmux -u", "me@box"),
        ("--predict never --ssh=ssh -p 2222 --no-init box", "ssh://box:2222"),
        ("--ssh ssh -l me box", "me@box"),
    ],
)
def test_mosh_is_read_too(line, target):
    assert str(read_login(["mosh-client", f"-# {line} |", "::1", "60001"]).target) == target


def advice(machine, tab):
    return wait_for(
        lambda: machine.call("tab.why", tab_id=tab).get("behind_ssh"), lambda: machine.screen(tab)
    )


@pytest.mark.slow
def test_the_advice_adds_the_host_and_then_names_it(new_machine):
    client, sshd, me = new_machine(), Sshd(new_machine()), getpass.getuser()
    sshd.admit(client, "box").admit(client, "127.0.0.1")
    config, tab = client.home / ".ssh/config", client.start().shell()
    assert "behind_ssh" not in client.json("roost", "why", tab)

    client.type(tab, f"ssh -F {config} -l {me} 127.0.0.1 -tp{sshd.port} 'echo in$((1+1)); cat'\r")
    client.wait_text(tab, "in2")
    command = f"roost host add host-127-0-0-1 ssh://{me}@127.0.0.1:{sshd.port}"
    for verb in (("why", tab), ("doctor",)):
        said = client.run("roost", *verb).stdout
        assert f"`{command}`" in said and "only hooks is invisible" in said and str(config) in said
    assert "connected" in client.run(*shlex.split(command)).stdout
    there = len(fleet_tabs(client))
    client.run(*shlex.split(advice(client, tab)["command"]))
    wait_for(lambda: len(fleet_tabs(client)) == there + 1)

    # The same account under another name.
    client.run("roost", "host", "remove", "host-127-0-0-1")
    client.run("roostctl", "host", "add", "my box", "box")
    key, known = config.with_name("id_ed25519"), config.with_name("known_hosts")
    options = f"-i {key} -o UserKnownHostsFile={known} -p {sshd.port}"
    other = client.open("sh", "-c", f"ssh {options} 127.0.0.1 cat; true")
    assert advice(client, other)["command"] == "roostctl --host 'my box' tab open"

    client.type(tab, "\x04")
    client.wait_tab(tab, shell_state="at_prompt")
    assert "behind_ssh" not in client.json("roost", "why", tab)


@pytest.mark.slow
def test_under_sshpass_and_mosh(new_machine):
    client = new_machine().start()
    sshd = Sshd(new_machine()).admit(client)
    PasswordServer(new_machine(), "password").admit(client, "guarded")
    ssh = ("ssh", "-F", str(client.home / ".ssh/config"))

    tab = client.open(program("sshpass"), "-p", "hunter2", *ssh, "-l", r"corp\me", "guarded", "cat")
    assert advice(client, tab)["command"] == r"roost host add guarded 'corp\me@guarded'"
    assert "hunter2" not in client.run("roost", "doctor").stdout

    mosh = (program("mosh"), f"--ssh={' '.join(ssh)} -p {sshd.port}", "box", "--")
    tab = client.open("env", "LC_ALL=C.UTF-8", *mosh, "sh", "-c", "echo in$((1+1)); read x")
    client.wait_text(tab, "in2")
    far = advice(client, tab)
    client.type(tab, "\r")
    assert (
        far["command"] == f"roost host add box ssh://box:{sshd.port}" and "mosh" in far["problem"]
    )
    wait_for(lambda: tab not in client.tabs())
