"""The open items and the recent history, as stored and as told to clients."""

import time
from typing import Literal

from msgspec import structs

from roost_protocol.events import Forgotten, InboxChanged
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import InboxItem
from roostd.core.workspace import summary
from roostd.daemon.feature import Reactor
from roostd.features.inbox.rules import STANDING, standing

MAX_OPEN_ITEMS = 500
MAX_HISTORY_ITEMS = 200


class Items:
    def __init__(self, reactor: Reactor) -> None:
        self._workspace, self._changes = reactor.workspace, reactor.workspace.changes
        self.all = reactor.table("inbox", InboxItem)
        self.open = reactor.workspace.inbox
        self.open.update({key: it for key, it in self.all.items() if not it.closed})
        # The ids of the others, in the order in which they closed.
        self._closed = dict.fromkeys(it.id for it in reversed(self.history()))
        reactor.listen(Forgotten, self._on_forgotten)

    def at(self, ref: str) -> list[InboxItem]:
        return [item for item in self.open.values() if item.ref == ref]

    def history(self) -> list[InboxItem]:
        """The newest first."""
        closed = (item for item in self.all.values() if item.closed)
        return sorted(closed, key=lambda item: -(item.closed_at or 0))

    def put(self, item: InboxItem, *, tell_anyway: bool = False) -> None:
        """Add it, or bring it up to date. What the user has seen does not come back."""
        known = self.all.get(item.id)
        if known and known.closed == "seen":
            # Unless the turn went on, as when a hook blocks its end, and has a new result.
            if not (item.turn and item.at > (known.closed_at or 0)):
                return
        at = known.at if known and not known.closed else item.at
        item = structs.replace(item, at=at, text=summary(item.text))
        if item != known or tell_anyway:
            self.open[item.id] = self.all.put(item.id, item)
            self._closed.pop(item.id, None)
            self._changes.emit(InboxChanged(item))
        if len(self.open) > MAX_OPEN_ITEMS:
            self.close(
                min(self.open.values(), key=lambda it: (it.kind != "done", it.at)), "settled"
            )

    def close(self, item: InboxItem, how: Literal["seen", "settled"]) -> None:
        if (item_now := self.open.pop(item.id, None)) is None:
            return
        closed = structs.replace(item_now, closed=how, closed_at=time.time())
        self._changes.emit(InboxChanged(self.all.put(item.id, closed)))
        self._closed[item.id] = None
        if len(self._closed) > MAX_HISTORY_ITEMS:
            self._drop(next(iter(self._closed)))

    def _drop(self, item_id: str) -> None:
        self.all.drop(item_id)
        self._closed.pop(item_id, None)

    def _on_forgotten(self, forgotten: Forgotten, host: str) -> None:
        """What still stands, such as an open dialog, stays."""
        agents = set(forgotten.agents if host == LOCAL else ())
        for item in [it for it in self.all.values() if it.agent in agents]:
            if item.kind in STANDING and self._still_stands(item):
                continue
            self._drop(item.id)
            if self.open.pop(item.id, None):
                blank = structs.replace(item, text="", closed="settled", closed_at=time.time())
                self._changes.emit(InboxChanged(blank))

    def _still_stands(self, item: InboxItem) -> bool:
        """One that was seen is never settled, so its own record cannot say."""
        place = self._workspace.find_place(item.ref)
        now = standing(self._workspace, place, item.at) if place else []
        return not item.closed or any(it.id == item.id for it in now)
