"""Between our settings and asyncssh's own config reader, which is used as it is."""

import getpass
import shlex
import socket
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from roost_remote.ssh_command import user_config
from roost_remote.ssh_settings import Settings
from roost_remote.targets import SshTarget

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It imports ciphers that cryptography has deprecated.
    from asyncssh.config import SSHClientConfig

# asyncssh takes these as `ssh -G` prints them, and passes over the algorithms that it lacks.
PASSED_ON = (
    *("AddressFamily", "BindAddress", "Compression", "TCPKeepAlive", "User"),
    *("Ciphers", "MACs", "KexAlgorithms", "CASignatureAlgorithms", "PubkeyAcceptedAlgorithms"),
    *("PasswordAuthentication", "KbdInteractiveAuthentication", "PreferredAuthentications"),
    *("PubkeyAuthentication", "GSSAPIAuthentication", "GSSAPIDelegateCredentials"),
    *("ServerAliveInterval", "ServerAliveCountMax", "SendEnv", "SetEnv"),
)
USED_BY_US = (
    *("Hostname", "Port", "ProxyJump", "ProxyCommand", "HostKeyAlias", "HostKeyAlgorithms"),
    *("UserKnownHostsFile", "GlobalKnownHostsFile", "IdentityFile", "CertificateFile"),
    *("IdentitiesOnly", "IdentityAgent", "ForwardAgent"),
)
FAMILIES: dict[object, str] = {socket.AF_INET: "inet", socket.AF_INET6: "inet6"}


@contextmanager
def config_file(settings: Settings) -> Iterator[str]:
    """The path of a config that holds only plain, resolved lines."""
    with tempfile.NamedTemporaryFile("w", errors="replace") as file:
        for keyword in PASSED_ON:
            if values := settings.every(keyword.lower()):
                print(keyword, shlex.join(values), file=file)
        size, _, seconds = settings.text("rekeylimit", "0 0").partition(" ")
        if int(size) or int(seconds):
            print("RekeyLimit", int(size) or "default", int(seconds) or "none", file=file)
        file.flush()
        yield file.name


def read_settings(target: SshTarget) -> Settings:
    """For a machine with no `ssh`."""
    paths = [user_config()] if user_config().exists() else []
    who = (getpass.getuser(), target.user or (), target.host, target.port or ())
    config = SSHClientConfig.load(None, paths, False, False, False, *who)
    if config.has_match_final():
        config = SSHClientConfig.load(None, paths, False, False, True, *who)
    found = {keyword: config.get(keyword, ()) for keyword in (*PASSED_ON, *USED_BY_US)}
    lines = {name.lower(): _as_lines(name, value) for name, value in found.items() if value != ()}
    return Settings(target, lines)


def _as_lines(keyword: str, value: object) -> list[str]:
    if keyword == "AddressFamily":
        return [FAMILIES.get(value, "any")]
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    if not isinstance(value, list):
        return ["none" if value is None else str(value)]
    if keyword == "ProxyCommand":
        return [shlex.join(value)]
    return [" ".join(value)] if keyword.endswith("KnownHostsFile") else value
