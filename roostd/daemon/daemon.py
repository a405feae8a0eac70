"""The running daemon: its parts, and the one commit that ties them together."""

import os
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import trio
from msgspec import json

from roost_protocol import events
from roostd.brands import BRANDS
from roostd.core import program_rules, restore, shell_rules
from roostd.core.changes import Effect, WatchProcess
from roostd.core.model import Process, TabState
from roostd.core.status import Status
from roostd.daemon.bus import Bus
from roostd.daemon.companions.desk import COMPANION_RECORDS, Desk
from roostd.daemon.connection import Handler
from roostd.daemon.fleet import HOST_RECORDS, LOCAL, Fleet
from roostd.daemon.intake import HOOK_RECORDS, Intake
from roostd.daemon.notifier import Notifier
from roostd.daemon.reboot import REBOOT_RECORDS
from roostd.daemon.saver import Saver
from roostd.daemon.server import Server
from roostd.daemon.store import Store
from roostd.daemon.tabs import TAB_RECORDS, Tabs
from roostd.daemon.wiring import StartupWiring
from roostd.system.loop import Loop
from roostd.terminal import processes

RECORD_TYPES = (
    restore.RECORD_TYPES
    | HOST_RECORDS
    | HOOK_RECORDS
    | TAB_RECORDS
    | REBOOT_RECORDS
    | COMPANION_RECORDS
)


class Daemon:
    def __init__(self, loop: Loop, state_dir: Path, run_dir: Path, file_limit: int) -> None:
        self.loop = loop
        self.state_dir = state_dir
        self.run_dir = run_dir
        self.socket_path = run_dir / "roost.sock"
        self.session_id = secrets.token_hex(13).upper()
        self.started_at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self.test_mode = os.environ.get("ROOST_TEST_MODE") == "1"
        self.stopping = False
        self.finished = trio.Event()
        self._tab_watchers: dict[str, trio.Event] = {}
        self._watched: set[Process] = set()

        decoders: dict[str, Callable[[str], Any]] = {
            kind: json.Decoder(shape).decode for kind, shape in RECORD_TYPES.items()
        }
        store = Store(state_dir / "state.db", decoders)
        self.workspace = restore.restore(store.records)
        self.changes = self.workspace.changes
        self.workspace.agent_titles = {name: agent.title for name, agent in BRANDS.items()}
        self.bus = Bus()
        self.notifier = Notifier(self)
        self.saver = Saver(loop, store, self.changes, self._on_store_fault)
        self.intake = Intake(self, store.records)
        self.wiring = StartupWiring(self)
        self.tabs = Tabs(self, store.records, file_limit)
        self.fleet = Fleet(self, store.records)
        self.desk = Desk(self, store.records)
        self.server = Server(self)

    def start(self, handlers: Mapping[str, Handler]) -> None:
        self.tabs.start(self.saver.store.records)
        self.saver.store.records = {}
        self.server.listen(handlers)
        self.fleet.start()
        self.desk.start()

    def status(self, tab: TabState) -> Status:
        return Status(self.workspace, tab, tab.wire, time.time())

    def commit(self) -> None:
        """Give what the core has done a revision, and carry out its effects."""
        changes = self.changes
        if sealed := changes.sealed:
            changes.sealed = []
            if self.fleet.merged.subscribers:
                self.fleet.merged.publish_sealed(sealed, LOCAL)
            self.bus.publish_sealed(sealed)
            if self._tab_watchers:
                self._wake_watchers(chain.from_iterable(sealed))
        if batch := changes.events:
            changes.events = []
            if self.fleet.merged.subscribers:
                self.fleet.merged.publish(batch, LOCAL)
            self.bus.publish(batch)
            if self._tab_watchers:
                self._wake_watchers(batch)
        while changes.effects:
            self._carry_out(changes.effects.pop())
        if changes.unsaved and not self.saver.later.pending:
            self.saver.later.request()

    def commit_and_save(self) -> None:
        self.commit()
        self.saver.promptly()

    async def wait_tab_changed(self, tab_id: str) -> None:
        await self._tab_watchers.setdefault(tab_id, trio.Event()).wait()

    def _wake_watchers(self, batch: Iterable[events.Event]) -> None:
        for event in batch:
            about = getattr(getattr(event.data, "turn", event.data), "tab_id", "")
            if (changed := self._tab_watchers.pop(about, None)) is not None:
                changed.set()

    def watch(self, process: Process) -> None:
        if process not in self._watched:
            self._watched.add(process)
            processes.watch_exit(self.loop, process, lambda: self._on_exit(process))

    def _carry_out(self, effect: Effect) -> None:
        if isinstance(effect, WatchProcess):
            self.watch(effect.process)
        else:
            # A little late, so that the core finds its deadline passed.
            self.loop.call_later(effect.when - time.time() + 0.01, lambda: self.wake(effect.tab_id))

    def wake(self, tab_id: str) -> None:
        self.intake.drain()
        if (live := self.tabs.running.get(tab_id)) and not self.stopping:
            live.pump.drain()
            program_rules.wake(self.status(live.tab))
            self.commit_and_save()

    def _on_exit(self, process: Process) -> None:
        self._watched.discard(process)
        if not self.stopping:
            self.intake.drain()  # Its last hooks, and its last output, came first.
            for live in list(self.tabs.running.values()):
                if live.tab.session_key:
                    live.pump.drain()
            shell_rules.take_exit(self.workspace, process, time.time())
            self.commit_and_save()

    def _on_store_fault(self, error: str | None) -> None:
        self.changes.emit(events.DurabilityChanged(error))
        self.commit()
