"""The requests that each device has running, which end when it is revoked."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field

import trio

from roost_protocol import RoostError
from roostd.system import changes
from roostd.web.login.store import Logins
from roostd.web.replies import Refusal

log = logging.getLogger(__name__)

MAX_REQUESTS_A_DEVICE = 32
MAX_STREAMS_A_DEVICE = 8
# Only where the kernel will not watch the file, as when inotify's limit is used up.
UNWATCHED_SECONDS = 1


@dataclass(eq=False)
class Visit:
    device_id: str
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)
    is_stream: bool = False
    # A logout has yet to answer when its device has gone.
    outlasts_device: bool = False


class Visits:
    def __init__(self, logins: Logins) -> None:
        self._logins = logins
        self._running: list[Visit] = []
        # Each gets the ids of the paired devices: at the start, and whenever they may have changed.
        self.followers: list[Callable[[set[str]], object]] = []

    @contextmanager
    def of(self, device_id: str) -> Iterator[Visit]:
        if sum(it.device_id == device_id for it in self._running) >= MAX_REQUESTS_A_DEVICE:
            raise Refusal(429, "busy", "This device is asking for too much at once. Try again.")
        self._running.append(visit := Visit(device_id))
        try:
            with visit.scope:
                yield visit
        finally:
            self._running.remove(visit)

    def note_stream(self, visit: Visit) -> None:
        """The oldest gives way, since a phone that changes networks leaves dead ones behind."""
        visit.is_stream = True
        own = [it for it in self._running if it.is_stream and it.device_id == visit.device_id]
        for old in own[:-MAX_STREAMS_A_DEVICE]:
            old.scope.cancel()

    async def run(self) -> None:
        while True:
            with ExitStack() as held:
                try:
                    watch = changes.open_watch(changes.targets([self._logins.path]), held)
                except OSError:
                    watch = None
                self._review()  # After the watch is set, so that no change falls between the two.
                if watch is None:
                    await trio.sleep(UNWATCHED_SECONDS)
                else:
                    await trio.lowlevel.wait_readable(watch)

    def _review(self) -> None:
        try:
            paired, followers = {it.id for it in self._logins.devices()}, self.followers
        except RoostError:
            paired, followers = set(), []  # Nobody stays in, but nothing of theirs is dropped.
        for visit in self._running:
            if visit.device_id not in paired and not visit.outlasts_device:
                visit.scope.cancel()
        for follower in followers:
            try:
                follower(paired)
            except Exception:
                log.exception("a follower of the devices failed")
