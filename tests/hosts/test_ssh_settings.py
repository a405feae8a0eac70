"""The user's ssh config means to us what it means to `ssh`."""

import base64
import socket

import pytest

from roost_remote.builtin_gaps import needs_openssh
from roost_remote.resolve import resolve, resolve_hops
from roost_remote.targets import SshTarget
from tests.harness.machine import PATIENCE_SECONDS, program, wait_for
from tests.harness.ports import own_port
from tests.harness.sshd import Sshd
from tests.hosts.conftest import link_status
from tests.hosts.test_transports import User

BOX = SshTarget("box")


@pytest.fixture
def config(tmp_path, monkeypatch):
    program("ssh")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    return tmp_path / ".ssh/config"


@pytest.mark.parametrize(
    ("text", "lacking"),
    [
        ("ServerAliveInterval 1m\nLocalForward 8000 /run/far.sock", None),
        ("Host other\nControlMaster auto", None),
        ("ControlMaster auto", "ControlMaster"),
        ("DynamicForward 1080", "DynamicForward"),
        ("Host box\nProxyJump gate\nHost gate\nPKCS11Provider /a.so", "PKCS11Provider for gate"),
        ("IdentityFile ~/.ssh/token", "the security key ~/.ssh/token"),
    ],
)
async def test_what_needs_openssh(config, text, lacking):
    body = base64.b64encode(b"openssh-key-v1\0...sk-ssh-ed25519@openssh.com").decode()
    armour = "-----{} OPENSSH PRIVATE KEY-----\n"
    config.with_name("token").write_text(f"{armour.format('BEGIN')}{body}\n{armour.format('END')}")
    config.write_text(text)
    assert needs_openssh(await resolve_hops(BOX, None)) == lacking


async def test_tokens_and_the_default_known_hosts(config):
    config.write_text('HostName far\nUser me\nIdentityFile "/a b/%r@%h"\nProxyCommand nc %n %p')
    settings = await resolve(BOX)
    assert settings.every("identityfile") == ["/a b/me@far"]
    assert settings.text("proxycommand") == "nc box 22"
    assert settings.paths("userknownhostsfile", "")[0] == "~/.ssh/known_hosts"


async def test_jump_hosts_in_a_circle(config):
    config.write_text("Host box\nProxyJump gate\nHost gate\nProxyJump box")
    with pytest.raises(ValueError, match="loop"):
        await resolve_hops(BOX, None)


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["asyncssh", "openssh"])
def test_times_with_units_and_local_forwards(new_machine, transport):
    user = User(new_machine(), transport)
    box = Sshd(new_machine()).admit(user.machine)
    port, path = own_port(user.machine), user.machine.home / "near.sock"
    far = f"127.0.0.1:{box.port}"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ends = (f"127.0.0.1:{taken.getsockname()[1]}", port, path)
        user.set("".join(f"LocalForward {end} {far}\n" for end in ends))
        user.set("ServerAliveInterval 1m\nRekeyLimit 1G 1h\nExitOnForwardFailure yes")
        # As in Debian's system config, which a throwaway HOME does not read.
        user.set("SendEnv LANG LC_*\nGSSAPIAuthentication yes\nKexAlgorithms -diffie-hellman-*")
        user.set('SetEnv NOTE="it\'s #1"\nCompression yes\nAddressFamily inet')
        user.connects()

    for family, address in ((socket.AF_INET, ("127.0.0.1", port)), (socket.AF_UNIX, str(path))):
        with socket.socket(family) as near:
            near.settimeout(PATIENCE_SECONDS)
            near.connect(address)
            assert near.recv(4) == b"SSH-", user.status()
    user.machine.run("roost", "host", "disconnect", "box")
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)

        def is_free():
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                return False
            return True

        wait_for(is_free)


@pytest.mark.slow
def test_openssh_is_chosen_unaided_and_says_so(new_machine):
    user = User(client := new_machine(), None)
    Sshd(new_machine()).admit(client)
    user.set(f"ControlMaster auto\nControlPath {client.home}/master")
    client.run("roost", "host", "add", "box", "box")
    said = client.run("roost", "host", "status").stdout
    assert "uses the openssh transport, since asyncssh lacks ControlMaster" in said
    assert not (client.home / "master").exists()  # It would end with our link.


@pytest.mark.slow
def test_with_no_ssh_asyncssh_reads_the_config(new_machine):
    client = new_machine(ROOST_SSH_BIN="/nonexistent/ssh")
    Sshd(new_machine()).admit(client)
    client.run("roost", "host", "add", "box", "box")
    assert link_status(client)["state"] == "connected"
