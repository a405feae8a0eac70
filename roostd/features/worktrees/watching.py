"""Keeps `Tab.conflicts` up to date. Only events start it, so an idle repository costs nothing."""

import logging

import trio

from roost_protocol import RoostError, events
from roost_protocol.ref import LOCAL
from roostd.core.model import TabState
from roostd.daemon.feature import Context
from roostd.features.worktrees import occupants, trees
from roostd.features.worktrees.forecast import Forecast, Outlook
from roostd.features.worktrees.trees import Repository

log = logging.getLogger(__name__)

# What happens within this time is looked at together.
GATHER_SECONDS = 0.5


class Watcher:
    def __init__(self, context: Context, forecast: Forecast) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._forecast = forecast
        self._due: set[str] = set()
        # The tabs whose directories are among those, and whether each has stirred again since.
        self._stirred: dict[str, bool] = {}
        self._is_running = False
        context.reactor.listen(events.TurnChanged, self._on_turn)
        context.reactor.listen(events.CheckoutChanged, lambda it, host: self._stir(it.tab_id, host))
        context.on_started(self._check_stored)

    def look_soon(self, directory: str) -> None:
        self._due.add(directory)
        if not self._is_running:
            self._is_running = True
            self._reactor.loop.spawn(self._work)

    def show(self, repository: Repository, outlook: Outlook) -> None:
        with self._reactor.apply():
            for tab in occupants.places(self._workspace):
                if tree := repository.holding(occupants.directory_of(self._workspace, tab)):
                    self._set(tab, outlook.conflicts[tree.path])

    def _on_turn(self, changed: events.TurnChanged, host: str) -> None:
        if changed.turn.outcome:
            self._stir(changed.turn.tab_id, host)
            if host == LOCAL:
                self._stir_unhooked_beside(changed.turn.tab_id)

    def _stir_unhooked_beside(self, tab_id: str) -> None:
        """No hook tells of the edits in those worktrees, so what we last saw there may be old."""
        tab = self._workspace.find_place(tab_id)
        if not (tab and (ours := tab.wire.checkout)):
            return
        for other in occupants.places(self._workspace):
            theirs = None if other.wire.hook_active else other.wire.checkout
            if theirs and theirs.repository == ours.repository and theirs.root != ours.root:
                self._stir(other.wire.id, LOCAL)

    def _check_stored(self) -> None:
        for tab in occupants.places(self._workspace):
            if tab.wire.conflicts:
                self._stir(tab.wire.id, LOCAL)

    def _stir(self, tab_id: str, host: str) -> None:
        if host == LOCAL and tab_id in self._stirred:
            self._stirred[tab_id] = True
        elif host == LOCAL and self._workspace.find_place(tab_id):
            self._stirred[tab_id] = False
            self._look_at_tab(tab_id)

    def _look_at_tab(self, tab_id: str) -> None:
        if tab := self._workspace.find_place(tab_id):
            self.look_soon(occupants.directory_of(self._workspace, tab))

    async def _work(self) -> None:
        try:
            while self._due:
                await trio.sleep(GATHER_SECONDS)
                for tab_id in [it for it, again in self._stirred.items() if again]:
                    self._look_at_tab(tab_id)  # It may have moved.
                due, self._due, self._stirred = self._due, set(), {}
                await self._look(due)
        finally:
            self._is_running = False

    async def _look(self, directories: set[str]) -> None:
        stirred: dict[str, tuple[Repository, set[str]]] = {}
        for directory in directories:
            try:
                place = await trees.place_in_repository(directory)
                if place and place.common_dir in stirred:
                    stirred[place.common_dir][1].add(place.root)
                    continue
                if place and not (trees.has_linked_trees(place) or self._shows_conflicts()):
                    continue  # Nothing to forecast, and nothing to take back.
                repository = await trees.repository_of(place) if place else None
            except RoostError as error:
                log.info("no forecast for %r: %s", directory, error.message)
                repository = None
            if repository:
                stirred[repository.place.common_dir] = (repository, {repository.place.root})
            else:
                self._clear(directory)
        for repository, roots in stirred.values():
            try:
                self.show(repository, await self._forecast.of(repository, roots))
            except RoostError as error:
                log.info("no forecast for %r: %s", repository.main, error.message)

    def _shows_conflicts(self) -> bool:
        return any(tab.wire.conflicts for tab in occupants.places(self._workspace))

    def _clear(self, directory: str) -> None:
        with self._reactor.apply():
            for tab in occupants.places(self._workspace):
                if tab.wire.conflicts and occupants.directory_of(self._workspace, tab) == directory:
                    self._set(tab, [])

    def _set(self, tab: TabState, conflicts: list[str]) -> None:
        if (conflicts or None) != tab.wire.conflicts and not self._reactor.stopping:
            tab.wire.conflicts = conflicts or None
            self._workspace.save(tab)
            self._workspace.changes.emit(events.ConflictsChanged(tab.wire.id, tab.wire.conflicts))
