"""Keeps `Tab.conflicts` up to date. Only events start it, so an idle repository costs nothing."""

import logging
import time
from collections import defaultdict
from dataclasses import dataclass
from math import inf

import trio

from roost_protocol import RoostError, events
from roost_protocol.ref import LOCAL
from roostd.core.model import TabState
from roostd.daemon.feature import Context
from roostd.features.worktrees import occupants, trees
from roostd.features.worktrees.forecast import Forecast, Outlook
from roostd.features.worktrees.trees import Repository
from roostd.git.repository import Place, likely_root

log = logging.getLogger(__name__)

# What happens within this time is looked at together.
GATHER_SECONDS = 0.5
# The snapshot that there is will do, as when a tab's size has just been measured from it.
ANY_TIME = -inf


@dataclass
class _Stirred:
    # Where the tab was, in case it closes before the look.
    directory: str
    turn_ended_at: float = ANY_TIME


class Watcher:
    def __init__(self, context: Context, forecast: Forecast) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._forecast = forecast
        self._directories: set[str] = set()
        self._tabs: dict[str, _Stirred] = {}
        self._is_running = False
        context.reactor.listen(events.TurnChanged, self._on_turn)
        context.reactor.listen(events.CheckoutChanged, self._on_checkout)
        context.on_started(self._check_stored)

    def look_soon(self, directory: str) -> None:
        self._directories.add(directory)
        self._start()

    def show(self, repository: Repository, outlook: Outlook) -> None:
        with self._reactor.apply():
            for tab in occupants.places(self._workspace):
                if tree := repository.holding(occupants.directory_of(self._workspace, tab)):
                    self._set(tab, outlook.conflicts[tree.path])

    def _on_turn(self, changed: events.TurnChanged, host: str) -> None:
        if changed.turn.outcome and host == LOCAL:
            self._stir(changed.turn.tab_id, time.monotonic())

    def _on_checkout(self, changed: events.CheckoutChanged, host: str) -> None:
        if host == LOCAL:
            self._stir(changed.tab_id)

    def _check_stored(self) -> None:
        for tab in occupants.places(self._workspace):
            if tab.wire.conflicts:
                self._stir(tab.wire.id)

    def _stir(self, tab_id: str, turn_ended_at: float = ANY_TIME) -> None:
        if stirred := self._tabs.get(tab_id):
            stirred.turn_ended_at = max(stirred.turn_ended_at, turn_ended_at)
        elif tab := self._workspace.find_place(tab_id):
            directory = occupants.directory_of(self._workspace, tab)
            self._tabs[tab_id] = _Stirred(directory, turn_ended_at)
            self._start()

    def _start(self) -> None:
        if not self._is_running:
            self._is_running = True
            self._reactor.loop.spawn(self._work)

    async def _work(self) -> None:
        try:
            while self._tabs or self._directories:
                await trio.sleep(GATHER_SECONDS)
                for place, ended in await self._take_due():
                    try:
                        await self._look(place, ended)
                    except RoostError as error:
                        log.info("no forecast for %r: %s", place.root, error.message)
        finally:
            self._is_running = False

    async def _take_due(self) -> list[tuple[Place, dict[str, float]]]:
        """A place in each repository, and by its root when a turn last ended in a checkout."""
        due = dict.fromkeys(self._directories, ANY_TIME)
        tabs, self._tabs, self._directories = self._tabs, {}, set()
        with self._reactor.apply():
            for tab_id, stirred in tabs.items():
                if tab := self._workspace.find_place(tab_id):  # It may have moved.
                    stirred.directory = occupants.directory_of(self._workspace, tab)
                if root := likely_root(stirred.directory):
                    due[root] = max(stirred.turn_ended_at, due.get(root, ANY_TIME))
                elif tab:
                    self._set(tab, [])
        places: dict[str, Place] = {}
        ends: dict[str, dict[str, float]] = defaultdict(dict)
        for directory, ended_at in due.items():
            if place := await self._place_at(directory):
                places[place.common_dir], ends[place.common_dir][place.root] = place, ended_at
        return [(place, ends[key]) for key, place in places.items()]

    async def _place_at(self, directory: str) -> Place | None:
        """Where there is none, what its tabs show is taken back."""
        try:
            if place := await trees.place_in_repository(directory):
                return place
        except RoostError as error:
            log.info("no forecast for %r: %s", directory, error.message)
        self._clear(directory)
        return None

    async def _look(self, place: Place, ended: dict[str, float]) -> None:
        if not trees.has_linked_trees(place):
            self._clear(place.root)
            return
        repository, since = await trees.repository_of(place), dict(ended)
        for tab in occupants.places(self._workspace):
            if tree := repository.holding(occupants.directory_of(self._workspace, tab)):
                # Unless hooks have it measured after each edit, any turn's end is a time to look.
                measured = tab.wire.checkout if tab.wire.hook_active else None
                at = ANY_TIME if measured and measured.root == tree.path else max(ended.values())
                since[tree.path] = max(at, since.get(tree.path, ANY_TIME))
        self.show(repository, await self._forecast.of(repository, await repository.bases(), since))

    def _clear(self, root: str) -> None:
        with self._reactor.apply():
            for tab in (it for it in occupants.places(self._workspace) if it.wire.conflicts):
                if likely_root(occupants.directory_of(self._workspace, tab)) == root:
                    self._set(tab, [])

    def _set(self, tab: TabState, conflicts: list[str]) -> None:
        if (conflicts or None) != tab.wire.conflicts and not self._reactor.stopping:
            tab.wire.conflicts = conflicts or None
            self._workspace.save(tab)
            self._workspace.changes.emit(events.ConflictsChanged(tab.wire.id, tab.wire.conflicts))
