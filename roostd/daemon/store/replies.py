"""The slow work on stored replies. Each job runs in a thread, on a connection of its own."""

import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import trio

from roost_protocol import RoostError
from roostd.daemon.store import reply_index
from roostd.daemon.store.database import text_in
from roostd.daemon.store.saver import Saver

T = TypeVar("T")

MAX_READERS = 2


class StoredReplies:
    def __init__(self, saver: Saver) -> None:
        self._saver = saver
        self._readers, self._scrubbing = trio.CapacityLimiter(MAX_READERS), trio.Lock()

    async def matching(self, expression: str, limit: int) -> list[str]:
        return await self._read(lambda it: reply_index.matching(it, expression, limit))

    async def sizes(self) -> dict[str, int]:
        return await self._read(reply_index.sizes)

    async def map(self, work: Callable[[str], T], keys: Sequence[str]) -> list[T]:
        return await self._read(lambda it: [work(text_in(it, "reply", key) or "") for key in keys])

    async def scrub(self) -> None:
        """Leave no trace of what has been deleted, in the file, the index or the log."""
        async with self._scrubbing:
            await self._saver.save_when_possible()
            try:
                if not (problem := self._saver.error):
                    with self._saver.paused():
                        await trio.to_thread.run_sync(self._saver.store.scrub)
            except sqlite3.Error as error:
                problem = f"{error}; free some space, or close what else has it open"
        if problem:
            again = f"may still be in {self._saver.store.path}, until a `roost forget` succeeds"
            raise RoostError("failed", f"the text {again}: {problem}")

    async def _read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        store = self._saver.store
        await self._saver.save_when_possible()
        if store.refusal:
            raise RoostError("failed", f"replies cannot be searched: {store.refusal}")
        try:
            return await trio.to_thread.run_sync(partial(store.read, work), limiter=self._readers)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                raise RoostError("timeout", "the search took too long: use longer words") from None
            raise RoostError("failed", f"{store.path} cannot be searched: {error}") from None
