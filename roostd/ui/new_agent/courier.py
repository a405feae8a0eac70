"""Takes each first prompt to its agent, and holds it until that has begun a turn on it."""

import os
from collections.abc import Callable
from time import monotonic
from typing import NamedTuple

from roostd.ui.daemon_link import DaemonLink

# A start-up dialog may wait for its answer overnight.
QUEUE_SECONDS = 24 * 3600
RETRY_SECONDS, MAX_AWAY_SECONDS = 1.0, 300.0
# The first is for a connection that ended with no answer.
AWAY = ("", "host-unavailable", "shutting-down")


class Undelivered(NamedTuple):
    text: str
    ref: str
    why: str


class Courier:
    def __init__(self, link: DaemonLink, on_return: Callable[[Undelivered], None]) -> None:
        self._link, self._on_return = link, on_return
        # By token.
        self.under_way: dict[str, str] = {}

    def send(self, ref: str, text: str) -> None:
        # With a token, asking again after a restart or a lost link types nothing twice.
        token = os.urandom(8).hex()
        self.under_way[token] = text
        self._ask(ref, token, 0.0)

    def _ask(self, ref: str, token: str, away: float) -> None:
        asked_at = monotonic()

        def refused(code: str, why: str) -> None:
            was_there = monotonic() - asked_at > MAX_AWAY_SECONDS
            if code in AWAY and (was_there or away < MAX_AWAY_SECONDS):
                so_far = 0.0 if was_there else away + RETRY_SECONDS
                self._link.loop.call_later(RETRY_SECONDS, self._ask, ref, token, so_far)
            else:
                self._on_return(Undelivered(self.under_way.pop(token), ref, why))

        self._link.request(
            "tab.prompt",
            lambda _: self.under_way.pop(token),
            refused,
            tab_id=ref,
            text=self.under_way[token],
            when_idle=True,
            queue_seconds=QUEUE_SECONDS,
            token=token,
        )
