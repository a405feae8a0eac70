"""Keep a tab's questions away from an attached terminal.

The daemon answers them whether or not anyone is attached. A second answer, from a real terminal,
would reach the program as if it had been typed. Clipboard reads go too: a program on another
host has no business with this machine's clipboard.
"""

import re

# A sequence is held back until it is known not to be a query, but no further than this.
MAX_HELD_BYTES = 8192

# Modes under which a terminal reports its visibility and size unasked, as the daemon does.
_REPORTING_MODES = (b"2033", b"2048")
# These would change its width, which the tab keeps.
_COLUMN_MODES = (b"3", b"40")

_TEXT = rb"[^\x07\x18\x1a\x1b]"
# A terminal acts on a string at the first ESC, whether or not that turns out to begin an ST.
_STRING_END = rb"(?:\x07|\x1b\\|(?=[\x18\x1a]|\x1b[^\\]))"
# The strings that are dropped whatever follows.
_QUERY_STRING = rb"""
    P[$+]q                          # DECRQSS, XTGETTCAP
  | \]52;[a-z0-9]*;\?               # clipboard read
  | \]5522;                         # kitty's clipboard protocol, where even a write is answered
  | \]72;t=q                        # kitty's drag and drop
  | \]7501;\?                       # program status
"""
_INTERESTING = re.compile(
    rb"""\x1b(?:
        \[(?:
            [>=]?[0-9;]{0,16}c      # device attributes
          | 0?[56]n | \?99[68]n     # status, cursor position, colour scheme, visibility
          | \??[0-9]{1,8}\$p        # DECRQM
          | \?u                     # kitty keyboard flags
          | >0?q                    # XTVERSION
          | (?:1[468]|2[01])(?:;[0-9]?)?t  # sizes; the title, which nobody should answer
          | \?(?P<modes>[0-9;]{1,256})h
        )
      | Z                           # DECID
      | (?:%b)%b*+%b
      | \](?P<colors>(?:4|1[0-2]|21);%b*+)(?P<end>%b)
    )"""
    % (_QUERY_STRING, _TEXT, _STRING_END, _TEXT, _STRING_END),
    re.VERBOSE,
)
# The end of a read that more bytes could turn into one of the above.
_UNFINISHED = re.compile(
    rb"""\x1b(?:
        \[[?>=]?[0-9;]{0,256}\$?
      | P[$+]?
      | \](?:[0-9]{0,4}|52;[a-z0-9]*;?|72;t?=?|7501;)
      | (?:%b|\](?:4|1[0-2]|21);)%b*+\x1b?
    )?\Z"""
    % (_QUERY_STRING, _TEXT),
    re.VERBOSE,
)
_STRING_REST = re.compile(rb"%b*+(?:(?P<ended>%b)|\x1b?\Z)" % (_TEXT, _STRING_END))


class QueryFilter:
    """Removes queries from a stream, however it is split, and passes everything else."""

    def __init__(self) -> None:
        self._held = b""
        self._discarding = False  # Inside a string that outgrew MAX_HELD_BYTES.

    def feed(self, data: bytes) -> bytes:
        data, self._held = self._held + data, b""
        if self._discarding:
            data = self._discard(data)
        if b"\x1b" not in data:
            return data
        cut = _unfinished_from(data)
        if len(data) - cut > MAX_HELD_BYTES:
            self._discarding = True
            self._discard(data[cut + 1 :])
        else:
            self._held = data[cut:]
        # The held bytes are searched too, since their ESC may be what ends a string before them.
        pieces: list[bytes] = []
        position = 0
        for match in _INTERESTING.finditer(data):
            pieces += (data[position : match.start()], _replacement(match))
            position = match.end()
        pieces.append(data[position:cut])
        return b"".join(pieces)

    def _discard(self, data: bytes) -> bytes:
        """Drop the rest of the current string, and return what follows it."""
        rest = _STRING_REST.match(data)
        assert rest is not None
        if rest["ended"] is None:
            self._held = b"\x1b" if data.endswith(b"\x1b") else b""
        else:
            self._discarding = False
        return data[rest.end() :]


def _unfinished_from(data: bytes) -> int:
    last = data.rfind(b"\x1b")
    # A final ESC may be the first half of the terminator of the string before it.
    starts = (data.rfind(b"\x1b", 0, last), last) if last == len(data) - 1 else (last,)
    return next((at for at in starts if at >= 0 and _UNFINISHED.match(data, at)), len(data))


def _replacement(match: re.Match[bytes]) -> bytes:
    if modes := match["modes"]:
        dropped = _REPORTING_MODES + _COLUMN_MODES
        kept = [mode for mode in modes.split(b";") if mode.lstrip(b"0") not in dropped]
        return b"\x1b[?%bh" % b";".join(kept) if kept else b""
    if colors := match["colors"]:
        if b"?" not in colors:
            return match[0]
        return b"".join(b"\x1b]%b%b" % (body, match["end"] or b"\x07") for body in _sets(colors))
    return b""


def _sets(body: bytes) -> list[bytes]:
    """One OSC can both set and ask for colours. Return bodies that only do the setting."""
    number, *fields = body.split(b";")
    if number == b"4":
        pairs = zip(fields[::2], fields[1::2], strict=False)
        return [b"4;%b;%b" % pair for pair in pairs if pair[1] != b"?"]
    if number == b"21":
        return [b"21;" + field for field in fields if not field.endswith(b"?")]
    # Each further field is for the next number: `10;?;?` asks for 10 and 11.
    return [b"%d;%b" % pair for pair in enumerate(fields, int(number)) if pair[1] != b"?"]
