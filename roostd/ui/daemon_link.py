"""The UI's view of the daemon, which comes back by itself when the daemon does."""

from collections.abc import Callable
from time import monotonic
from typing import Any, Protocol

from roost_protocol.client import Json
from roostd.ui.model import Fleet
from roostd.ui.reactor import Reactor, Stream, Timer

RECONNECT_SECONDS = 0.3
# Events only say that the listing is out of date. It is fetched at most this often.
REFRESH_SECONDS = 0.08
RETRY_SECONDS = 1.0
# Tells a listing's reply from the others on its connection, even when it is an error.
LISTING_ID = "2"


class Listener(Protocol):
    def on_connected(self) -> None: ...
    def on_fleet(self) -> None: ...
    def on_event(self, event: Json) -> None: ...
    def say(self, message: str, tone: str = "accent") -> None: ...


class DaemonLink:
    def __init__(self, reactor: Reactor, path: str, listener: Listener) -> None:
        self.path = path
        self.fleet = Fleet()
        self.listed = False
        self.trouble = ""
        self._reactor, self._listener = reactor, listener
        self._refresh = Timer(reactor, self.refresh)
        self._viewing: list[str] = []
        self._control: Stream | None = None
        self._after_listing: list[Callable[[], None]] = []
        self._outdated = False
        self._listed_at = 0.0
        self._subscribe()

    def call(
        self,
        op: str,
        then: Callable[[Json], object] | None = None,
        failed: Callable[[], None] = lambda: None,
        /,
        **params: Any,
    ) -> None:
        """Each call has its own connection, so that one to a slow host holds up no other."""

        def answered(reply: Json) -> None:
            stream.close()
            if not reply.get("ok"):
                self._listener.say(reply["error"]["message"], "failed")
                failed()
            elif then:
                then(reply["result"])

        stream = Stream(self._reactor, self.path, answered, failed)
        stream.request(op, **params)

    def refresh(self, then: Callable[[], None] | None = None) -> None:
        if self._control:
            self._outdated = False
            self._after_listing.append(then or (lambda: None))
            self._control.request("fleet.list", LISTING_ID)

    def view(self, refs: list[str]) -> None:
        if refs != self._viewing and self._control:
            self._viewing = refs
            self._control.request("client.view", tab_ids=refs)

    def _subscribe(self) -> None:
        Stream(self._reactor, self.path, self._on_line, self._on_lost).request(
            "events.subscribe", all_hosts=True
        )

    def _on_line(self, message: Json) -> None:
        if message.get("ok"):
            self.trouble, self._viewing, self._after_listing = "", [], []
            self._control = Stream(self._reactor, self.path, self._on_reply, lambda: None)
            self.refresh(self._listener.on_connected)
        elif "events" in message:
            for event in message["events"]:
                self._listener.on_event(event | {"host": message.get("host", "local")})
            if not self._after_listing:
                self._refresh.set(max(self._listed_at + REFRESH_SECONDS - monotonic(), 0))
            self._outdated = True
        elif message.get("data", {}).get("reason") == "stop":
            self.trouble = "The daemon was stopped. `roost` or `roostctl session start` starts it."

    def _on_reply(self, reply: Json) -> None:
        if "hosts" in reply.get("result", {}):
            self.fleet, self.listed = Fleet.of(reply["result"]), True
            self._listed_at = monotonic()
            self._after_listing.pop(0)()
            self._listener.on_fleet()
            if self._outdated:
                self._refresh.set(REFRESH_SECONDS)
        elif reply.get("id") == LISTING_ID:
            self._listener.say(reply["error"]["message"], "failed")
            self._after_listing.pop(0)()
            self._refresh.set(RETRY_SECONDS)

    def _on_lost(self) -> None:
        if self._control:
            self._control.close()
        self._control = None
        self.trouble = self.trouble or "The daemon is restarting. Your agents are still running."
        self._listener.on_fleet()
        self._reactor.call_later(RECONNECT_SECONDS, self._subscribe)
