"""Ops on session names and their rosters."""

import os

from roost_protocol import RoostError
from roost_protocol.ops import names as ops
from roost_protocol.ops.table import Empty
from roost_protocol.text import answering_to, one_line
from roostd.daemon.feature import DONE, handler
from roostd.features.names.library import Book, project_at
from roostd.features.names.naming import Names
from roostd.features.names.rosters import MAX_MEMBER_CHARS
from roostd.features.names.rules import Holding
from roostd.settings import Settings, load


class NamesOps:
    def __init__(self, names: Names) -> None:
        self._names = names

    def _current(self) -> tuple[Names, Settings]:
        """Expiry has no timer, so whoever looks brings it up to date."""
        self._names.sweep(settings := load())
        return self._names, settings

    def _held_as(self, name: str) -> list[Holding]:
        """The one session that answers to it, if any does."""
        found = answering_to(name, self._names.held(), lambda holding: [holding.name])
        if len(found) > 1:
            choices = ", ".join(holding.name for holding in found)
            raise RoostError("ambiguous-target", f"{name!r} names several: use one of {choices}")
        return found

    @handler
    def list_names(self, params: ops.NamesList) -> ops.NamedSessions:
        names, settings = self._current()
        holdings = names.holdings.values() if params.benched else names.held()
        return ops.NamedSessions(
            settings.flag("names"),
            [names.describe(holding, settings) for holding in holdings],
            sorted(names.sharing.elsewhere()),
        )

    @handler
    def rosters(self, params: ops.NamesRosters) -> ops.RosterList:
        return ops.RosterList(self._names.library.describe_all())

    @handler
    def import_roster(self, params: ops.NamesImport) -> ops.Roster:
        names = self._names
        names.library.add(params.roster, params.text)
        names.sharing.push()
        return names.library.describe(params.roster)

    @handler
    def remove(self, params: ops.NamesRemove) -> Empty:
        names = self._names
        names.library.remove(params.roster)
        names.sharing.push()
        return DONE

    @handler
    def default(self, params: ops.NamesDefault) -> ops.Roster:
        names = self._names
        names.library.set_default(params.roster)
        names.sharing.push()
        return names.library.describe(params.roster)

    @handler
    def link(self, params: ops.NamesLink) -> ops.RosterLink:
        names, directory = self._names, os.path.expanduser(params.cwd)
        if not os.path.isdir(directory):
            raise RoostError("not-found", f"{params.cwd} is not a directory")
        project = project_at(directory)
        names.library.link(project, params.roster)
        names.sharing.push()
        return ops.RosterLink(project, names.library.own.links.get(project))

    @handler
    def bench(self, params: ops.NamesBench) -> ops.NamedSession:
        names, settings = self._current()
        for holding in self._held_as(params.name):
            names.bench(holding)
            return names.describe(holding, settings)
        raise RoostError("not-found", f"no session here is {params.name!r}; see `roost names list`")

    @handler
    def task(self, params: ops.NamesTask) -> ops.NamedSession:
        names, settings = self._current()
        if not params.task.strip():
            raise RoostError("invalid-param", "the task is blank")
        if given := params.session:
            found = [holding for holding in names.holdings.values() if holding.session_id == given]
            found = found or self._held_as(given)
        else:
            found = [holding for holding in names.held() if holding.tab_id == params.tab_id]
        if not found:
            which = repr(given) if given else f"in tab {params.tab_id}"
            raise RoostError("not-found", f"no named session is {which}; see `roost names list`")
        names.set_task(found[0], params.task)
        return names.describe(found[0], settings)

    @handler
    def stats(self, params: ops.NamesStats) -> ops.NameStats:
        names, settings = self._current()
        latest_first = sorted(names.holdings.values(), key=lambda holding: -holding.seen_at)
        return ops.NameStats(
            sorted(names.tallies.values(), key=lambda tally: (-tally.drafts, tally.member)),
            [names.describe(holding, settings) for holding in latest_first],
        )

    @handler
    def share(self, params: ops.NamesShare) -> Empty:
        names = self._names
        names.library.borrow(Book(params.rosters, params.default, params.links))
        taken = [one_line(name, 2 * MAX_MEMBER_CHARS) for name in params.taken]
        names.sharing.hear(params.client, taken)
        return DONE
