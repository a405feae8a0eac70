"""Decides when unsaved records reach the store.

A change is saved before it is acknowledged, up to a rate far above real use. Past that rate, and
for changes that nobody is waiting on, saves are gathered up.
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from roostd.core.changes import Changes
from roostd.daemon.store.database import Store
from roostd.daemon.store.folding import Folding
from roostd.system.allowance import Allowance
from roostd.system.loop import Debounce, Loop

log = logging.getLogger(__name__)

PROMPT_SAVES_PER_SECOND = 100
PROMPT_SAVE_BURST = 200
GATHER_SECONDS = 0.2
RETRY_SECONDS = 2.0
# While saving fails, records that were deleted are remembered up to this many.
MAX_UNSAVED_RECORDS = 100_000


class Saver:
    def __init__(
        self, loop: Loop, store: Store, changes: Changes, on_fault: Callable[[str | None], None]
    ) -> None:
        self.store = store
        self._fault: str | None = None
        self._is_paused = False
        self._later = Debounce(loop, GATHER_SECONDS, self.save)
        self._retry = Debounce(loop, RETRY_SECONDS, self.save)
        self._folding = Folding(loop, store, self.save)
        self._changes = changes
        self._on_fault = on_fault
        self._allowance = Allowance(PROMPT_SAVE_BURST, 1 / PROMPT_SAVES_PER_SECOND)

    @property
    def error(self) -> str | None:
        return self.store.refusal or self._fault

    def request(self, *, can_wait: bool) -> None:
        if self._changes.unsaved and (can_wait or self._fault or self._allowance.take()):
            self._later.request()
        else:
            self.save()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Let a thread write to the file. Changes gather meanwhile."""
        self._is_paused = True
        try:
            yield
        finally:
            self._is_paused = False
            self.save()

    def save(self) -> None:
        if self._is_paused or not (unsaved := self._changes.unsaved):
            return
        if self._folding.holds_saves and not self._folding.fault:
            return
        error = self._folding.fault or self.store.write(unsaved)
        if error is None:
            unsaved.clear()
            self._folding.note_save()
            self._later.cancel()
        else:
            self._retry.request()
            if len(unsaved) > MAX_UNSAVED_RECORDS:
                for key in [key for key, record in unsaved.items() if record is None]:
                    del unsaved[key]
        if error != self._fault:
            log.warning("%s", error or "saving works again")
            self._fault = error
            self._on_fault(error)

    async def save_when_possible(self) -> None:
        """For work on the file that must see every change so far."""
        await self._folding.wait_for_room()
        self.save()

    def close(self) -> None:
        """Save for the last time. What happens afterwards, such as hang-ups, is not kept."""
        with self.store.upkeep:
            self._is_paused = False
            self._folding.stop()
            self.save()
        self._folding.stop()  # That save has set it going again.
        self.store.close()
