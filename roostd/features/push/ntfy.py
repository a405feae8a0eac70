"""Sends pushes to the topic in config.conf, and remembers for doctor how the last one went."""

import logging
import secrets
import time
from collections.abc import Iterator

import trio
from msgspec import Struct

from roost_protocol import RoostError
from roost_protocol.ops.push import Push, PushTest, Tested
from roost_protocol.shapes import Check
from roost_protocol.times import ago
from roostd import settings
from roostd.daemon.feature import Reactor, handler
from roostd.features.push.channel import Undelivered
from roostd.features.push.topic import Topic, parse, post
from roostd.wiring.checks import verdict

log = logging.getLogger(__name__)

# Our own, so that a server that hangs cannot use up the daemon's threads.
MAX_THREADS = 8


class Outcome(Struct):
    server: str
    at: float
    cause: str = ""
    fix: str = ""


def _chosen_topic() -> Topic:
    chosen = settings.load()
    return parse(chosen.text("push-url"), chosen.text("push-token"))


class Ntfy:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor, self._last = reactor, reactor.table("push_outcome", Outcome)
        self._threads = trio.CapacityLimiter(MAX_THREADS)

    def is_open(self) -> bool:
        try:
            _chosen_topic()
        except Undelivered:
            return False
        return True

    async def send(self, push: Push) -> None:
        await self._send(_chosen_topic(), push)

    @handler
    async def test(self, params: PushTest) -> Tested:
        push = Push("roost test", "Pushes reach you here.", "", "normal", secrets.token_hex(16))
        try:
            await self._send(topic := _chosen_topic(), push)
        except Undelivered as error:
            raise RoostError("push-failed", str(error)) from None
        return Tested(topic.server)

    def checks(self) -> Iterator[Check]:
        if not settings.load().text("push-url"):
            return
        try:
            server = _chosen_topic().server
        except Undelivered as error:
            yield verdict("daemon.push", "fail", error.cause, error.fix)
            return
        if (last := self._last.get("")) is None or last.server != server:
            yield verdict("daemon.push", "ok", f"nothing has been sent to {server} yet")
            return
        when = f"{ago(time.time() - last.at)} ago"
        if last.cause:
            yield verdict("daemon.push", "warn", f"a push failed {when}: {last.cause}", last.fix)
        else:
            yield verdict("daemon.push", "ok", f"{server} took a push {when}")

    async def _send(self, topic: Topic, push: Push) -> None:
        try:
            await post(topic, push, self._threads)
        except Undelivered as error:
            log.warning("a push failed: %s", error.cause)
            self._note(Outcome(topic.server, time.time(), error.cause, error.fix))
            raise
        self._note(Outcome(topic.server, time.time()))

    def _note(self, outcome: Outcome) -> None:
        with self._reactor.apply(can_wait=True):
            self._last.put("", outcome)
