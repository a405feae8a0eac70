"""Hands each due push to the clients that deliver pushes their own way."""

from collections.abc import Callable
from contextlib import suppress

import trio

from roost_protocol.ops.push import Push, PushNext
from roostd.daemon.feature import Caller, handler
from roostd.features.push.channel import Undelivered

MAX_UNREAD_PUSHES = 100


class Watchers:
    def __init__(self, on_joined: Callable[[], None]) -> None:
        self._on_joined = on_joined
        self._queues: dict[
            Caller, tuple[trio.MemorySendChannel[Push], trio.MemoryReceiveChannel[Push]]
        ] = {}

    @handler
    async def next(self, params: PushNext, caller: Caller) -> Push:
        if caller.channel.closed:  # It left before this began, so no cleanup would run.
            await trio.sleep_forever()
        if caller not in self._queues:
            self._queues[caller] = trio.open_memory_channel[Push](MAX_UNREAD_PUSHES)
            caller.cleanups["push"] = lambda: self._queues.pop(caller)
            self._on_joined()
        return await self._queues[caller][1].receive()

    def is_open(self) -> bool:
        return bool(self._queues)

    async def send(self, push: Push) -> None:
        taken = False
        for queue, _ in self._queues.values():
            with suppress(trio.WouldBlock):
                queue.send_nowait(push)
                taken = True
        if not taken:
            raise Undelivered("no client is reading pushes", "call push.next", may_pass=True)
