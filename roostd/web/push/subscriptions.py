"""Each device's one subscription, in a private file: whoever has one can push to that device."""

import logging
from pathlib import Path

import msgspec
import trio
from msgspec import Struct

from roostd.system.state_files import replace_file

log = logging.getLogger(__name__)


class Subscription(Struct, frozen=True):
    endpoint: str
    p256dh: str
    auth: str
    # Our public key when it was made. It works with no other.
    server_key: str


class Subscriptions:
    def __init__(self, path: Path) -> None:
        self._path, self._changed = path, trio.Event()
        self.by_device: dict[str, Subscription] = {}
        try:
            self.by_device = msgspec.json.decode(path.read_bytes(), type=dict[str, Subscription])
        except FileNotFoundError:
            pass
        except (OSError, ValueError, msgspec.DecodeError):
            log.warning("%s cannot be read, so each device must turn pushes on again", path)

    def put(self, device: str, new: Subscription) -> None:
        """Raises `OSError`, with nothing changed. A browser that pairs again keeps its endpoint."""
        others = {key: it for key, it in self.by_device.items() if it.endpoint != new.endpoint}
        replace_file(self._path, msgspec.json.encode(others | {device: new}))
        self.by_device = others | {device: new}
        self._announce()

    def drop(self, device: str) -> None:
        """Its pushes end even if the disk is full."""
        if self.by_device.pop(device, None):
            self._announce()
            try:
                replace_file(self._path, msgspec.json.encode(self.by_device))
            except OSError as error:
                log.warning("cannot write %s: %s", self._path, error.strerror)

    async def wait_until(self, *, some: bool) -> None:
        while bool(self.by_device) != some:
            await self._changed.wait()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = trio.Event()
