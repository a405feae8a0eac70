"""A real OpenSSH server on loopback, which logs in to a throwaway machine."""

import getpass
import subprocess
import sys

from tests.harness.machine import program, wait_for
from tests.harness.ports import own_port


def make_key(path, passphrase=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", passphrase, "-f", path]
    subprocess.run(command, check=True)
    return path.with_suffix(".pub").read_text()


class Sshd:
    def __init__(self, machine, *settings):
        self.machine = machine
        self.port = own_port(machine)
        folder = machine.home / "sshd"
        self.host_key = make_key(folder / "host")
        self.authorized = machine.write("sshd/authorized", "")
        # As with a real login, roostd is not on the PATH.
        env = machine.env | {"PATH": "/usr/bin:/bin"}
        lines = [
            *settings,
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {folder}/host",
            f"AuthorizedKeysFile {self.authorized}",
            "SetEnv " + " ".join(f'"{name}={value}"' for name, value in env.items()),
            *("PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no"),
            *("PasswordAuthentication no", "KbdInteractiveAuthentication no", "MaxStartups 100"),
        ]
        config = machine.write("sshd/config", "\n".join(lines) + "\n")
        self.log = machine.write("sshd/log", "")
        self.process = machine.popen(program("sshd"), "-D", "-f", config, "-E", self.log)
        wait_for(lambda: "Server listening" in self.log.read_text(), self.log.read_text)

    def admit(self, client, alias="box", *, known=True, port=None):
        """Give `client` a key that logs in here, and an ssh config entry for us."""
        key, port = client.home / ".ssh/id_ed25519", port or self.port
        public = key.with_suffix(".pub").read_text() if key.exists() else make_key(key)
        with self.authorized.open("a") as file:
            file.write(public)
        with (client.home / ".ssh/config").open("a") as file:
            file.write(
                f"Host {alias}\n  HostName 127.0.0.1\n  Port {port}\n  User {getpass.getuser()}\n"
                # ssh itself finds ~ in the password file, whatever HOME says.
                f"  IdentityFile {key}\n  UserKnownHostsFile {client.home}/.ssh/known_hosts\n"
            )
        with (client.home / ".ssh/known_hosts").open("a") as file:
            file.write(f"[127.0.0.1]:{port} {self.host_key}" if known else "")
        return self


def start_agent(machine, name, *keys):
    """A real ssh-agent that holds `keys`. Returns its socket."""
    path = machine.home / f"{name}.sock"
    agent = machine.popen(program("ssh-agent"), "-D", "-a", path)
    agent.stdout.readline()  # It prints once it listens.
    machine.run(program("ssh-add"), *keys, SSH_AUTH_SOCK=str(path))
    return str(path)


# sshd checks passwords against real accounts, so this stands in for it.
PASSWORD_SERVER = """
import asyncio, asyncssh, sys

class Server(asyncssh.SSHServer):
    def password_auth_supported(self):
        return sys.argv[2] == "password"
    def validate_password(self, user, password):
        return password == "hunter2"
    def kbdint_auth_supported(self):
        return sys.argv[2] == "code"
    def get_kbdint_challenge(self, user, lang, submethods):
        return "", "", "", [("First password:", False)]
    def validate_kbdint_response(self, user, answers):
        if list(answers) == ["hunter2"]:
            return "", "", "", [("Verification code:", False)]
        return list(answers) == ["424242"]

async def shell(process):
    child = await asyncio.create_subprocess_exec(process.command, stdin=-1, stdout=-1)
    await process.redirect(stdin=child.stdin, stdout=child.stdout)
    process.exit(await child.wait())

async def main():
    server = await asyncssh.listen(
        "127.0.0.1", 0, server_factory=Server, server_host_keys=[sys.argv[1]],
        process_factory=shell, encoding=None)
    print(server.get_port(), flush=True)
    await server.wait_closed()

asyncio.run(main())
"""


class PasswordServer(Sshd):
    """Takes a "password", or a password and then a "code" by keyboard-interactive."""

    def __init__(self, machine, method):
        self.machine = machine
        self.host_key = make_key(key := machine.home / "sshd/host")
        self.authorized = machine.write("sshd/authorized", "")
        self.process = machine.popen(sys.executable, "-c", PASSWORD_SERVER, key, method)
        self.port = int(self.process.stdout.readline())
