import getpass
import json

import pytest

from tests.harness.sshd import Sshd, make_key


@pytest.fixture
def host(new_machine):
    host = new_machine()
    host.write(".claude/settings.json", '{"model": "opus"}\n')
    host.configure("# mine\nagent-hooks = off\n")
    return Sshd(host)


def client_of(new_machine, host, key, **options):
    client = new_machine()
    client.configure(f"agent-hooks = {key}\n" if key else "")
    host.admit(client, **options)
    client.start().run("roostctl", "host", "add", "--label", "box", "--target", "box")
    return client


def key_of(host):
    return (host.machine.home / ".config/roost/config.conf").read_text()


def test_connecting_starts_the_daemon_and_raises_a_host_that_is_off(new_machine, host):
    client = client_of(new_machine, host, "claude")
    assert "wired hooks for claude" in client.run("roostctl", "host", "connect", "box").stdout

    assert key_of(host) == "# mine\nagent-hooks = claude\n"
    settings = json.loads((host.machine.home / ".claude/settings.json").read_text())
    assert settings["model"] == "opus"
    assert "agent-hook claude" in settings["hooks"]["Stop"][0]["hooks"][0]["command"]
    assert f"{getpass.getuser()}@" in host.machine.run("roostctl", "agent", "status").stdout
    (status,) = client.json("roostctl", "host", "status")["hosts"]
    assert (status["state"], status["tabs"]) == ("connected", 1)

    client.run("roostctl", "host", "disconnect", "box")
    assert "wired" not in client.run("roostctl", "host", "connect", "box").stdout
    client.run("roostctl", "host", "remove", "box")
    assert client.json("roostctl", "host", "list") == {"hosts": []}
    assert host.machine.tabs()


@pytest.mark.parametrize("key", ["off", ""])
def test_a_client_with_no_list_changes_nothing(new_machine, host, key):
    client_of(new_machine, host, key).run("roostctl", "host", "connect", "box")
    assert key_of(host) == "# mine\nagent-hooks = off\n"
    assert (host.machine.home / ".claude/settings.json").read_text() == '{"model": "opus"}\n'


def test_turning_a_client_off_never_lowers_a_host(new_machine, host):
    client = client_of(new_machine, host, "off")
    client.run("roostctl", "host", "connect", "box")
    raised = client.json("roostctl", "agent", "set", "claude")
    assert raised["hosts"][0]["result"]["wired"] == ["claude"]
    client.run("roostctl", "agent", "set", "off")
    assert "agent-hooks = claude" in key_of(host)


def test_two_clients_at_once_both_win(new_machine, host):
    clients = [client_of(new_machine, host, key) for key in ("pi", "claude")]
    runs = [client.popen("roostctl", "host", "connect", "box", "--json") for client in clients]
    hosts = [json.loads(run.communicate()[0])["host"] for run in runs]
    assert hosts[0]["connect"]["session_id"] == hosts[1]["connect"]["session_id"]
    assert "agent-hooks = claude, pi" in key_of(host)


def test_an_unknown_host_key_is_refused_with_the_fix(new_machine, host):
    client = client_of(new_machine, host, "claude", known=False)
    refused = client.run("roostctl", "host", "connect", "box", check=False)
    assert refused.returncode == 1
    assert "SHA256:" in refused.stderr and "ssh box" in refused.stderr
    assert "off" in key_of(host)


def test_a_changed_host_key_is_refused_with_the_fix(new_machine, host):
    host.host_key = make_key(host.machine.home / "sshd/former")
    client = client_of(new_machine, host, "claude")
    refused = client.run("roostctl", "host", "connect", "box", check=False)
    assert "has changed" in refused.stderr and "ssh-keygen -R" in refused.stderr


@pytest.mark.parametrize(
    ("label", "target"),
    [("local", "a"), (" ", "a"), ("a:b", "a"), ("a", ""), ("a", "-oProxyCommand=x"), ("a", "b:22")],
)
def test_bad_labels_and_targets(daemon, label, target):
    assert daemon.refusal("host.add", label=label, target=target) == "invalid-param"
