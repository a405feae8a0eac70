"""Stand in for the sequences that libghostty-vt ignores, or that it must not obey.

The library gets all of such a sequence but its last byte, then a CAN and what we say instead. So
nothing is ever held back, and a snapshot taken in the middle of one loses nothing.
"""

import re

from roostd.terminal.ghostty import Terminal

_ORIGIN = 6
# While it is set, mode 3 would make the grid 80 or 132 columns wide, whatever the PTY's width.
_ALLOW_COLUMN_SWITCH = 40
_ESC, _CANCEL = b"\x1b", b"\x18"
_MAX_SEQUENCE_BYTES = 512

_CORRECTED = re.compile(rb"\x1b\[(?:g|!p|\?(?:[0-9]*+;)*?0*+40(?:;[0-9;]*+)?h)")
_UNFINISHED = re.compile(rb"\x1b(?:\[(?:!|\?[0-9;]*+)?)?")
_CLEAR_TAB_STOP = b"\x1b[0g"
# What xterm's soft reset does, less the margins and the saved cursor.
_DEFAULT_MODES_AND_PEN = (
    b"\x1b[?7;25h\x1b[?1;45;69;1045l\x1b[2;4l\x1b>"
    b'\x1b[0m\x1b[0"q\x1b[0 q\x1b(B\x1b)B\x1b*B\x1b+B\x0f'
)


class CorrectedInput:
    """Feeds a terminal, however the stream is split."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        # The terminal has had these bytes already. It may have come from a snapshot.
        self._begun = _unfinished_end(terminal.continuation() or b"")
        terminal.set_mode(_ALLOW_COLUMN_SWITCH, False)

    def feed(self, data: bytes) -> None:
        if not self._begun and _ESC not in data:
            self._terminal.feed(data)
            return
        fed, data = len(self._begun), self._begun + data
        self._begun = _unfinished_end(data)
        for match in _CORRECTED.finditer(data) if _may_need_correcting(data) else ():
            self._terminal.feed(data[fed : match.end() - 1] + _CANCEL)
            self._stand_in_for(match[0])
            fed = match.end()
        self._terminal.feed(data[fed:])

    def _stand_in_for(self, sequence: bytes) -> None:
        if sequence.endswith(b"g"):
            self._terminal.feed(_CLEAR_TAB_STOP)
        elif sequence.endswith(b"p"):
            _soft_reset(self._terminal)
        elif others := [mode for mode in sequence[3:-1].split(b";") if mode.lstrip(b"0") != b"40"]:
            self._terminal.feed(b"\x1b[?%bh" % b";".join(others))


def _may_need_correcting(data: bytes) -> bool:
    """The pattern stops at every colour change, which these searches do not."""
    return b"[g" in data or (b"!" in data and b"[!p" in data) or (b"?" in data and b"[?" in data)


def _unfinished_end(data: bytes) -> bytes:
    start = data.rfind(_ESC, -_MAX_SEQUENCE_BYTES)
    return data[start:] if start >= 0 and _UNFINISHED.fullmatch(data, start) else b""


def _soft_reset(terminal: Terminal) -> None:
    """DECSTR. The text and the cursor stay, though resetting the margins sends the cursor home."""
    terminal.set_mode(_ORIGIN, False)
    if terminal.flag("CURSOR_PENDING_WRAP"):
        # Only a restore brings a pending wrap back, and without it a character would be lost.
        margins = b"\x1b7\x1b[r\x1b8"
    else:
        place = terminal.number("CURSOR_Y") + 1, terminal.number("CURSOR_X") + 1
        margins = b"\x1b[r\x1b[H\x1b7\x1b[%d;%dH" % place
    terminal.feed(_DEFAULT_MODES_AND_PEN + margins)
