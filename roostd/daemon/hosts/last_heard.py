"""Each host's rows as last heard, kept so that the next daemon shows them until its link is up."""

from msgspec import Struct, to_builtins

from roost_protocol.mirror import Mirror
from roost_protocol.shapes import InboxItem, Project, Row
from roost_remote.link import Link
from roostd.daemon.reactor import FIRST, Reactor
from roostd.system.loop import Debounce

# A host's rows are one record, so a spinner in a title must not rewrite it at every turn.
GATHER_SECONDS = 2.0


class HostRows(Struct):
    projects: list[Project]
    rows: list[Row] = []
    inbox: list[InboxItem] = []


class LastHeard:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._rows = reactor.table("host_rows", HostRows)
        self._changed: set[Link] = set()
        self._later = Debounce(reactor.loop, GATHER_SECONDS, self.save)

    def restore(self, link: Link) -> None:
        if rows := self._rows.get(link.host.id):
            link.mirror = Mirror(to_builtins(rows))
            link.status.tabs = len(link.mirror.tabs)

    def note_change(self, link: Link) -> None:
        self._changed.add(link)
        self._later.request()

    def forget(self, link: Link) -> None:
        self._changed.discard(link)
        self._rows.drop(link.host.id)

    def save(self) -> None:
        self._later.cancel()
        with self._reactor.apply(arrived=FIRST):
            while self._changed:
                link = self._changed.pop()
                rows = HostRows(link.projects(), link.rows(), link.items())
                if rows != self._rows.get(link.host.id):
                    self._rows.put(link.host.id, rows)
