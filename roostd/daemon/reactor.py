"""The one way to change state.

    with reactor.apply(tab_id):
        ...  # Change the workspace or a table. Never wait here.

On the way in it takes whatever came earlier: the spooled hooks, then the tab's unread output. On
the way out it commits: events get a revision and go to subscribers and listeners, effects are
carried out, and records are saved. An `apply` within another joins its commit.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from math import inf
from typing import Any, TypeVar

from msgspec import Struct

from roost_protocol.events import DurabilityChanged, Event, EventData
from roost_protocol.ref import LOCAL
from roostd.core import reconcile, restore, seats
from roostd.core.changes import WatchProcess
from roostd.core.model import Process, TabState
from roostd.core.status import Status
from roostd.daemon.bus import Bus
from roostd.daemon.store.database import Store
from roostd.daemon.store.saver import Saver
from roostd.daemon.store.table import Table
from roostd.system.loop import Loop
from roostd.terminal import processes

log = logging.getLogger(__name__)

T = TypeVar("T")
E = TypeVar("E", bound=EventData)

# When a tab's output arrived: it is taken before anything else, so nothing is earlier.
FIRST = 0.0
_JOINED = nullcontext()


class Reactor:
    def __init__(self, loop: Loop, store: Store) -> None:
        self.loop = loop
        self.workspace = restore.restore(store.load)
        self.stopping = False
        # This daemon's events, and those of all hosts.
        self.bus, self.merged = Bus(), Bus()
        self.saver = Saver(loop, store, self.workspace.changes, self._on_store_fault)
        # The sources of earlier input. Each is given the time at which the new input arrived.
        self.take_hooks: Callable[[float], None] = lambda arrived: None
        self.take_output: Callable[[str, float], None] = lambda tab_id, arrived: None
        # The processes whose exit is yet to be told to `on_exit`.
        self.watched: set[Process] = set()
        self.on_exit: list[Callable[[Process], None]] = []
        # Each is called just before `stopping` is set, inside an `apply`.
        self.on_stopping: list[Callable[[], None]] = []
        self._listeners: defaultdict[str, list[Callable[[Any, str], object]]] = defaultdict(list)
        self._tables: dict[str, Table[Any]] = {}
        self._applying = False

    def apply(
        self, *tab_ids: str, arrived: float = inf, can_wait: bool = False
    ) -> AbstractContextManager[None]:
        """`arrived` is on the monotonic clock. With `can_wait`, saving may take a moment."""
        return _JOINED if self._applying else _Applying(self, tab_ids, arrived, can_wait)

    def status(self, tab: TabState, signal: str = "") -> Status:
        return Status(self.workspace, tab, tab.wire, time.time(), signal)

    def table(self, kind: str, shape: type[T]) -> Table[T]:
        if kind not in self._tables:
            stored = self.saver.store.load(kind, shape)
            self._tables[kind] = Table(self.workspace.changes, kind, stored)
        return self._tables[kind]

    def stored_text(self, kind: str, key: str) -> str | None:
        unsaved = self.workspace.changes.unsaved
        if (kind, key) not in unsaved:
            return self.saver.store.text(kind, key)
        return text if isinstance(text := unsaved[kind, key], str) else None

    def listen(self, event: type[E], listener: Callable[[E, str], object]) -> None:
        """It gets each such event, with the label of its host, inside an `apply`."""
        self._listeners[event.NAME].append(listener)

    def relay(self, host: str, batch: list[Event]) -> None:
        """Pass on what happened on one host, this machine or another."""
        if self.merged.subscribers:
            self.merged.publish(batch, host)
        self._tell_listeners(host, batch)

    def watch(self, process: Process) -> None:
        if process not in self.watched:
            self.watched.add(process)
            processes.watch_exit(self.loop, process, partial(self._tell_of_exit, process))

    def wake(self, tab_id: str) -> None:
        with self.apply(tab_id):
            if (tab := self.workspace.find_place(tab_id)) and not self.stopping:
                reconcile.wake(self.status(tab))

    def _commit(self) -> None:
        workspace, changes = self.workspace, self.workspace.changes
        while changes.events or workspace.stirred:  # A listener may add more.
            batch, changes.events = changes.events, []
            shown = batch
            if workspace.seats or workspace.vacated:
                shown = seats.for_clients(workspace, batch, time.time())
                self._tell_listeners(LOCAL, [event for event in batch if seats.is_private(event)])
            if shown:
                self.bus.publish(shown)
                self.relay(LOCAL, shown)
        while changes.effects:
            if isinstance(effect := changes.effects.pop(), WatchProcess):
                self.watch(effect.process)
            else:
                # A little late, so that the core finds its deadline passed.
                wait = effect.when - time.time() + 0.01
                self.loop.call_later(wait, partial(self.wake, effect.tab_id))

    def _tell_listeners(self, host: str, batch: list[Event]) -> None:
        for event in batch:
            for listener in self._listeners.get(event.event, ()):
                try:
                    listener(event.data, host)
                except Exception:
                    log.exception("a listener for %s failed", event.event)

    def _tell_of_exit(self, process: Process) -> None:
        self.watched.discard(process)
        for listener in [] if self.stopping else self.on_exit:
            listener(process)

    def _on_store_fault(self, error: str | None) -> None:
        with self.apply(arrived=FIRST):
            self.workspace.changes.emit(DurabilityChanged(error))


class _Applying(Struct, gc=False):
    """The outermost `apply`. Every input passes here, and a generator costs three times more."""

    reactor: Reactor
    tab_ids: tuple[str, ...]
    arrived: float
    can_wait: bool

    def __enter__(self) -> None:
        reactor = self.reactor
        if reactor.workspace.changes.events:
            log.error("the state was changed outside of apply", stack_info=True)
        if self.arrived > FIRST:
            reactor.take_hooks(self.arrived)
            for tab_id in self.tab_ids:
                reactor.take_output(tab_id, self.arrived)
        reactor._applying = True

    def __exit__(self, *failure: object) -> None:
        reactor = self.reactor
        try:
            reactor._commit()
        finally:
            reactor._applying = False
        reactor.saver.request(can_wait=self.can_wait)
