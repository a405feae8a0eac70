"""Folds the store's write-ahead log into its file, in a thread, and keeps the log within its limit.

SQLite starts the log afresh only if all of it has been folded and nobody is reading it. In real use
that comes about between two saves. Under a flood it never does, so saving is held until it has.
"""

import logging
import sqlite3
from collections.abc import Callable

import trio

from roostd.daemon.store.database import MAX_READ_SECONDS, RESTING_LOG_BYTES, Store
from roostd.system.limits import MAX_STORE_LOG_BYTES
from roostd.system.loop import Debounce, Loop

log = logging.getLogger(__name__)

FOLD_SECONDS = 5.0
# The other half is room for the save that crosses this line.
FULL_LOG_BYTES = MAX_STORE_LOG_BYTES // 2
# Our own searches have ended by then: one that was running, and one that was next in line.
PATIENCE_SECONDS = 2 * MAX_READ_SECONDS + 1
RETRY_SECONDS, STUCK_RETRY_SECONDS = 0.05, 2.0


class Folding:
    def __init__(self, loop: Loop, store: Store, save: Callable[[], None]) -> None:
        """`save` is called when a hold ends, or turns into a `fault`."""
        self._loop, self._store, self._save = loop, store, save
        self._later = Debounce(loop, FOLD_SECONDS, lambda: loop.spawn(self._fold))
        self._emptying: trio.CancelScope | None = None
        self._decided = trio.Event()
        # Why a full log cannot be emptied.
        self.fault: str | None = None

    @property
    def holds_saves(self) -> bool:
        return self._emptying is not None

    def note_save(self) -> None:
        self._later.request()
        if self._store.log_bytes() >= FULL_LOG_BYTES:
            self._hold()

    async def wait_for_room(self) -> None:
        """Or for a `fault`."""
        while self.holds_saves and not self.fault:
            await self._decided.wait()

    def stop(self) -> None:
        self._later.cancel()
        if self._emptying:
            self._emptying.cancel()
        self._emptying = self.fault = None
        self._decided.set()

    async def _fold(self) -> None:
        try:
            await trio.to_thread.run_sync(self._store.checkpoint)
        except sqlite3.Error as error:
            log.warning("cannot checkpoint the store: %s", error)
            return
        # SQLite shortens the file at the next save, and after a flood there may be none.
        if not self._later.pending and self._store.log_bytes() > RESTING_LOG_BYTES:
            self._hold()

    def _hold(self) -> None:
        if self._emptying is None:
            self._decided = trio.Event()
            self._emptying = self._loop.spawn(self._empty)

    async def _empty(self) -> None:
        deadline = trio.current_time() + PATIENCE_SECONDS
        while problem := await self._try_to_empty():
            if self._store.log_bytes() < FULL_LOG_BYTES:
                self._later.request()
                break
            if trio.current_time() > deadline:
                self.fault = problem
                self._decided.set()
                self._save()
            await trio.sleep(STUCK_RETRY_SECONDS if self.fault else RETRY_SECONDS)
        self._emptying = self.fault = None
        self._decided.set()
        self._save()

    async def _try_to_empty(self) -> str | None:
        """Saving waits for this, so it must not queue behind threads that may hang."""
        own = trio.CapacityLimiter(1)
        try:
            return await trio.to_thread.run_sync(self._store.empty_log, limiter=own)
        except RuntimeError as error:  # The system has no thread to give.
            return f"cannot save to {self._store.path} ({error}); end some programs"
