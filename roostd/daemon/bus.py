"""Numbered batches of events, for subscribers and for a client that resumes."""

from collections import deque
from itertools import islice

from msgspec import json

from roost_protocol import RoostError
from roost_protocol.events import TRANSIENT, Batch, Event, SessionStopping
from roostd.system import limits
from roostd.system.loop import Channel

encode = json.Encoder().encode


def _lasting(events: list[Event]) -> list[Event]:
    return [event for event in events if event.event not in TRANSIENT]


class Replay:
    """The newest lines of a stream."""

    def __init__(self) -> None:
        self._lines: deque[bytes] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, line: bytes) -> None:
        (lines := self._lines).append(line)
        self._bytes += len(line)
        while self._bytes > limits.MAX_REPLAY_BYTES or len(lines) > limits.MAX_REPLAY_COMMITS:
            self._bytes -= len(lines.popleft())

    def newest(self, lines: int) -> bytes:
        return b"".join(islice(self._lines, len(self) - lines, None))


class Bus:
    def __init__(self) -> None:
        self.revision = 0
        self.subscribers: list[Channel] = []
        self._replay = Replay()

    def publish(self, events: list[Event], host: str | None = None) -> None:
        self.revision += 1
        line = encode(Batch(self.revision, events, host)) + b"\n"
        for channel in self.subscribers:
            if len(channel.unsent) <= limits.MAX_UNREAD_STREAM_BYTES:
                channel.write(line)
            else:
                channel.close()  # A thinned stream would mislead it.
        for event in events:
            if event.event in TRANSIENT:
                line = encode(Batch(self.revision, _lasting(events), host)) + b"\n"
                break
        self._replay.add(line)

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
        return self._replay.newest(missed)

    def end_streams(self, stopping: SessionStopping) -> list[Channel]:
        ending, self.subscribers = self.subscribers, []
        for channel in ending:
            channel.write(encode(Event(stopping.NAME, stopping)) + b"\n")
            channel.close_when_sent()
        return ending
