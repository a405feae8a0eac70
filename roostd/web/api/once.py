"""Run each intent once, however often a page on a bad network sends it.

The work belongs to no request, so it goes on when a phone drops the connection. A repeat waits for
the same work, or gets its result.
"""

import logging
import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import trio

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.errors import NotRunning
from roostd.web.api import refusals
from roostd.web.replies import Refusal

MAX_REMEMBERED, MAX_RUNNING = 2000, 64
# After this long a request is told that its work goes on.
PENDING_SECONDS = 3.0

# It may put what is known so far into its argument, for the answers that say "pending".
Work = Callable[[Json], Awaitable[Json]]


@dataclass
class Intent:
    digest: bytes
    progress: Json = field(default_factory=dict)
    result: Json = field(default_factory=dict)
    refusal: Refusal | None = None
    ended: trio.Event = field(default_factory=trio.Event)
    scope: trio.CancelScope = field(default_factory=trio.CancelScope)


class Once:
    def __init__(self) -> None:
        # By device and token, the oldest first.
        self._intents: dict[tuple[str, str], Intent] = {}
        self._running = 0
        self._start, self._to_start = trio.open_memory_channel[tuple[Intent, Work]](MAX_RUNNING)

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            async for intent, work in self._to_start:
                nursery.start_soon(self._carry_out, intent, work)

    async def do(
        self, device_id: str, token: str, digest: bytes, work: Work, *, may_pend: bool = False
    ) -> Json:
        """`digest` tells a repeat from another request with the same token."""
        key = (device_id, token)
        intent = self._intents.get(key)
        if intent is None or (intent.refusal and intent.refusal.code == "away"):
            intent = self._begin(key, digest, work)
        elif intent.digest != digest:
            problem = "An earlier version of this had already been sent, so this one was not."
            raise Refusal(409, "token-reused", f"{problem} Look, then send it again.")
        with trio.move_on_after(PENDING_SECONDS if may_pend else math.inf):
            await intent.ended.wait()
        if intent.refusal:
            raise intent.refusal.with_traceback(None)
        return intent.result if intent.ended.is_set() else intent.progress | {"pending": True}

    def keep_only(self, device_ids: set[str]) -> None:
        for key in [key for key in self._intents if key[0] not in device_ids]:
            self._intents.pop(key).scope.cancel()

    def _begin(self, key: tuple[str, str], digest: bytes, work: Work) -> Intent:
        if self._running >= MAX_RUNNING:
            raise Refusal(429, "busy", "Too many things are waiting to be sent. Try again later.")
        if len(self._intents) >= MAX_REMEMBERED:
            del self._intents[next(it for it, old in self._intents.items() if old.ended.is_set())]
        intent = self._intents[key] = Intent(digest)
        self._running += 1
        self._start.send_nowait((intent, work))
        return intent

    async def _carry_out(self, intent: Intent, work: Work) -> None:
        """The code `away` promises that running it again does nothing twice."""
        try:
            with intent.scope:
                intent.result = await work(intent.progress)
            if intent.scope.cancelled_caught:
                intent.refusal = refusals.unsure()
        except Refusal as refusal:
            intent.refusal = refusal.with_traceback(None)  # Or its frames would keep a photo.
            refusal.__context__ = None
        except RoostError as error:
            was_cut = error.code in refusals.AWAY and not isinstance(error, NotRunning)
            intent.refusal = refusals.unsure() if was_cut else refusals.of(error)
        except Exception:  # As from a host's odd answer. It must not end the server.
            logging.getLogger(__name__).exception("an action failed")
            intent.refusal = refusals.unsure()
        finally:
            self._running -= 1
            intent.ended.set()
