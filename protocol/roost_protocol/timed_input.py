"""Input that a frozen link has held up is dropped by the host. Both ends, without I/O.

Bytes in a socket cannot be recalled, so each frame says when it is due, by the host's clock. The
host answers each with a beat: a reading of that clock, from which the client learns how it stands
to its own, the link's usual delay included. While nobody types, nothing is sent.

A frame is stale if the host heard nothing for STALE_SECONDS after it was due. One that is late
because it waited behind others that kept coming is not. After a drop, all is dropped until the
client has heard of it, since the end of a line without its start is another command.
"""

import math
import struct
import time

from roost_protocol import attach

STALE_SECONDS = 2.0
# SSH hands over whole packets, and on a thin link a full one takes a while to come.
SLOWEST_BYTES_PER_SECOND = 8 * 1024
PACKET_BYTES = 32 * 1024
# Clocks drift, so after this long keys wait for a new beat.
BEAT_LIFE_SECONDS = 600.0
# Two measures of the link that differ by more than this call for a third.
JITTER_SECONDS = 0.5
MAX_HELD_BYTES = 16 * 1024 * 1024
PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"

# A time by the host's clock, and how many times the host has begun to drop.
STAMP = struct.Struct("<dI")


def clock() -> float:
    """Seconds that go on while the machine sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Sender:
    """The client's end. Each method that returns bytes returns frames to send."""

    def __init__(self, now: float, *, timed: bool) -> None:
        """`now` is when the handshake went, and `timed` whether it asked for beats."""
        self._timed = timed
        self._held = bytearray()
        self._held_at = self._waiting_since = now
        self._beat_at = -math.inf
        # The host's clock as a frame arrives, less ours as it left. A freeze spoils only one.
        self._leads: list[float] = []
        self._round_trip = 0.0
        # The handshake counts as the first frame, and its reply as the first beat.
        self._sent, self._answered, self._last_with_keys = int(timed), 0, 0
        self._measuring: tuple[int, float] | None = (1, now)
        self._drops = 0
        self._dropped = False

    @property
    def holding(self) -> bool:
        return bool(self._held)

    @property
    def unconfirmed(self) -> bool:
        """Some keys are not known to have arrived."""
        return self.holding or self._answered < self._last_with_keys

    @property
    def stalls_at(self) -> float | None:
        """When the link is to be taken for frozen, unless something comes first."""
        patience = self._round_trip + STALE_SECONDS + JITTER_SECONDS
        return self._waiting_since + patience if self.unconfirmed else None

    def take_dropped(self) -> bool:
        """Whether keys were dropped since the last call."""
        dropped, self._dropped = self._dropped, False
        return dropped

    def type(self, keys: bytes, now: float) -> bytes:
        if not self._timed or not keys:
            return attach.frames(attach.INPUT, keys)
        if not self.unconfirmed:
            self._waiting_since = now
        if now - self._beat_at < BEAT_LIFE_SECONDS:
            step = attach.SNAPSHOT_FRAME_BYTES
            return b"".join(
                self._frame(keys[at : at + step], now) for at in range(0, len(keys), step)
            )
        if not self._held:
            self._held_at = now
        if len(self._held) <= MAX_HELD_BYTES:
            self._held += keys
        self._leads.clear()
        return b"" if self._sent > self._answered else self._frame(b"", now)

    def take_reply(self, beat: object, now: float) -> bytes:
        """Take the handshake's `beat`, which a host that knows only plain input leaves out."""
        if self._timed and isinstance(beat, float):
            return self.take_beat(STAMP.pack(beat, 0), now)
        self._timed = False
        return self._release(now)

    def heard(self, now: float) -> None:
        """Anything from the host shows that the link moves, though a beat may wait behind it."""
        self._waiting_since = now

    def take_beat(self, payload: bytes, now: float) -> bytes:
        if len(payload) != STAMP.size or self._answered >= self._sent:
            return b""
        beat, drops = STAMP.unpack(payload)
        self._dropped |= drops != self._drops
        self._drops, self._answered = drops, self._answered + 1
        if self._measuring is None or self._measuring[0] != self._answered:
            return b""
        sent_at, self._measuring, self._beat_at = self._measuring[1], None, now
        leads = self._leads = [*self._leads[-1:], beat - sent_at]
        doubt = abs(leads[0] - leads[1]) if len(leads) > 1 else now - sent_at
        frames = self._release(now)
        if doubt > JITTER_SECONDS:
            return frames or self._frame(b"", now)
        self._round_trip = now - sent_at
        return frames

    def _release(self, now: float) -> bytes:
        keys, self._held = bytes(self._held), bytearray()
        too_late = now - self._held_at > self._round_trip + STALE_SECONDS + JITTER_SECONDS
        if keys and (too_late or len(keys) > MAX_HELD_BYTES):
            self._dropped = True
            return b""
        return self.type(keys, now)

    def _frame(self, keys: bytes, now: float) -> bytes:
        self._sent += 1
        self._measuring = self._measuring or (self._sent, now)
        if keys:
            self._last_with_keys = self._sent
        due = now + min(self._leads, default=0.0)
        return attach.frame(attach.TIMED_INPUT, STAMP.pack(due, self._drops) + keys)


class Gate:
    """The host's end."""

    def __init__(self, now: float) -> None:
        self._heard_at = now
        self._stale_before = -math.inf
        self._drops = 0
        # Enough of the last frame to find a paste's mark that two frames share.
        self._tail = b""
        self._pasting = self._paste_is_open = False
        self._cut_paste_until = -math.inf

    def heard(self, count: int, now: float) -> None:
        """Call it for each read, before its frames are taken."""
        patience = STALE_SECONDS + min(count, PACKET_BYTES) / SLOWEST_BYTES_PER_SECOND
        if now - self._heard_at > patience:
            self._stale_before = now - patience
        self._heard_at = now

    def admit(self, payload: bytes) -> bytes:
        """What to type for this frame."""
        (due, drops), keys = STAMP.unpack_from(payload), payload[STAMP.size :]
        if not keys:
            return b""
        in_cut_paste = self._pasting and due < self._cut_paste_until
        seen = self._tail + keys
        self._tail = seen[1 - len(PASTE_END) :]
        if (start := seen.rfind(PASTE_START)) != (end := seen.rfind(PASTE_END)):
            self._pasting = start > end
        if due >= self._stale_before and drops == self._drops and not in_cut_paste:
            self._paste_is_open = self._pasting
            return keys
        self._drops += drops == self._drops
        # The rest of a paste would be taken for keys, and a paste left open would swallow keys.
        self._cut_paste_until = due + STALE_SECONDS if self._pasting else -math.inf
        was_open, self._paste_is_open = self._paste_is_open, False
        return PASTE_END if was_open else b""

    def beat(self, now: float) -> bytes:
        return attach.frame(attach.BEAT, STAMP.pack(now, self._drops))
