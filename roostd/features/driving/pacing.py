"""Type several lines so that a shell can never be left a complete one.

What a program has not read when it exits goes to the shell behind it, which runs every line. So
the terminal is given one line at a time, its newline first, and the next only once that has been
read by a program that is still there. At worst the shell gets an empty line and some loose text.
"""

import ctypes
import os
import re
import select
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from time import monotonic

import trio

from roostd.features.driving.rules import PASTE_END
from roostd.terminal.pump import Pump

# No portable event says that input was read. Most programs read within the first of these.
EAGER_SECONDS, LOOK_SECONDS = 0.002, 0.002
HOLD_SECONDS = 0.02
MAX_PASTE_SECONDS = 120
# More than a terminal's input queue holds.
MAX_QUEUED_BYTES = 64 * 1024
# A program that has read a line may be about to draw a dialog, so it gets a moment to finish.
REACTION_SECONDS, MAX_REACTIONS_SECONDS = 0.05, 2.0
_LINE = re.compile(rb"\n+[^\n]*|[^\n]+")
# Ctrl-C, Ctrl-Z and Ctrl-backslash, also as the kitty keyboard protocol writes them.
_SIGNAL_KEY = re.compile(rb"[\x03\x1a\x1c]|\x1b\[(?:99|122|92);5(?::1)?u")


class Ending(Enum):
    READ = "all was read"
    READER_LEFT = "the reader left"
    TOO_SLOW = "it was read too slowly"
    UNSAFE = "it was no longer safe"
    HELD = "the input box has gone"
    CALLED_OFF = "it was interrupted"


async def type_lines(
    pump: Pump,
    data: bytes,
    *,
    patience: float,
    reader_is_there: Callable[[], bool],
    is_called_off: Callable[[], bool],
    is_safe: Callable[[], bool],
    must_hold: Callable[[], bool],
    is_reacting: Callable[[], bool],
    on_written: Callable[[int], None],
) -> Ending:
    """`patience` is the seconds that a line may be held or unread. `on_written` gets the total."""
    reactions_end = monotonic() + MAX_REACTIONS_SECONDS
    deadline, eager_seconds = monotonic() + MAX_PASTE_SECONDS, EAGER_SECONDS
    with pump.holding_writes() as held, _program_side(pump.channel.fd) as terminal:

        def reason_to_stop(line_began: float) -> Ending | None:
            safe = is_safe()
            if not reader_is_there():
                return Ending.READER_LEFT
            if is_called_off() or _SIGNAL_KEY.search(held):
                return Ending.CALLED_OFF
            if not safe:
                return Ending.UNSAFE
            return Ending.TOO_SLOW if monotonic() > min(line_began + patience, deadline) else None

        ending, written = reason_to_stop(monotonic()), 0
        for line in _LINE.finditer(data):
            held_since = monotonic()
            while not ending and must_hold():
                await trio.sleep(HOLD_SECONDS)
                if (ending := reason_to_stop(held_since)) is Ending.TOO_SLOW:
                    ending = Ending.HELD
            if ending:
                break
            pump.write_ahead(line[0])
            on_written(written := line.end())
            began, unread = monotonic(), True
            while unread and not ending:
                await trio.sleep(0 if monotonic() - began < eager_seconds else LOOK_SECONDS)
                # In this order: only a reader that is still there afterwards can have read it.
                unread = _is_unread(pump, terminal) or (
                    monotonic() < min(began + REACTION_SECONDS, reactions_end) and is_reacting()
                )
                ending = reason_to_stop(began)
            eager_seconds = EAGER_SECONDS if monotonic() - began < 2 * EAGER_SECONDS else 0
        if ending:
            is_open = written < len(data) or _is_unread(pump, terminal)
            _take_back(pump, terminal)
            is_paste = written and data.endswith(PASTE_END.encode())
            if ending is not Ending.READER_LEFT and is_paste and is_open:
                pump.write_ahead(PASTE_END.encode())
    return ending or Ending.READ


async def withdraw_unread_key(pump: Pump, seconds: float, is_unwanted: Callable[[], bool]) -> bool:
    """Take back the one key just written, if it lies unread so long or until it is unwanted."""
    if pump.edits_lines():
        return False
    deadline = monotonic() + seconds
    with pump.holding_writes(), _program_side(pump.channel.fd) as terminal:
        while terminal is not None and _is_unread(pump, terminal):
            if is_unwanted() or monotonic() > deadline:
                try:  # Unlike a flush, a read tells which of us got it.
                    unread = os.read(terminal, MAX_QUEUED_BYTES)
                except OSError:
                    return False
                pump.write_ahead(unread[:-1])  # Whatever was ahead of it.
                return bool(unread)
            await trio.sleep(LOOK_SECONDS)
    return False


def _take_back(pump: Pump, terminal: int | None) -> None:
    pump.channel.unsent.clear()
    if terminal is not None:
        with suppress(termios.error):
            termios.tcflush(terminal, termios.TCIFLUSH)


def _is_unread(pump: Pump, terminal: int | None) -> bool:
    if pump.channel.unsent or terminal is None:
        return bool(pump.channel.unsent)
    # Unlike FIONREAD, a poll counts the bytes that the kernel has yet to pass on.
    poll = select.poll()
    poll.register(terminal, select.POLLIN)
    return any(events == select.POLLIN for _, events in poll.poll(0))


@contextmanager
def _program_side(master: int) -> Iterator[int | None]:
    """None if it cannot be opened, as when a program has made it exclusive."""
    ptsname = ctypes.CDLL(None).ptsname  # The os module has it only from Python 3.13.
    ptsname.restype = ctypes.c_char_p
    try:
        terminal = os.open(ptsname(master) or b"", os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    except OSError:
        yield None
        return
    try:
        yield terminal
    finally:
        os.close(terminal)
