"""The UI's view of the daemon, which comes back by itself when the daemon does."""

from asyncio import AbstractEventLoop
from collections.abc import Callable
from time import monotonic, time
from typing import Any, Protocol

from roost_protocol.client import Json
from roost_protocol.limits import KEY_NOTICE_SECONDS
from roost_protocol.ref import LOCAL
from roostd.ui.model import Fleet
from roostd.ui.reactor import Stream, Timer

RECONNECT_SECONDS = 0.3
# Snapshots are at least this far apart, so that hosts that connect together share one.
REFRESH_SECONDS = 0.08
RETRY_SECONDS = 1.0
NEW_TAB_SECONDS = 5.0
URGENT_SECONDS = 6.0
# With no input for this long, what the UI shows no longer counts as seen.
AWAY_SECONDS = 30.0
# Tells a listing's reply from the others on its connection, even when it is an error.
LISTING_ID = "2"
NO_ANSWER = "the daemon went away before it answered"


class Listener(Protocol):
    def on_connected(self) -> None: ...
    def on_fleet(self) -> None: ...
    def on_event(self, event: Json) -> None: ...
    @property
    def say(self) -> Callable[..., None]: ...


class DaemonLink:
    def __init__(self, loop: AbstractEventLoop, path: str, listener: Listener) -> None:
        self.path = path
        self.fleet = Fleet()
        self.listed = False
        self.trouble = ""
        self.loop, self._listener = loop, listener
        self._refresh = Timer(loop, self._ask_for_snapshot)
        # Many batches in one read are told as one change.
        self._changed = Timer(loop, self._on_change)
        self._awaited: dict[str, Callable[[str], None]] = {}
        self._viewing: list[str] = []
        self._shown: list[str] = []
        self._input_at = monotonic()
        self._leaving = Timer(loop, lambda: self.view(self._shown))
        self._key_told_at = 0.0
        self._control: Stream | None = None
        self._just_connected, self._listed_at = False, 0.0
        # While a snapshot is on its way: the events that it may be too old to hold.
        self._meanwhile: list[Json] | None = None
        self._subscribe()

    def call(
        self,
        op: str,
        then: Callable[[Json], object] | None = None,
        failed: Callable[[], None] = lambda: None,
        /,
        **params: Any,
    ) -> None:
        """A refusal is shown in the status bar."""

        def refused(why: str) -> None:
            if why != NO_ANSWER:  # The bar says already that the daemon is away.
                self._listener.say(why, "failed")
            failed()

        self.ask(op, then or (lambda _: None), refused, **params)

    def ask(
        self,
        op: str,
        then: Callable[[Json], object],
        refused: Callable[[str], None],
        /,
        **params: Any,
    ) -> None:
        self.request(op, then, lambda _, why: refused(why), **params)

    def request(
        self,
        op: str,
        then: Callable[[Json], object],
        refused: Callable[[str, str], None],
        /,
        **params: Any,
    ) -> None:
        """`refused` gets the error's code and message.

        Each call has its own connection, so that one to a slow host holds up no other.
        """

        def answered(reply: Json) -> None:
            stream.close()
            if reply.get("ok"):
                then(reply["result"])
            else:
                refused(reply["error"]["code"], reply["error"]["message"])

        stream = Stream(self.loop, self.path, answered, lambda: refused("", NO_ANSWER))
        stream.request(op, **params)

    def when_listed(
        self, ref: str, then: Callable[[str], None], failed: Callable[[], None] = lambda: None
    ) -> None:
        """The news of a tab may come before its own event does, on another connection."""

        def give_up() -> None:
            if self._awaited.pop(ref, None):
                failed()

        self._awaited[ref] = then
        self._changed.set(0)
        self.loop.call_later(NEW_TAB_SECONDS, give_up)

    def say_now(self, trouble: str) -> None:
        """Ahead of any messages that wait their turn."""
        self._listener.say(trouble, "failed", URGENT_SECONDS)

    def view(self, refs: list[str]) -> None:
        """A window that was left in focus must not swallow the push for a turn that it shows."""
        self._shown = refs
        if (present_for := self._input_at + AWAY_SECONDS - monotonic()) > 0:
            self._leaving.set(present_for)
        else:
            refs = []
        if refs != self._viewing and self._control:
            self._viewing = refs
            self._control.request("client.view", tab_ids=refs)

    def note_input(self) -> None:
        self._input_at = monotonic()

    def note_key(self) -> None:
        """The daemon holds pushes while the user is here, and sees only the keys for its tabs."""
        if self._control and monotonic() - self._key_told_at > KEY_NOTICE_SECONDS:
            self._key_told_at = monotonic()
            self._control.request("client.typed")

    def _subscribe(self) -> None:
        Stream(self.loop, self.path, self._on_line, self._on_lost).request(
            "events.subscribe", all_hosts=True
        )

    def _ask_for_snapshot(self) -> None:
        if self._control and self._meanwhile is None:
            self._meanwhile, self.fleet.outdated = [], True
            self._control.request("fleet.list", LISTING_ID)

    def _on_line(self, message: Json) -> None:
        if message.get("ok"):
            self.trouble, self._viewing, self._just_connected = "", [], True
            self._control = Stream(self.loop, self.path, self._on_reply, lambda: None)
            self._ask_for_snapshot()
        elif "events" in message:
            events = [event | {"host": message.get("host", LOCAL)} for event in message["events"]]
            if self._meanwhile is not None:
                self._meanwhile += events
            self._apply(events)
            for event in events:
                self._listener.on_event(event)
        elif message.get("data", {}).get("reason") == "stop":
            self.trouble = "The daemon was stopped. `roost` or `roostctl session start` starts it."

    def _on_reply(self, reply: Json) -> None:
        if reply.get("id") != LISTING_ID:
            return
        missed, self._meanwhile = self._meanwhile or [], None
        self._refresh.cancel()
        if reply["ok"]:
            self.fleet, self.listed, self._listed_at = Fleet(reply["result"]), True, monotonic()
            self._apply(missed)
        else:
            self._listener.say(reply["error"]["message"], "failed")
            self._refresh.set(RETRY_SECONDS)
        if self._just_connected:
            self._just_connected = False
            self._listener.on_connected()

    def _apply(self, events: list[Json]) -> None:
        for event in events:
            self.fleet.apply(event, time())
        self._changed.set(0)
        if self.fleet.outdated:
            self._refresh.set(max(self._listed_at + REFRESH_SECONDS - monotonic(), 0))

    def _on_change(self) -> None:
        for ref in [ref for ref in self._awaited if ref in (self.fleet.tabs | self.fleet.rows)]:
            self._awaited.pop(ref)(ref)
        self._listener.on_fleet()

    def _on_lost(self) -> None:
        if self._control:
            self._control.close()
        self._control = self._meanwhile = None
        self.trouble = self.trouble or "The daemon is restarting. Your agents are still running."
        self._listener.on_fleet()
        self.loop.call_later(RECONNECT_SECONDS, self._subscribe)
