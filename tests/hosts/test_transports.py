"""One contract for both transports, against real servers."""

import re
import shlex
import sys

import pytest
import trio

from roost_remote import questions
from roost_remote.failures import LinkFailure
from roost_remote.transport import Login
from tests.harness.machine import program, wait_for
from tests.harness.ports import own_port
from tests.harness.sshd import PasswordServer, Sshd, make_key, start_agent
from tests.harness.terminal import Terminal

PIPE_TO_PORT = """
import os, select, socket, sys
print("proxy chatter", file=sys.stderr, flush=True)
server = socket.create_connection((sys.argv[1], int(sys.argv[2])))
other = {0: server.fileno(), server.fileno(): 1}
while data := os.read(source := select.select(other, [], [])[0][0], 65536):
    os.write(other[source], data)
"""


class User:
    def __init__(self, machine, transport):
        self.machine, self.transport = machine, transport
        self.add = ("roost", "host", "add", "box", "box", "--transport", transport)
        self.config = machine.home / ".ssh/config"
        self.known_hosts = machine.home / ".ssh/known_hosts"
        self.key = machine.home / ".ssh/id_ed25519"

    def set(self, text):
        self.config.write_text(f"{text}\n{self.config.read_text()}")

    def status(self):
        return self.machine.call("host.status", id="box")["hosts"][0]

    def connects(self, **env):
        self.machine.start().run(*self.add, **env)
        assert self.status()["state"] == "connected"

    def fails(self, cause):
        done = self.machine.run(*self.add, check=False)
        assert done.returncode == 1
        assert self.status()["detail"] == cause, done.stderr
        return done.stderr

    def answers(self, *dialogue, status=0):
        terminal = Terminal(self.machine, *self.add, cols=250)
        for prompt, answer in dialogue:
            terminal.wait_text(prompt)
            terminal.type(answer + "\n")
        assert terminal.wait_exit() == status, terminal.text()
        return terminal.output.decode() + self.machine.log()


@pytest.fixture(params=["asyncssh", "openssh"])
def user(request, new_machine):
    return User(new_machine(), request.param)


@pytest.fixture
def box(user, new_machine):
    return Sshd(new_machine()).admit(user.machine)


def fingerprint(machine, key):
    return machine.run("ssh-keygen", "-lf", key).stdout.split()[1]


def test_include_comments_and_hashed_known_hosts(user, box):
    lines = user.config.read_text().splitlines()
    user.machine.write(".ssh/d/box", "".join(f"{line} # it's mine\n" for line in lines))
    user.config.write_text(f"Include {user.config.parent}/d/* # the rest\n")
    user.machine.run("ssh-keygen", "-H", "-f", user.known_hosts)
    assert "127.0.0.1" not in user.known_hosts.read_text()
    user.connects()


def test_a_jump_host_gets_the_same_questions(user, box, new_machine):
    jump = Sshd(new_machine(), "LogLevel DEBUG").admit(user.machine, "jump", known=False)
    user.set("Host box\n  ProxyJump jump")
    user.answers((fingerprint(user.machine, jump.machine.home / "sshd/host.pub"), "y"))
    assert f"target 127.0.0.1 port {box.port}" in jump.log.read_text()
    assert jump.host_key.split()[1] in user.known_hosts.read_text()


def test_proxy_command(user, new_machine):
    box = Sshd(new_machine()).admit(user.machine, port=own_port(user.machine))
    proxy = user.machine.write("proxy.py", PIPE_TO_PORT)
    user.set(f"Host box\n  ProxyCommand {sys.executable} {proxy} %h {box.port}")
    user.connects()
    user.machine.run("roost", "host", "disconnect", "box")
    wait_for(lambda: not any(str(proxy) in argv for argv in user.machine.commands().values()))


@pytest.mark.parametrize("configured", [True, False])
def test_identity_agent_wins_over_the_lent_one(user, box, configured):
    agent = start_agent(user.machine, "right", user.key)
    user.key.unlink()
    make_key(other := user.machine.home / "other")
    if configured:
        user.set(f"IdentityAgent {agent}")
    user.connects(SSH_AUTH_SOCK=start_agent(user.machine, "wrong", other) if configured else agent)


def test_an_unknown_key_with_nobody_to_ask(user, box):
    user.known_hosts.write_text("")
    assert "ssh box" in user.fails("unknown-host-key")


@pytest.mark.parametrize(("policy", "dialogue"), [("ask", [("Trust it?", "n")]), ("yes", [])])
def test_an_unknown_key_that_is_not_accepted(user, box, policy, dialogue):
    user.known_hosts.write_text("")
    user.set(f"StrictHostKeyChecking {policy}")
    user.answers(*dialogue, status=1)
    assert (user.status()["detail"], user.known_hosts.read_text()) == ("unknown-host-key", "")


