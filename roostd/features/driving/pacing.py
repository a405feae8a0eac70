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
MAX_PASTE_SECONDS = 120
_LINE = re.compile(rb"\n+[^\n]*|[^\n]+")
# Ctrl-C, Ctrl-Z and Ctrl-backslash, also as the kitty keyboard protocol writes them.
_SIGNAL_KEY = re.compile(rb"[\x03\x1a\x1c]|\x1b\[(?:99|122|92);5(?::1)?u")


class Ending(Enum):
    READ = "all was read"
    READER_LEFT = "the reader left"
    TOO_SLOW = "it was read too slowly"
    CALLED_OFF = "it was interrupted"


async def type_lines(
    pump: Pump,
    data: bytes,
    *,
    patience: float,
    reader_is_there: Callable[[], bool],
    is_called_off: Callable[[], bool],
    on_all_written: Callable[[], None],
) -> Ending:
    """`patience` is the seconds that one line may lie unread."""
    deadline, eager_seconds = monotonic() + MAX_PASTE_SECONDS, EAGER_SECONDS
    with pump.holding_writes() as held, _program_side(pump.channel.fd) as terminal:

        def reason_to_stop(line_began: float) -> Ending | None:
            if not reader_is_there():
                return Ending.READER_LEFT
            if is_called_off() or _SIGNAL_KEY.search(held):
                return Ending.CALLED_OFF
            return Ending.TOO_SLOW if monotonic() > min(line_began + patience, deadline) else None

        ending = reason_to_stop(monotonic())
        for line in _LINE.finditer(data):
            if ending:
                break
            pump.write_ahead(line[0])
            if line.end() == len(data) and not pump.channel.unsent:
                on_all_written()
            began, unread = monotonic(), True
            while unread and not ending:
                await trio.sleep(0 if monotonic() - began < eager_seconds else LOOK_SECONDS)
                # In this order: only a reader that is still there afterwards can have read it.
                unread, ending = _is_unread(pump, terminal), reason_to_stop(began)
            eager_seconds = EAGER_SECONDS if monotonic() - began < 2 * EAGER_SECONDS else 0
        if ending:
            _take_back(pump, terminal)
            if ending is not Ending.READER_LEFT and data.endswith(PASTE_END.encode()):
                pump.write_ahead(PASTE_END.encode())
    return ending or Ending.READ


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
