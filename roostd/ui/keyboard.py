"""The queue of what the user has typed, which can be held until there is somewhere for it to go."""

from asyncio import AbstractEventLoop
from collections import deque
from collections.abc import Callable

from roostd.ui.keys import Answer, Focus, Input, InputSplitter, Key, Paste
from roostd.ui.reactor import Timer
from roostd.ui.toasts import Toasts

# An ESC with nothing after it for this long is the Esc key. A longer start gets longer.
ESCAPE_SECONDS, SEQUENCE_SECONDS = 0.01, 0.1


class Keyboard:
    def __init__(
        self, loop: AbstractEventLoop, toasts: Toasts, on_input: Callable[[], None]
    ) -> None:
        self._toasts, self._on_input = toasts, on_input
        self._splitter = InputSplitter()
        self._escape_timer = Timer(loop, lambda: self.feed(b"", final=True))
        self._inputs: deque[Input] = deque()
        self._hold: object = None

    def feed(self, data: bytes, *, final: bool = False) -> None:
        self._inputs += self._splitter.feed(data, final=final)
        self._escape_timer.cancel()
        if (pending := self._splitter.pending) and not self._splitter.pasting:
            self._escape_timer.set(ESCAPE_SECONDS if pending == b"\x1b" else SEQUENCE_SECONDS)
        self._on_input()

    def next_input(self) -> Input | None:
        return self._inputs.popleft() if self._inputs and not self._hold else None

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
