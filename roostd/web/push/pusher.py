"""Takes each push that the daemon finds due, and sees it through to every subscribed device.

When a push is due, and what it says, are the daemon's business. It counts a push as sent once a
client has it, so we ask only while there is a device to send it to.
"""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import msgspec
import trio

from roost_protocol import RoostError
from roost_protocol.ops.push import Push
from roostd.system.limits import PUSH_RETRY_SECONDS
from roostd.web.daemon import Daemon
from roostd.web.push.delivery import NotDelivered, deliver
from roostd.web.push.signing import Signer
from roostd.web.push.subscriptions import Subscription, Subscriptions

log = logging.getLogger(__name__)

RECONNECT_SECONDS = 1.0
MAX_PUSHES_PER_DEVICE = 100
MAX_THREADS_PER_DEVICE = 4


@dataclass
class Lane:
    """One device's pushes. Lanes share nothing, so that a slow service delays only its own."""

    turn: trio.Lock = field(default_factory=trio.Lock)
    threads: trio.CapacityLimiter = field(
        default_factory=lambda: trio.CapacityLimiter(MAX_THREADS_PER_DEVICE)
    )
    pending: int = 0


class Pusher:
    def __init__(self, daemon: Daemon, folder: Path) -> None:
        self._daemon, self._folder = daemon, folder
        self.subscriptions = Subscriptions(folder / "push-subscriptions.json")
        self._lanes: dict[str, Lane] = {}

    @cached_property
    def signer(self) -> Signer:
        """Raises `OSError`."""
        return Signer(self._folder / "push-key.pem")

    def forget(self, device: str) -> None:
        self.subscriptions.drop(device)
        self._lanes.pop(device, None)

    def keep_only(self, paired: set[str]) -> None:
        for device in self.subscriptions.by_device.keys() - paired:
            self.forget(device)

    async def run(self) -> None:
        async with trio.open_nursery() as deliveries:
            while True:
                await self.subscriptions.wait_until(some=True)
                async with trio.open_nursery() as asking:
                    asking.start_soon(self._keep_asking, deliveries)
                    await self.subscriptions.wait_until(some=False)
                    asking.cancel_scope.cancel()

    async def send(self, device: str, push: Push) -> None:
        """One try. Raises `NotDelivered`."""
        if (subscription := self.subscriptions.by_device.get(device)) is None:
            raise NotDelivered("Pushes are off for this device. Turn them on first.", is_gone=True)
        try:
            await self._deliver(push, subscription, self._lane(device))
        except NotDelivered as error:
            log.warning("a push failed: %s", error)
            # It may have subscribed anew meanwhile.
            if error.is_gone and self.subscriptions.by_device.get(device) == subscription:
                self.forget(device)
            raise

    def _lane(self, device: str) -> Lane:
        return self._lanes.setdefault(device, Lane())

    async def _deliver(self, push: Push, subscription: Subscription, lane: Lane) -> None:
        try:
            signer = self.signer
        except OSError as error:
            raise NotDelivered(
                f"The push key cannot be read: {error.strerror}.", may_pass=True
            ) from None
        await deliver(push, subscription, signer, lane.threads)

    async def _keep_asking(self, deliveries: trio.Nursery) -> None:
        while True:
            with suppress(RoostError, msgspec.ValidationError):
                async with self._daemon.connect() as connection:
                    while True:
                        push = msgspec.convert(await connection.call("push.next"), Push)
                        self._hand_out(push, deliveries)
            await trio.sleep(RECONNECT_SECONDS)

    def _hand_out(self, push: Push, deliveries: trio.Nursery) -> None:
        for device in self.subscriptions.by_device:
            if (lane := self._lane(device)).pending < MAX_PUSHES_PER_DEVICE:
                lane.pending += 1
                deliveries.start_soon(self._see_through, device, lane, push)
            else:
                log.warning("a push was dropped: a device has %d waiting", lane.pending)

    async def _see_through(self, device: str, lane: Lane, push: Push) -> None:
        try:
            for wait in (0, *PUSH_RETRY_SECONDS):
                await trio.sleep(wait)
                is_late = wait > 0 or lane.turn.locked()
                async with lane.turn:
                    if is_late and await self._is_closed(push):
                        return None
                    try:
                        return await self.send(device, push)
                    except NotDelivered as error:
                        if not error.may_pass:
                            return None
        finally:
            lane.pending -= 1

    async def _is_closed(self, push: Push) -> bool:
        try:
            await self._daemon.call("inbox.get", item_id=push.item_id)
        except RoostError as error:
            return error.code == "not-found"
        return False
