"""Ops on pushes."""

from typing import Annotated, Literal

from msgspec import Meta

from roost_protocol.ops.table import Id, Params, op
from roost_protocol.shapes import Shape

Seconds = Annotated[float, Meta(ge=0)]
ChannelName = Annotated[str, Meta(pattern="^[a-z]{1,16}$")]


class Push(Shape):
    title: str
    body: str
    # As `inbox.get` takes it.
    item_id: str
    urgency: Literal["high", "normal"]
    # The same from any machine, so that a phone can let a repeat replace the first.
    tag: str


@op("push.next", Push, abandonable=True)
class PushNext(Params):
    """Wait for the next push that is due. From its first call, a connection misses none."""


class Tested(Shape):
    server: str


@op("push.test", Tested, abandonable=True)
class PushTest(Params):
    """Send a test to `push-url` now, once. `push-failed` says why it did not go."""


class Hold(Shape):
    # For a daemon that gave `idle_seconds`: the `push-after-seconds` of this one.
    seconds: Seconds = 0


@op("client.typed", Hold)
class ClientTyped(Params):
    """A person pressed a key, which holds pushes. A daemon tells its hosts how long ago."""

    idle_seconds: Seconds | None = None


class Idleness(Shape):
    idle_seconds: Seconds


@op("push.idle", Idleness, read_only=True)
class PushIdle(Params):
    """How long ago the user's last key was."""


class Claim(Shape):
    # `taken`: another sender is trying.
    answer: Literal["granted", "taken", "sent", "closed"]


@op("push.claim", Claim)
class PushClaim(Params):
    """Between daemons: ask to be the one that sends this item's push, within a minute."""

    item: Id
    channel: ChannelName


@op("push.release")
class PushRelease(Params):
    """Between daemons: end a claim, and say whether the push went."""

    item: Id
    channel: ChannelName
    sent: bool
