"""Type several lines so that a shell can never be left a complete one.

What a program has not read when it exits goes to the shell behind it, which runs every line. So
the terminal is given one line at a time, its newline first, and the next only once that has been
read by a program that is still there. At worst the shell gets an empty line and some loose text.
"""

import ctypes
import os
import re
import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
from time import monotonic

import trio

from roostd.terminal.pump import Pump

# No portable event says that input was read. Most programs read within the first of these.
EAGER_SECONDS, LOOK_SECONDS = 0.002, 0.002
KILL_LINE = b"\x15"
_LINE = re.compile(rb"\n+[^\n]*|[^\n]+")


class Ending(Enum):
    READ = auto()
    READER_LEFT = auto()
    NOT_READING = auto()


async def type_lines(
    pump: Pump,
    data: bytes,
    *,
    patience: float,
    reader_is_there: Callable[[], bool],
    must_hurry: Callable[[], bool],
    on_all_written: Callable[[], None],
) -> Ending:
    """`patience` is the seconds that one line may lie unread. In a hurry, the rest goes at once."""
    with pump.holding_writes(), _program_side(pump.channel.fd) as terminal:
        for line in _LINE.finditer(data):
            if must_hurry():
                pump.write_ahead(data[line.start() :])
                break
            pump.write_ahead(line[0])
            if line.end() == len(data) and not pump.channel.unsent:
                on_all_written()
            began = monotonic()
            while _is_unread(pump, terminal) and reader_is_there():
                if (waited := monotonic() - began) > patience:
                    return Ending.NOT_READING
                await trio.sleep(0 if waited < EAGER_SECONDS else LOOK_SECONDS)
            if not reader_is_there():
                pump.channel.unsent.clear()
                pump.write_ahead(KILL_LINE)
                return Ending.READER_LEFT
            await trio.lowlevel.checkpoint()
    return Ending.READ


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
