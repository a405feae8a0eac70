"""Numbered batches of events, for subscribers and for a client that resumes."""

import logging
from collections import deque
from collections.abc import Callable
from typing import Any

from msgspec import json

from roost_protocol import RoostError
from roost_protocol.events import TRANSIENT, Batch, Event, SessionStopping
from roostd import limits
from roostd.loop import Channel

log = logging.getLogger(__name__)

# While no line is longer, the replay is within its bytes without counting them.
ORDINARY_LINE_BYTES = limits.MAX_REPLAY_BYTES // limits.MAX_REPLAY_COMMITS

encode = json.Encoder().encode


class Bus:
    def __init__(self) -> None:
        self.revision = 0
        self.subscribers: list[Channel] = []
        self.ending: list[Channel] = []
        # Parts of the daemon, by the name of the event that they want.
        self._listeners: dict[str, list[Callable[[Any], None]]] = {}
        self._replay: deque[bytes] = deque(maxlen=limits.MAX_REPLAY_COMMITS)
        self._heavy_until = 0
        self._notable = set(TRANSIENT)

    def listen(self, name: str, listener: Callable[[Any], None]) -> None:
        self._listeners.setdefault(name, []).append(listener)
        self._notable.add(name)

    def publish(self, events: list[Event], host: str | None = None) -> None:
        self.revision += 1
        line = encode(Batch(self.revision, events, host)) + b"\n"
        for channel in self.subscribers:
            if not channel.unsent:
                channel.write(line)
            elif len(channel.unsent) <= limits.MAX_UNREAD_STREAM_BYTES:
                channel.unsent += line
            else:
                channel.close()  # A thinned stream would mislead it.
        self._replay.append(line)
        if len(line) > ORDINARY_LINE_BYTES:
            self._heavy_until = self.revision + limits.MAX_REPLAY_COMMITS
        for event in events:
            if event.event in self._notable:
                self._deal_with_notable(events, host)
                break
        if self.revision < self._heavy_until:
            total = sum(map(len, self._replay))
            while total > limits.MAX_REPLAY_BYTES:
                total -= len(self._replay.popleft())

    def subscribe(self, channel: Channel) -> None:
        # The list is replaced, never changed, since a write in `publish` may close a channel.
        self.subscribers = [*self.subscribers, channel]

    def unsubscribe(self, channel: Channel) -> None:
        self.subscribers = [other for other in self.subscribers if other is not channel]

    def since(self, revision: int) -> bytes:
        missed = self.revision - revision
        if missed < 0:
            raise RoostError("revision-ahead", f"the newest revision is {self.revision}")
        if missed > len(self._replay):
            raise RoostError(
                "replay-expired",
                f"revisions before {self.revision - len(self._replay)} are gone: subscribe afresh "
                "and call tab.list",
            )
        return b"".join(list(self._replay)[len(self._replay) - missed :])

    def end_streams(self, stopping: SessionStopping) -> None:
        for channel in self.subscribers:
            channel.write(encode(Event(stopping.NAME, stopping)) + b"\n")
            channel.close_when_sent()
        self.ending, self.subscribers = self.subscribers, []

    def _deal_with_notable(self, events: list[Event], host: str | None) -> None:
        lasting = [event for event in events if event.event not in TRANSIENT]
        if len(lasting) < len(events):
            self._replay[-1] = encode(Batch(self.revision, lasting, host)) + b"\n"
        for event in events:
            for listener in self._listeners.get(event.event, ()):
                try:
                    listener(event.data)
                except Exception:
                    log.exception("a listener for %s failed", event.event)
