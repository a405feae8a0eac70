"""The saved hosts, and the links to them."""

import secrets
from contextlib import suppress

import trio
from msgspec import Struct

from roost_protocol import RoostError, events
from roost_protocol.mirror import Mirror
from roost_protocol.ops.agents import HostRaised
from roost_protocol.ops.session import Colors
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import Host
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roost_remote.targets import parse_target
from roost_remote.transport import Login
from roostd.daemon.hosts.last_heard import LastHeard
from roostd.daemon.reactor import FIRST, Reactor
from roostd.system import limits
from roostd.system.user import client_name
from roostd.wiring import engine


class SavedHost(Struct):
    host: Host
    # It was connected, so the next daemon connects too.
    wanted: bool = False
    auth_sock: str | None = None
    # The last notification that we know of on each tab. None until the first connection.
    generations: dict[str, int] | None = None
    lent_at: float = 0.0


class Fleet:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._saved, self._colors = (
            reactor.table("host", SavedHost),
            reactor.table("colors", Colors),
        )
        self._tasks: dict[str, trio.CancelScope] = {}
        self.links = {key: Link(saved.host, self) for key, saved in self._saved.items()}
        self.client_name = client_name()
        self._last_heard = LastHeard(reactor)
        for key, saved in self._saved.items():
            if saved.wanted:
                self._last_heard.restore(self.links[key])

    def start(self) -> None:
        for key, saved in self._saved.items():
            if saved.wanted:
                self.links[key].persists = True
                self.connect(self.links[key], Login(saved.auth_sock, lent_at=saved.lent_at))

    def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        self._last_heard.save()

    def find(self, name: str) -> Link:
        for link in self.links.values():
            if name == link.host.id or name.casefold() == link.host.label.casefold():
                return link
        raise RoostError("not-found", f"there is no host {name!r}; see `roost host list`")

    def add(self, label: str, target: str, transport: str | None) -> Link:
        label, target = label.strip(), target.strip()
        parse_target(target)
        if not label or label.casefold() == LOCAL or ":" in label or not label.isprintable():
            raise RoostError("invalid-param", 'a label cannot be blank or "local", or hold a colon')
        if any(label.casefold() == link.host.label.casefold() for link in self.links.values()):
            raise RoostError("invalid-param", f"a host is already labelled {label!r}")
        if len(self.links) >= limits.MAX_HOSTS:
            raise RoostError("busy", f"there are {limits.MAX_HOSTS} hosts: remove one first")
        host = Host(secrets.token_hex(8), label, target, transport=transport)
        self._saved.put(host.id, SavedHost(host))
        link = self.links[host.id] = Link(host, self)
        self.link_changed(link)
        return link

    def remove(self, link: Link) -> None:
        self.disconnect(link)
        del self.links[link.host.id]
        self._saved.drop(link.host.id)
        self._publish(link, events.HostChanged(link.status, removed=True))

    def connect(self, link: Link, login: Login) -> None:
        if link.connected and not login.reinstall:
            return
        self._cancel(link)
        saved = self._saved[link.host.id]
        saved.auth_sock, saved.lent_at = login.auth_sock, login.lent_at
        link.move_to("connecting")
        self._tasks[link.host.id] = self._reactor.loop.spawn(lambda: link.run(login))

    def disconnect(self, link: Link) -> None:
        self._cancel(link)
        saved = self._saved[link.host.id]
        saved.wanted, saved.generations = False, None
        link.persists, link.mirror = False, Mirror()
        self._last_heard.forget(link)
        link.move_to("disconnected")

    async def raise_all(self) -> list[HostRaised]:
        results: list[HostRaised] = []

        async def raise_one(link: Link) -> None:
            try:
                if outcome := await link.raise_hooks():
                    results.append(HostRaised(link.host.label, result=outcome))
            except (LinkFailure, RoostError) as error:
                results.append(HostRaised(link.host.label, error=str(error)))

        async with trio.open_nursery() as nursery:
            for link in self.links.values():
                if link.connected:
                    nursery.start_soon(raise_one, link)
        return sorted(results, key=lambda result: result.host)

    def share_colors(self, link: Link) -> None:
        async def share() -> None:
            with suppress(LinkFailure, RoostError):
                await link.call("session.set_theme", object, osc_colors=self._colors[""])

        if link.connected and self._colors:
            self._reactor.loop.spawn(share)

    def allowed_agents(self) -> list[str]:
        return engine.allowed()

    def link_changed(self, link: Link) -> None:
        if (saved := self._saved.get(link.host.id)) is None:
            return
        with self._reactor.apply():
            self._saved.put(link.host.id, saved)
            self._publish(link, events.HostChanged(link.status))
            if link.connected:
                saved.wanted = True
                self._last_heard.note_change(link)
                self.share_colors(link)
                self._alert_for_the_gap(link, saved)

    def link_heard(self, link: Link, batch: list[events.Event]) -> None:
        saved = self._saved[link.host.id]
        known = saved.generations if saved.generations is not None else {}
        with self._reactor.apply(arrived=FIRST, can_wait=True):
            for event in batch:
                match event.data:
                    case events.NotificationFired(tab_id) if tab_id in link.mirror.tabs:
                        known[tab_id] = event.data.generation
                        self._saved.put(link.host.id, saved)
                    case events.RowChanged(row) if row.notification:
                        known[row.id] = row.notification.generation
                        self._saved.put(link.host.id, saved)
                    case events.TabClosed(tab_id) | events.RowRemoved(tab_id):
                        known.pop(tab_id, None)
            if batch:
                self._last_heard.note_change(link)
                self._reactor.relay(link.host.label, batch)

    def _alert_for_the_gap(self, link: Link, saved: SavedHost) -> None:
        """Alert for what is pending now and arose while we were away, and for nothing older."""
        known, saved.generations = saved.generations, {}
        for tab in filter(None, map(link.tab, [*link.mirror.tabs, *link.mirror.rows])):
            if pending := tab.notification:
                saved.generations[tab.id] = generation = pending.generation
                if known is not None and known.get(tab.id) != generation:
                    fired = events.NotificationFired(
                        tab.id, pending.title, pending.body, generation, pending.agent
                    )
                    is_row = tab.id in link.mirror.rows
                    self._publish(link, events.RowAlerted(tab.id) if is_row else fired)

    def _publish(self, link: Link, data: events.EventData) -> None:
        self._reactor.relay(link.host.label, [events.Event(data.NAME, data)])

    def _cancel(self, link: Link) -> None:
        if task := self._tasks.pop(link.host.id, None):
            task.cancel()
