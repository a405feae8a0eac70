"""What the known_hosts files say about one host."""

import base64
import fnmatch
import hmac
import os
from contextlib import suppress
from pathlib import Path

import asyncssh
from asyncssh.public_key import (
    get_certificate_algs,
    get_default_certificate_algs,
    get_default_public_key_algs,
    get_public_key_algs,
)

from roost_remote.ssh_settings import SSH_PORT, Settings

USER_FILES = "~/.ssh/known_hosts ~/.ssh/known_hosts2"
GLOBAL_FILES = "/etc/ssh/ssh_known_hosts /etc/ssh/ssh_known_hosts2"
SALT_BYTES = 20


def _read(path: Path) -> asyncssh.SSHKnownHosts:
    known = asyncssh.SSHKnownHosts()
    with suppress(OSError):
        for line in path.read_text(errors="replace").splitlines():
            with suppress(ValueError):  # As for ssh, one bad line does not spoil the file.
                known.load(line)
    return known


def _select(setting: str, usual: list[str], usable: list[str]) -> list[str]:
    """`ssh -G` gives a plain list. With no `ssh`, patterns and a leading +, - or ^ are left."""
    patterns = setting.lstrip("+-^").split(",")
    named = [name for pattern in patterns for name in fnmatch.filter(usable, pattern)]
    if setting.startswith("-"):
        return [name for name in usual if name not in named]
    return {"+": usual + named, "^": named + usual}.get(setting[0], named)


class KnownHost:
    def __init__(self, settings: Settings) -> None:
        key_alias, port = settings.text("hostkeyalias"), settings.port
        host = (key_alias or settings.hostname).lower()
        self._allowed = settings.text("hostkeyalgorithms")
        self.name: str = host if key_alias or port == SSH_PORT else f"[{host}]:{port}"
        self.keys: list[asyncssh.SSHKey] = []
        self.authorities: list[asyncssh.SSHKey] = []
        self.revoked: list[asyncssh.SSHKey] = []
        # The file that holds a key for this name. With one, any other key is a changed key.
        self.listed_in: Path | None = None
        self._hashes = settings.is_on("hashknownhosts")
        own = settings.paths("userknownhostsfile", USER_FILES)
        self._own_file = Path(own[0]).expanduser() if own else None
        names = (*own, *settings.paths("globalknownhostsfile", GLOBAL_FILES))
        files = {path: _read(path) for path in (Path(name).expanduser() for name in names)}
        for path, known in files.items():
            if self._take(known, self.name):
                self.listed_in = self.listed_in or path
        if not self.listed_in and self.name != host:  # ssh also trusts an entry with no port.
            for known in files.values():
                self._take(known, host)

    def _take(self, known: asyncssh.SSHKnownHosts, name: str) -> bool:
        keys, authorities, revoked, *_ = known.match(name, "", None)
        self.keys += keys
        self.authorities += authorities
        self.revoked += revoked
        return bool(keys)

    def algorithms(self) -> list[str]:
        """Known types first, but not only: a key of a new type must be seen to be refused."""
        known = [name for key in self.keys for name in key.sig_algorithms]
        usable, usual = get_public_key_algs(), get_default_public_key_algs()
        if self.authorities:
            known = [*get_certificate_algs(), *known]
            usable = [*get_certificate_algs(), *usable]
            usual = [*get_default_certificate_algs(), *usual]
        names = [name.decode() for name in usual]
        if self._allowed:
            names = _select(self._allowed, names, [name.decode() for name in usable])
        if not names:
            raise ValueError("asyncssh has none of your HostKeyAlgorithms")
        return sorted(names, key=lambda name: name.encode() not in known)

    def remember(self, key: asyncssh.SSHKey) -> None:
        self.keys.append(key)
        if self._own_file is None:
            return
        name = self.name
        if self._hashes:
            salt = os.urandom(SALT_BYTES)
            parts = (salt, hmac.digest(salt, name.encode(), "sha1"))
            name = "|1|" + "|".join(base64.b64encode(part).decode() for part in parts)
        self._own_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._own_file.open("a+b") as file:
            file.seek(0)
            gap = b"" if file.read()[-1:] in (b"", b"\n") else b"\n"
            file.write(gap + name.encode() + b" " + key.export_public_key().strip() + b"\n")
