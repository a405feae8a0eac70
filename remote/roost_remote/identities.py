"""The user's key files. An encrypted one is unlocked only once a server has accepted it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import asyncssh

from roost_remote.failures import Cause, LinkFailure
from roost_remote.ssh_settings import Settings

DEFAULT_FILES = [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")]
SECRET_TRIES = 3

AskSecret = Callable[[str], Awaitable[str | None]]


class StaysLocked(Exception):
    """The user gave no passphrase that opens the key."""


class LockedKey(asyncssh.SSHKeyPair):
    def __init__(self, path: Path, public: asyncssh.SSHKey, ask: AskSecret) -> None:
        algorithm, signs_with = public.algorithm, public.sig_algorithms
        super().__init__(algorithm, algorithm, signs_with, signs_with, public.public_data, None)
        self._path, self._ask = path, ask

    async def sign_async(self, data: bytes) -> bytes:
        pair = asyncssh.load_keypairs([await unlock(self._path, self._ask)])[0]
        pair.set_sig_algorithm(self.sig_algorithm)
        return pair.sign(data)


async def unlock(path: Path, ask: AskSecret) -> asyncssh.SSHKey:
    if b"BEGIN OPENSSH" in path.read_bytes() and not find_spec("bcrypt"):
        raise LinkFailure(
            Cause.AUTH,
            f"cannot unlock {path} without the bcrypt package; install it, `ssh-add` the key, or "
            "add the host with `--transport openssh`",
        )
    for _ in range(SECRET_TRIES):
        if not (passphrase := await ask(f"Enter passphrase for key '{path}':")):
            break
        with suppress(ValueError):
            return await asyncio.to_thread(asyncssh.read_private_key, path, passphrase)
    raise StaysLocked(path)


def public_half(path: Path) -> asyncssh.SSHKey | None:
    for source in (f"{path}.pub", path):
        with suppress(OSError, ValueError):
            return asyncssh.read_public_key(source)
    return None


def identity_files(settings: Settings) -> list[Path]:
    names = settings.every("identityfile") if "identityfile" in settings.lines else DEFAULT_FILES
    return list(dict.fromkeys(Path(name).expanduser() for name in names))


async def load_pairs(
    path: Path, settings: Settings, ask: AskSecret | None
) -> list[asyncssh.SSHKeyPair]:
    """What to offer for one file: its certificates, then the plain key."""
    try:
        key = await asyncio.to_thread(asyncssh.read_private_key, path)
    except (OSError, ValueError) as error:
        if ask is None or not str(error).startswith("Passphrase"):
            return []  # As for ssh, a missing or unusable file is passed over.
        if public := public_half(path):
            return _with_certificates(path, settings, lambda: LockedKey(path, public, ask))
        try:
            key = await unlock(path, ask)  # A PEM file hides its public half too.
        except StaysLocked:
            return []
    return _with_certificates(path, settings, lambda: asyncssh.load_keypairs([key])[0])


def _with_certificates(
    path: Path, settings: Settings, make_pair: Callable[[], asyncssh.SSHKeyPair]
) -> list[asyncssh.SSHKeyPair]:
    pairs = []
    for name in (*settings.every("certificatefile"), f"{path}-cert.pub"):
        with suppress(OSError, ValueError):  # Missing, or for another key.
            certificate, pair = asyncssh.read_certificate(Path(name).expanduser()), make_pair()
            pair.set_certificate(certificate)
            pairs.append(pair)
    return [*pairs, make_pair()]
