"""The saved hosts, the links to them, and the stream that merges their events with ours."""

import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

import trio
from msgspec import Struct

from roost_protocol import RoostError, events
from roost_protocol.mirror import Mirror
from roost_protocol.ops.agents import HostRaised
from roost_protocol.shapes import Host, Tab
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roost_remote.targets import parse_target
from roost_remote.transport import Login
from roostd.daemon.bus import Bus
from roostd.daemon.store import Records
from roostd.system import limits
from roostd.system.user import client_name
from roostd.wiring import engine

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

LOCAL = "local"


class SavedHost(Struct):
    host: Host
    # It was connected, so the next daemon connects too.
    wanted: bool = False
    auth_sock: str | None = None
    # The last notification that we know of on each tab. None until the first connection.
    generations: dict[str, int] | None = None


HOST_RECORDS: dict[str, type] = {"host": SavedHost}


class Fleet:
    def __init__(self, daemon: "Daemon", records: Records) -> None:
        self._daemon = daemon
        self._saved: dict[str, SavedHost] = records["host"]
        self._tasks: dict[str, trio.CancelScope] = {}
        self.links = {key: Link(saved.host, self) for key, saved in self._saved.items()}
        self.client_name = client_name()
        self.merged = Bus()
        # Called when a host has connected, or the names in use there have changed.
        self.on_news: list[Callable[[Link], None]] = []

    def start(self) -> None:
        for key, saved in self._saved.items():
            if saved.wanted:
                self.links[key].persists = True
                lent = saved.auth_sock if os.path.exists(saved.auth_sock or "") else None
                self.connect(self.links[key], Login(lent))

    def close(self, stopping: events.SessionStopping) -> None:
        self.merged.end_streams(stopping)
        for task in self._tasks.values():
            task.cancel()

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
        self._saved[host.id] = SavedHost(host)
        link = self.links[host.id] = Link(host, self)
        self.link_changed(link)
        return link

    def remove(self, link: Link) -> None:
        self.disconnect(link)
        del self.links[link.host.id], self._saved[link.host.id]
        self._daemon.changes.unsaved["host", link.host.id] = None
        self._publish(link, events.HostChanged(link.status, removed=True))

    def connect(self, link: Link, login: Login) -> None:
        if link.connected and not login.reinstall:
            return
        self._cancel(link)
        self._saved[link.host.id].auth_sock = login.auth_sock
        link.move_to("connecting")
        self._tasks[link.host.id] = self._daemon.loop.spawn(lambda: link.run(login))

    def disconnect(self, link: Link) -> None:
        self._cancel(link)
        saved = self._saved[link.host.id]
        saved.wanted, saved.generations = False, None
        link.persists, link.mirror = False, Mirror()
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

    def mark_seen(self, ref: str) -> None:
        label, _, tab_id = ref.rpartition(":")
        link = next((link for link in self.links.values() if link.host.label == label), None)
        tab = link.tab(tab_id) if link else None

        async def clear(link: Link, generation: int) -> None:
            try:
                await link.call(
                    "tab.clear_notification", object, tab_id=tab_id, generation=generation
                )
            except (LinkFailure, RoostError):
                return  # It is still pending, and the next look clears it.

        if link and tab and (pending := tab.notification):
            self._daemon.loop.spawn(lambda: clear(link, pending.generation))

    def share_colors(self, link: Link) -> None:
        async def share() -> None:
            with suppress(LinkFailure, RoostError):
                await link.call("session.set_theme", object, osc_colors=self._daemon.tabs.colors)

        if link.connected and self._daemon.tabs.colors:
            self._daemon.loop.spawn(share)

    def allowed_agents(self) -> list[str]:
        return engine.allowed()

    def link_changed(self, link: Link) -> None:
        if (saved := self._saved.get(link.host.id)) is None:
            return
        self._publish(link, events.HostChanged(link.status))
        if link.connected:
            saved.wanted = True
            self.share_colors(link)
            self._spread_news(link)
            self._alert_for_the_gap(link, saved)
        self._daemon.changes.unsaved["host", link.host.id] = saved
        self._daemon.commit_and_save()

    def link_heard(self, link: Link, batch: list[events.Event]) -> None:
        if batch and self.merged.subscribers:
            self.merged.publish(batch, link.host.label)
        saved = self._saved[link.host.id]
        if any(isinstance(e.data, events.SessionNameChanged | events.TabClosed) for e in batch):
            self._spread_news(link)
        for event in batch:
            match event.data:
                case events.NotificationFired(tab_id) if tab := link.tab(tab_id):
                    self._alert(link, saved, tab)
                    self._daemon.commit()
                case events.TabClosed(tab_id):
                    (saved.generations or {}).pop(tab_id, None)
                    self._daemon.notifier.forget(f"{link.host.label}:{tab_id}")

    def _alert_for_the_gap(self, link: Link, saved: SavedHost) -> None:
        """Alert for what is pending now and arose while we were away, and for nothing older."""
        known, saved.generations = saved.generations, {}
        for tab in filter(None, map(link.tab, link.mirror.tabs)):
            if pending := tab.notification:
                saved.generations[tab.id] = pending.generation
                if known is not None and known.get(tab.id) != pending.generation:
                    fired = events.NotificationFired(
                        tab.id, pending.title, pending.body, pending.generation
                    )
                    self._publish(link, fired)
                    self._alert(link, saved, tab)

    def _alert(self, link: Link, saved: SavedHost, tab: Tab) -> None:
        if tab.notification and saved.generations is not None:
            saved.generations[tab.id] = tab.notification.generation
            self._daemon.changes.unsaved["host", link.host.id] = saved
        self._daemon.notifier.alert(f"{link.host.label}:{tab.id}", lambda: link.tab(tab.id))

    def _spread_news(self, link: Link) -> None:
        for listener in self.on_news:
            listener(link)

    def _publish(self, link: Link, data: events.EventData) -> None:
        if self.merged.subscribers:
            self.merged.publish([events.Event(data.NAME, data)], link.host.label)

    def _cancel(self, link: Link) -> None:
        if task := self._tasks.pop(link.host.id, None):
            task.cancel()
