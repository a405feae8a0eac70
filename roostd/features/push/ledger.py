"""Which items have had their push.

An item's own daemon decides who sends it: itself, or any desk that is connected. The sender claims
the item, and then says whether the push went. A claim lapses, so that a sender that dies or falls
asleep in between loses no push.
"""

import time
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from roost_protocol.ops.push import Claim, PushClaim, PushRelease
from roost_protocol.ops.table import Empty
from roostd.daemon.feature import DONE, Reactor, handler

CLAIM_SECONDS = 60
MAX_CLOSED_ENTRIES = 200
# The `host` of this machine's items.
HERE = ""


class Errand(NamedTuple):
    """One item's push, over one channel. `host` is a link's id."""

    channel: str
    host: str
    item: str


class Entry(Struct, frozen=True):
    sent: bool = False
    # This daemon's own, so that another still tries when we have given up.
    failures: int = 0
    claimed_at: float = 0.0


class Ledger:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor, self._entries = reactor, reactor.table("push", Entry)

    def errands(self) -> list[Errand]:
        return [Errand(*key.split(" ", 2)) for key in self._entries]

    def entry(self, errand: Errand) -> Entry:
        return self._entries.get(" ".join(errand), Entry())

    def note(self, errand: Errand, **changes: float) -> None:
        with self._reactor.apply():
            self._entries.put(" ".join(errand), replace(self.entry(errand), **changes))

    def forget(self, closed: list[Errand]) -> None:
        """The newest of our own stay, since an item that was settled can open again."""
        kept = {*[errand for errand in closed if errand.host == HERE][-MAX_CLOSED_ENTRIES:]}
        with self._reactor.apply(can_wait=True):
            for errand in {*closed} - kept:
                self._entries.drop(" ".join(errand))

    @handler
    def claim(self, params: PushClaim) -> Claim:
        errand = Errand(params.channel, HERE, params.item)
        entry, now = self.entry(errand), time.time()
        if entry.sent:
            return Claim("sent")
        if params.item not in self._reactor.workspace.inbox:
            return Claim("closed")
        if abs(now - entry.claimed_at) < CLAIM_SECONDS:
            return Claim("taken")
        self.note(errand, claimed_at=now)
        return Claim("granted")

    @handler
    def release(self, params: PushRelease) -> Empty:
        errand = Errand(params.channel, HERE, params.item)
        if self.entry(errand).claimed_at:
            self.note(errand, claimed_at=0.0, sent=params.sent or self.entry(errand).sent)
        return DONE
