"""Numbered batches of events, for subscribers and for a client that resumes."""

import logging
from collections.abc import Callable
from itertools import count, repeat
from typing import Any

from msgspec import json

from roost_protocol import RoostError
from roost_protocol.events import TRANSIENT, Batch, Event, SessionStopping
from roostd.core import plain_report
from roostd.daemon.replay import Replay
from roostd.system import limits
from roostd.system.loop import Channel

log = logging.getLogger(__name__)

encode = json.Encoder().encode
encode_lines = json.Encoder().encode_lines


class Bus:
    def __init__(self) -> None:
        self.revision = 0
        self.subscribers: list[Channel] = []
        self.ending: list[Channel] = []
        # Parts of the daemon, by the name of the event that they want.
        self._listeners: dict[str, list[Callable[[Any], None]]] = {}
        self._replay = Replay()

    def listen(self, name: str, listener: Callable[[Any], None]) -> None:
        assert name not in plain_report.EVENT_NAMES, "sealed commits pass the listeners by"
        self._listeners.setdefault(name, []).append(listener)

    def publish(self, events: list[Event], host: str | None = None) -> None:
        self.revision += 1
        line = encode(Batch(self.revision, events, host)) + b"\n"
        self._send(line)
        lasting = [event for event in events if event.event not in TRANSIENT]
        if len(lasting) < len(events):
            line = encode(Batch(self.revision, lasting, host)) + b"\n"
        self._replay.add(1, line)
        for event in events:
            for listener in self._listeners.get(event.event, ()):
                try:
                    listener(event.data)
                except Exception:
                    log.exception("a listener for %s failed", event.event)

    def publish_sealed(self, commits: list[list[Event]], host: str | None = None) -> None:
        lines = encode_lines(list(map(Batch, count(self.revision + 1), commits, repeat(host))))
        self.revision += len(commits)
        self._send(lines)
        self._replay.add(len(commits), lines)

    def _send(self, lines: bytes) -> None:
        for channel in self.subscribers:
            if len(channel.unsent) <= limits.MAX_UNREAD_STREAM_BYTES:
                channel.write(lines)
            else:
                channel.close()  # A thinned stream would mislead it.

    def subscribe(self, channel: Channel) -> None:
        # The list is replaced, never changed, since a write in `publish` may close a channel.
        self.subscribers = [*self.subscribers, channel]
        channel.can_wait = True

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
        return self._replay.newest(missed)

    def end_streams(self, stopping: SessionStopping) -> None:
        for channel in self.subscribers:
            channel.write(encode(Event(stopping.NAME, stopping)) + b"\n")
            channel.close_when_sent()
        self.ending, self.subscribers = self.subscribers, []
