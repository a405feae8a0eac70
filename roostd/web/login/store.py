"""The paired devices and the unused codes, as hashes in one private file.

The server and the commands both change it, under a lock, and the server reads it for each request.
So a command needs no server, and has taken effect when it returns.
"""

import fcntl
import os
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from roost_protocol import RoostError
from roost_protocol.text import one_line
from roostd.system import state_files
from roostd.web.login.codes import code_hash, new_code, secret_hash

MAX_DEVICES = 32
MAX_CODES = 8
MAX_NAME_CHARS = 60
CODE_SECONDS = 600
SEEN_STEP_SECONDS = 60


class Device(msgspec.Struct):
    id: str
    name: str
    read_only: bool
    # Where it was paired.
    origin: str
    paired_at: float
    seen_at: float
    hash: str

    def shown(self) -> dict[str, object]:
        return {key: value for key, value in msgspec.structs.asdict(self).items() if key != "hash"}


class Code(msgspec.Struct):
    hash: str
    read_only: bool
    expires_at: float


class Records(msgspec.Struct):
    devices: list[Device] = []
    codes: list[Code] = []


class Logins:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "devices.json"

    def read(self) -> Records:
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=Records)
        except FileNotFoundError:
            return Records()
        except (OSError, ValueError) as error:
            problem = f"{self.path} cannot be read ({error})"
            raise RoostError("failed", f"{problem}; remove it, and pair again") from None

    def devices(self) -> list[Device]:
        return self.read().devices

    def device_with(self, tokens: Iterable[str]) -> Device | None:
        hashes = set(map(secret_hash, tokens))
        return next((it for it in self.devices() if it.hash in hashes), None)

    def mint(self, *, read_only: bool) -> tuple[str, float]:
        """A new code, and when it expires."""
        code, expires_at = new_code(), int(time.time()) + CODE_SECONDS
        with self._changing() as records:
            _check_room(records)
            records.codes.append(Code(code_hash(code), read_only, expires_at))
            del records.codes[:-MAX_CODES]
        return code, expires_at

    def redeem(
        self, typed: str, name: str, origin: str, held: Iterable[str] = ()
    ) -> tuple[Device, str] | None:
        """Use up a code, for a new device and its token.

        It replaces the device whose token the browser has `held`. Nobody could sign that one out
        any more, and its pushes would go on.
        """
        old = set(map(secret_hash, held))
        wanted, token, now = code_hash(typed), secrets.token_urlsafe(32), int(time.time())
        with self._changing() as records:
            if not (code := next((it for it in records.codes if it.hash == wanted), None)):
                return None
            records.devices = [it for it in records.devices if it.hash not in old]
            _check_room(records)
            records.codes.remove(code)
            name = one_line(name, MAX_NAME_CHARS).strip() or "device"
            device = Device(
                secrets.token_hex(4), name, code.read_only, origin, now, now, secret_hash(token)
            )
            records.devices.append(device)
        return device, token

    def note_seen(self, device: Device) -> None:
        if (now := int(time.time())) > device.seen_at + SEEN_STEP_SECONDS:
            with self._changing() as records:
                for stored in records.devices:
                    if stored.id == device.id:
                        stored.seen_at = now

    def revoke(self, word: str) -> Device:
        """By its id, or by a name that only it has."""
        with self._changing() as records:
            wanted = word.strip().casefold()
            found = [it for it in records.devices if it.id == wanted]
            found = found or [it for it in records.devices if it.name.casefold() == wanted]
            if not found:
                problem = f"no device is {word!r}; `roost web devices` lists them"
                raise RoostError("not-found", problem)
            if len(found) > 1:
                ids = ", ".join(it.id for it in found)
                raise RoostError("ambiguous-target", f"several are {word!r}; give an id: {ids}")
            records.devices.remove(found[0])
        return found[0]

    @contextmanager
    def _changing(self) -> Iterator[Records]:
        state_files.private_dir(self.path.parent)
        lock = state_files.open_private(self.path.with_suffix(".lock"))
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            records = self.read()
            records.codes = [it for it in records.codes if it.expires_at > time.time()]
            yield records
            state_files.replace_file(self.path, msgspec.json.encode(records))
        finally:
            os.close(lock)


def _check_room(records: Records) -> None:
    if len(records.devices) >= MAX_DEVICES:
        fix = "remove one with `roost web revoke ID`"
        raise RoostError("too-many-devices", f"{MAX_DEVICES} devices are paired already; {fix}")
