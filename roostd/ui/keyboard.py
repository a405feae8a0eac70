"""The queue of what the user has typed, which can be held until there is somewhere for it to go."""

import time
from asyncio import AbstractEventLoop
from collections import deque
from collections.abc import Callable

from roostd.ui.keys import Answer, Focus, Input, InputSplitter, Key, Paste
from roostd.ui.reactor import Timer
from roostd.ui.toasts import Toasts

# An ESC with nothing after it for this long is the Esc key. A longer start gets longer.
ESCAPE_SECONDS, SEQUENCE_SECONDS = 0.01, 0.1
# A `y` this soon after a question that was not asked was meant for that question.
HABIT_SECONDS = 3.0


class Keyboard:
    def __init__(
        self, loop: AbstractEventLoop, toasts: Toasts, on_input: Callable[[], None]
    ) -> None:
        self._toasts, self._on_input = toasts, on_input
        self._splitter = InputSplitter()
        self._escape_timer = Timer(loop, lambda: self.feed(b"", final=True))
        self._inputs: deque[Input] = deque()
        self._hold: object = None
        self._habit_until = 0.0
        self._habit_keys: tuple[str, ...] = ()

    def feed(self, data: bytes, *, final: bool = False) -> None:
        self._inputs += self._splitter.feed(data, final=final)
        self._escape_timer.cancel()
        if (pending := self._splitter.pending) and not self._splitter.pasting:
            self._escape_timer.set(ESCAPE_SECONDS if pending == b"\x1b" else SEQUENCE_SECONDS)
        self._on_input()

    def next_input(self) -> Input | None:
        while self._inputs and not self._hold:
            if not self._is_habit(event := self._inputs.popleft()):
                return event
            self._toasts.say("It closed without asking, so your answer was dropped.", seconds=4)
        return None

    def ignore_yes(self) -> None:
        """Drop a `y` that comes next, and its Enter: they could answer another pane's dialog."""
        self._habit_until, self._habit_keys = time.monotonic() + HABIT_SECONDS, ("y", "Y")

    def _is_habit(self, event: Input) -> bool:
        if not isinstance(event, Key) or event.released or event.is_modifier:
            return False
        is_habit = event.latin in self._habit_keys and time.monotonic() < self._habit_until
        self._habit_keys = ("y", "Y", "enter") if is_habit else ()
        return is_habit

    def hold(self) -> object:
        """Returns a token for `release` or `drop`. Only the first of those has any effect."""
        self._hold = object()
        return self._hold

    def release(self, hold: object) -> None:
        if hold is self._hold:
            self._hold = None
            self._on_input()

    def drop(self, hold: object, why: str = "The new tab is not ready") -> None:
        """The pane that has the keyboard may be at a dialog, which any key could answer."""
        if hold is not self._hold:
            return
        held = self._inputs
        self._inputs = deque(event for event in held if isinstance(event, Focus | Answer))
        if any(isinstance(it, Paste) or (isinstance(it, Key) and not it.released) for it in held):
            self._toasts.say(f"{why}: what you typed was dropped.", "failed", 4)
        self.release(hold)