def test_accept_new(user, box):
    user.known_hosts.unlink()
    user.set("StrictHostKeyChecking accept-new\nHashKnownHosts yes")
    user.connects()
    assert user.known_hosts.read_text().startswith("|1|")
    user.machine.run("ssh-keygen", "-F", f"[127.0.0.1]:{box.port}", "-f", user.known_hosts)


def test_a_changed_key_is_refused_and_the_fix_works(user, box):
    former = make_key(user.machine.home / "former")
    other = user.machine.write("other_hosts", f"[127.0.0.1]:{box.port} {former}")
    user.set(f"StrictHostKeyChecking accept-new\nUserKnownHostsFile {other}")
    (fix,) = re.findall("`(ssh-keygen .*?)`", user.fails("changed-host-key"))
    assert str(other) in fix
    user.machine.run(*shlex.split(fix))
    user.machine.run("roost", "host", "connect", "box")


def test_a_refused_login(user, box):
    box.authorized.write_text("")
    assert "ssh box" in user.fails("auth")


def test_a_closed_port(user, box):
    user.set(f"Port {own_port(user.machine)}")
    assert "cannot reach box" in user.fails("transport")


def test_a_broken_config(user, box):
    user.set("Port many")
    reason = user.fails("config")
    assert f"{user.config} line 1" in reason
    assert ("--transport openssh" in reason) == (user.transport == "asyncssh")


def test_only_an_accepted_key_is_unlocked(user, new_machine):
    make_key(user.key, "open sesame")
    make_key(unwanted := user.machine.home / "unwanted", "never asked")
    Sshd(new_machine()).admit(user.machine)
    user.set(f"IdentityFile {unwanted}")
    assert "sesame" not in user.answers((f"passphrase for key '{user.key}'", "open sesame"))


def test_a_key_that_stays_locked(user, new_machine):
    make_key(user.key, "open sesame")
    Sshd(new_machine()).admit(user.machine)
    user.answers(("passphrase", ""), status=1)
    assert user.status()["detail"] == "auth"


@pytest.mark.parametrize("method", ["password", "code"])
def test_password_and_second_factor(user, new_machine, method):
    PasswordServer(new_machine(), method).admit(user.machine)
    code = [("Verification code:", "424242")] * (method == "code")
    seen = user.answers(("password:", "hunter2"), *code)
    assert "hunter2" not in seen and "424242" not in seen


@pytest.mark.parametrize("shell", ["fish", "tcsh"])
def test_other_login_shells_and_a_banner(user, new_machine, shell):
    force = f'ForceCommand printf Welcome; exec {program(shell)} -c "$SSH_ORIGINAL_COMMAND"'
    Sshd(new_machine(), force).admit(user.machine)
    user.connects()


def test_an_earlier_tab_reaches_the_new_agent(user, box):
    user.set("ForwardAgent yes")
    keys = [user.machine.home / name for name in ("first", "second")]
    tab = None
    for key in keys:
        make_key(key)
        agent = start_agent(user.machine, key.name, key)
        if tab is None:
            user.connects(SSH_AUTH_SOCK=agent)
            tab = box.machine.shell()
        else:
            user.machine.run("roost", "host", "disconnect", "box")
            user.machine.run("roost", "host", "connect", "box", SSH_AUTH_SOCK=agent)
        box.machine.type(tab, "ssh-add -l\n")
        box.machine.wait_text(tab, fingerprint(user.machine, key))


def test_openssh_shares_a_control_master(new_machine):
    user = User(new_machine(), "openssh")
    box = Sshd(new_machine()).admit(user.machine)
    user.set(f"ControlPath {user.machine.home}/master")
    user.machine.popen("ssh", "-F", user.config, "-MN", "box")
    wait_for((user.machine.home / "master").exists)
    box.authorized.write_text("")
    user.connects()


def test_a_missing_ssh_program(new_machine):
    user = User(new_machine(ROOST_SSH_BIN="/nonexistent/ssh"), "openssh")
    assert "cannot run /nonexistent/ssh" in user.fails("config")


async def test_a_question_stops_the_clock(autojump_clock):
    async def slowly(kind, text):
        await trio.sleep(100)

    asker = questions.Questions(Login(ask=slowly))
    with pytest.raises(LinkFailure, match="no answer"), asker.connect_timeout("box"):
        await asker.ask("secret", "password:")
        await trio.sleep_forever()
    assert trio.current_time() == pytest.approx(100 + questions.CONNECT_SECONDS)
