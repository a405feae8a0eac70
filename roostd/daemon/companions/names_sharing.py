"""Keeps a client and its hosts on the same rosters, and off each other's names."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING

from roost_protocol import RoostError
from roost_protocol.ops.names import MAX_SHARED_NAMES
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd.companions.names import EXPIRY_HOURS
from roostd.system import config

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

MAX_CLIENTS = 16


class Sharing:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        # By client: when it last spoke, and the names in use around it.
        self._heard: dict[str, tuple[float, list[str]]] = {}
        # Each host that a push is on its way to, and whether another must follow.
        self._pushing: dict[str, bool] = {}

    def hear(self, client: str, taken: list[str]) -> None:
        self._heard.pop(client, None)
        self._heard[client] = (time.time(), taken)
        if len(self._heard) > MAX_CLIENTS:
            del self._heard[next(iter(self._heard))]

    def elsewhere(self) -> set[str]:
        since = time.time() - EXPIRY_HOURS * 3600
        heard = {name for at, names in self._heard.values() if at > since for name in names}
        return heard | self._on_hosts()

    def push(self) -> None:
        links = [link for link in self._daemon.fleet.links.values() if link.connected]
        if links and config.load().flag("names", False):
            for link in links:
                self._push_to(link)

    def _on_hosts(self, but: Link | None = None) -> set[str]:
        links = (link for link in self._daemon.fleet.links.values() if link is not but)
        tabs = (tab for link in links for tab in link.mirror.tabs.values())
        return {tab["session_name"] for tab in tabs if tab.get("session_name")}

    def _push_to(self, link: Link) -> None:
        """One push at a time, so that an older one cannot arrive last."""
        host = link.host.id

        async def push() -> None:
            try:
                while self._pushing[host]:
                    self._pushing[host] = False
                    with suppress(LinkFailure, RoostError):  # It drafts from what it has.
                        await self._send(link)
            finally:
                del self._pushing[host]

        if host not in self._pushing:
            self._daemon.loop.spawn(push)
        self._pushing[host] = True

    async def _send(self, link: Link) -> None:
        names = self._daemon.desk.names
        book = names.library.own
        taken = {holding.name for holding in names.held()} | self._on_hosts(but=link)
        await link.call(
            "names.share",
            object,
            client=self._daemon.fleet.client_name,
            rosters=book.rosters,
            default=book.default,
            links=book.links,
            taken=sorted(taken)[:MAX_SHARED_NAMES],
        )
