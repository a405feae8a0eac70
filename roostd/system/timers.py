"""Callbacks at set times, all run by one trio task. A task for each would cost ten times more."""

import logging
from bisect import bisect_left, insort
from collections.abc import Callable
from itertools import count
from math import inf

import trio

log = logging.getLogger(__name__)

# When it is due, and a number that keeps equal times in order.
Timer = tuple[float, int]


class Timers:
    def __init__(self) -> None:
        # Soonest first. Not a heap, which would keep a cancelled timer and wake for it.
        self._queue: list[Timer] = []
        self._callbacks: dict[Timer, Callable[[], object]] = {}
        self._numbers = count()
        self._alarm = trio.CancelScope()

    def add(self, seconds: float, callback: Callable[[], object]) -> Timer:
        timer = (trio.current_time() + max(seconds, 0), next(self._numbers))
        self._callbacks[timer] = callback
        insort(self._queue, timer)
        if self._queue[0] is timer:
            self._set_alarm()
        return timer

    def cancel(self, timer: Timer) -> None:
        if self._callbacks.pop(timer, None) is not None:
            del self._queue[place := bisect_left(self._queue, timer)]
            if place == 0:
                self._set_alarm()

    async def run(self) -> None:
        while True:
            with trio.CancelScope() as self._alarm:
                self._set_alarm()
                await trio.sleep_forever()
            # One that a callback adds waits for the next round, so that other tasks get a turn.
            now = (trio.current_time(), next(self._numbers))
            while self._queue and self._queue[0] < now:
                try:
                    self._callbacks.pop(self._queue.pop(0))()
                except Exception:
                    log.exception("a timer's callback failed")

    def _set_alarm(self) -> None:
        self._alarm.deadline = self._queue[0][0] if self._queue else inf
