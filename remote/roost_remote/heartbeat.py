"""Notice a host's daemon that hangs while its SSH connection is well.

The bridge answers the link's pings by itself, so they prove nothing about the daemon.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from roost_protocol import RoostError
from roost_remote.conversation import Conversation
from roost_remote.failures import LinkFailure

BEAT_SECONDS = 4
# Longer than a silent connection takes to fail, so that it is not blamed on the daemon.
ANSWER_SECONDS = 13


async def watch_for_a_hang(
    dial: Callable[[], Awaitable[trio.abc.Stream]], on_hang: Callable[[], None]
) -> None:
    """Returns once a daemon that hung answers again, or has gone."""
    hung = False

    async def raise_the_alarm() -> None:
        nonlocal hung
        await trio.sleep(ANSWER_SECONDS)
        hung = True
        on_hang()

    async def answers(daemon: Conversation) -> bool:
        alive = True
        async with trio.open_nursery() as nursery:
            nursery.start_soon(raise_the_alarm)
            try:
                with suppress(RoostError):  # A refusal is an answer too.
                    await daemon.call("session.identify", object)
            except LinkFailure:
                alive = False  # Its stream of events says why it left.
            nursery.cancel_scope.cancel()
        return alive

    while not hung:
        await trio.sleep(BEAT_SECONDS)
        with suppress(LinkFailure):
            async with await dial() as stream:
                daemon = Conversation(stream)
                while await answers(daemon) and not hung:
                    await trio.sleep(BEAT_SECONDS)
