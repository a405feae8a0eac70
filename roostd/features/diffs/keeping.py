"""The record of each turn's two snapshots, and how long they are kept."""

import os
from collections.abc import Iterator
from pathlib import Path

import trio
from msgspec import Struct

from roost_protocol import events
from roost_protocol.ref import LOCAL
from roostd.core.turns import key_of
from roostd.daemon.feature import Context
from roostd.features.diffs.directories import Directories
from roostd.git import objects, snapshots
from roostd.git.blobs import MIB
from roostd.system.loop import Debounce

MAX_TURN_DIFFS = 2_000
MAX_SNAPSHOT_STORE_BYTES = 1024 * MIB
# A sweep reads every kept tree, so it waits until it may have this much to remove.
MAX_UNSWEPT_BYTES = 32 * MIB
TIDY_SECONDS = 120


class TurnDiff(Struct, omit_defaults=True):
    tab_id: str
    number: int
    agent: str
    root: bytes
    common_dir: bytes = b""
    # Trees. `ended_at` is set at once, and `after` when its snapshot is ready.
    before: str = ""
    after: str = ""
    ended_at: float | None = None
    left_out: dict[str, str] = {}
    shared_with: list[str] = []
    warnings: list[str] = []
    # Why it has no diff.
    problem: str = ""

    @property
    def key(self) -> str:
        return key_of(self.tab_id, self.number)


class Keeper:
    def __init__(self, context: Context, directories: Directories) -> None:
        self._reactor, self._directories = context.reactor, directories
        self.records = context.reactor.table("turn_diff", TurnDiff)  # Oldest first.
        self._swept_bytes = 0
        loop = context.reactor.loop
        # For whoever has taken a snapshot. Nothing else starts it, so an idle daemon sleeps on.
        self.tidy_soon = Debounce(loop, TIDY_SECONDS, lambda: loop.spawn(self.tidy)).request
        context.reactor.listen(events.Forgotten, self._on_forgotten)
        context.on_started(self._start)

    def add(self, record: TurnDiff) -> None:
        self.records.put(record.key, record)
        if len(self.records) > MAX_TURN_DIFFS:
            self.records.drop(next(iter(self.records)))

    def save(self, record: TurnDiff) -> None:
        """Unless it has been dropped meanwhile."""
        if self.records.get(record.key) is record:
            self.records.put(record.key, record)

    def _start(self) -> None:
        self._reactor.loop.spawn(self.tidy)

    def _on_forgotten(self, forgotten: events.Forgotten, host: str) -> None:
        if host == LOCAL:
            for record in [it for it in self.records.values() if it.agent in forgotten.agents]:
                self.records.drop(record.key)
            self._drop_expired()
            self._reactor.loop.spawn(lambda: snapshots.sweep(self._trees_in, at_once=True))

    def _drop_expired(self) -> bool:
        """A diff goes with its turn."""
        turns = self._reactor.workspace.turns
        gone = [key for key, it in self.records.items() if not turns.find(it.tab_id, it.number)]
        for key in gone:
            self.records.drop(key)
        self._directories.drop_forgotten()
        return bool(gone)

    async def tidy(self) -> None:
        with self._reactor.apply(can_wait=True):
            has_dropped = self._drop_expired()
        if not objects.stores().is_dir():
            return
        size = await trio.to_thread.run_sync(objects.size_of, objects.stores())
        allowed = min(self._swept_bytes + MAX_UNSWEPT_BYTES, MAX_SNAPSHOT_STORE_BYTES)
        if not has_dropped and size <= allowed:
            return
        self._swept_bytes = await snapshots.sweep(self._trees_in)
        while self._swept_bytes > MAX_SNAPSHOT_STORE_BYTES and self.records:
            with self._reactor.apply(can_wait=True):
                for key in list(self.records)[: len(self.records) // 4 + 1]:
                    self.records.drop(key)
            self._swept_bytes = await snapshots.sweep(self._trees_in)

    def _trees_in(self, store: Path) -> Iterator[str]:
        repositories = {it.common_dir for it in self.records.values()}
        its = {it for it in repositories if objects.store_of(os.fsdecode(it)) == store}
        for record in self.records.values():
            if record.common_dir in its:
                yield from filter(None, (record.before, record.after))
