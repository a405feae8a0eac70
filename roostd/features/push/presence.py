"""When the user last pressed a key, here or on a machine that we are linked to.

A host cannot call its desk. So the desk tells each host of its keys as they come, and asks for the
host's before it pushes. A desk that sleeps says no more, and the host's hold runs out by itself.
Only ages cross the link, since the two clocks may differ.
"""

import time
from contextlib import suppress
from functools import partial

import trio

from roost_protocol import RoostError, events
from roost_protocol.ops.push import ClientTyped, Hold, Idleness, PushIdle
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd import settings
from roostd.daemon.feature import Context, handler
from roostd.features.push.rules import held_for

SAVE_SECONDS = 1.0
# A host hears of keys four times within its own hold, but no more or less often than this.
MIN_TELL_SECONDS, MAX_TELL_SECONDS = 0.2, 5.0
ASK_SECONDS = 2.0
# Items that are due together share one round of asking.
FRESH_SECONDS = 0.5


def after_seconds() -> float:
    return settings.load().number("push-after-seconds")


class Presence:
    def __init__(self, context: Context) -> None:
        self._reactor, self._links = context.reactor, context.links
        self._saved = context.reactor.table("last_key", float)
        # By the wall clock, which runs on while a laptop sleeps.
        self._last_key = self._saved.get("", 0.0)
        # Each host that is being told, and whether there is more to tell.
        self._telling: dict[str, bool] = {}
        self._waiting, self._sleep = trio.Lock(), trio.CancelScope()
        self._asked_at = 0.0
        context.terminals.on_key.append(self._on_key)
        context.reactor.listen(events.HostChanged, lambda it, host: self._tell_hosts())

    @handler
    def typed(self, params: ClientTyped) -> Hold:
        if params.idle_seconds is None:
            self._on_key()
            return Hold()
        # Not passed on, or two daemons that are each other's hosts would echo it for ever.
        self._note(time.time() - params.idle_seconds)
        return Hold(after_seconds())

    @handler
    def idle(self, params: PushIdle) -> Idleness:
        return Idleness(self._idle_seconds())

    def reconsider(self) -> None:
        """The setting may have changed."""
        self._sleep.cancel()

    async def wait_until_away(self) -> None:
        async with self._waiting:
            while True:
                if wait := self._held_for():
                    with trio.move_on_after(wait) as self._sleep:
                        await trio.sleep_forever()
                    continue
                await self._ask_hosts()
                if not self._held_for():
                    return

    def _idle_seconds(self) -> float:
        now = time.time()
        self._last_key = min(self._last_key, now)  # The clock may have been set back.
        return now - self._last_key

    def _held_for(self) -> float:
        return held_for(self._idle_seconds(), after_seconds())

    def _on_key(self) -> None:
        self._note(time.time())
        self._tell_hosts()

    def _note(self, at: float) -> None:
        self._last_key = max(self._last_key, at)
        if abs(self._last_key - self._saved.get("", 0.0)) > SAVE_SECONDS:
            with self._reactor.apply(can_wait=True):
                self._saved.put("", self._last_key)

    def _tell_hosts(self) -> None:
        for key, link in self._links.items():
            if link.connected and self._last_key:
                if key not in self._telling:
                    self._reactor.loop.spawn(partial(self._keep_telling, link))
                self._telling[key] = True

    async def _keep_telling(self, link: Link) -> None:
        try:
            while self._telling[link.host.id]:
                self._telling[link.host.id], pause = False, MAX_TELL_SECONDS
                with suppress(LinkFailure, RoostError):
                    hold = await link.call("client.typed", Hold, idle_seconds=self._idle_seconds())
                    pause = min(max(hold.seconds / 4, MIN_TELL_SECONDS), MAX_TELL_SECONDS)
                await trio.sleep(pause)
        finally:
            del self._telling[link.host.id]

    async def _ask_hosts(self) -> None:
        async def ask(link: Link) -> None:
            # From before the call, or each asking would move the key later by the link's delay.
            began = time.time()
            with suppress(LinkFailure, RoostError):
                self._note(began - (await link.call("push.idle", Idleness)).idle_seconds)

        if time.monotonic() - self._asked_at > FRESH_SECONDS:
            with trio.move_on_after(ASK_SECONDS):
                async with trio.open_nursery() as nursery:
                    for link in self._links.values():
                        if link.connected:
                            nursery.start_soon(ask, link)
            self._asked_at = time.monotonic()
