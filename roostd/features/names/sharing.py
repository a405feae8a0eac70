"""Keeps a client and its hosts on the same rosters, and off each other's names."""

import time
from collections.abc import Callable
from contextlib import suppress

from roost_protocol import RoostError, events
from roost_protocol.ops.names import MAX_SHARED_NAMES
from roost_protocol.ref import LOCAL
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd.daemon.feature import Context
from roostd.features.names.library import Library
from roostd.settings import load
from roostd.system.user import client_name

MAX_CLIENTS = 16
FORGET_CLIENT_SECONDS = 24 * 3600


class Sharing:
    def __init__(self, context: Context, library: Library, held: Callable[[], set[str]]) -> None:
        self._loop, self._links = context.reactor.loop, context.links
        self._library, self._held = library, held
        for news in (events.HostChanged, events.SessionNameChanged, events.TabClosed):
            context.reactor.listen(news, self._on_news)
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
        since = time.time() - FORGET_CLIENT_SECONDS
        heard = {name for at, names in self._heard.values() if at > since for name in names}
        return heard | self._on_hosts()

    def push(self) -> None:
        links = [link for link in self._links.values() if link.connected]
        if links and load().flag("names"):
            for link in links:
                self._push_to(link)

    def _on_news(self, event: events.EventData, host: str) -> None:
        if host != LOCAL:
            self.push()

    def _on_hosts(self, but: Link | None = None) -> set[str]:
        links = (link for link in self._links.values() if link is not but)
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
            self._loop.spawn(push)
        self._pushing[host] = True

    async def _send(self, link: Link) -> None:
        book, taken = self._library.own, self._held() | self._on_hosts(but=link)
        await link.call(
            "names.share",
            object,
            client=client_name(),
            rosters=book.rosters,
            default=book.default,
            links=book.links,
            taken=sorted(taken)[:MAX_SHARED_NAMES],
        )
