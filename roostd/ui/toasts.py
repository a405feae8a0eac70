"""The messages that take turns in the status bar."""

from asyncio import AbstractEventLoop
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from roost_protocol.text import one_line
from roostd.ui.reactor import Timer

TOAST_SECONDS = 8.0
MAX_TOASTS = 4


class Toast(NamedTuple):
    tone: str
    message: str
    seconds: float


class Toasts:
    def __init__(self, loop: AbstractEventLoop, on_change: Callable[[], None]) -> None:
        # The first is the one that shows.
        self.queue: deque[Toast] = deque(maxlen=MAX_TOASTS)
        self._timer, self._on_change = Timer(loop, self._next), on_change

    def say(self, message: str, tone: str = "accent", seconds: float = TOAST_SECONDS) -> None:
        """A short-lived message does not wait its turn."""
        if self.queue and self.queue[0].seconds < TOAST_SECONDS:
            self._timer.cancel()
            self.queue.popleft()
        if (toast := Toast(tone, one_line(message, 300), seconds)) not in self.queue:
            add = self.queue.appendleft if seconds < TOAST_SECONDS else self.queue.append
            add(toast)
        self._timer.set(self.queue[0].seconds)
        self._on_change()

    def _next(self) -> None:
        self.queue.popleft()
        if self.queue:
            self._timer.set(self.queue[0].seconds)
        self._on_change()
