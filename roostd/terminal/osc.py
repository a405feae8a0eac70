"""Find the OSC sequences that the daemon acts on in a tab's output, and say what they mean.

An OSC is `ESC ]`, a body, then BEL or ST (`ESC \\`). CAN, SUB and any other escape abandon it.
Every byte of every tab passes through here, so searching is left to `re` and `bytes`.
"""

import base64
import binascii
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote_to_bytes

MAX_BODY_BYTES = 1024 * 1024
MAX_PATH_CHARS = 4096
MAX_CLIPBOARD_BYTES = 5 * 1024 * 1024
# As base64, which may be broken into lines.
MAX_CLIPBOARD_BODY_BYTES = MAX_CLIPBOARD_BYTES * 7 // 5
MAX_PROGRAM_STATUS_BYTES = 4096
MAX_COMMAND_BYTES = 64 * 1024

_ESC = b"\x1b"
# Stands for the body of a copy that was too long to keep.
_OVERLONG_COPY = b"52;;too-large"
_WANTED = (b"0;", b"2;", b"7;", b"9;", b"52;", b"133;", b"777;", b"7501;", b"7770;")
# On colourful output this is several times faster than `bytes.find` for the same two bytes.
_START = re.compile(rb"\x1b\]")
_END = re.compile(rb"[\x07\x18\x1a\x1b]")
# ConEmu's commands, such as the progress bar `9;4;...`, share their number with notifications.
_CONEMU_COMMAND = re.compile(rb"(?:[1-9]|1[0-2])(?:;|\Z)")
_DIRECTORY_URL = re.compile(rb"(file|kitty-shell-cwd)://[^/]*(/.*)", re.DOTALL)


class OscScanner:
    """Picks complete OSCs out of a stream, however it is split."""

    def __init__(self) -> None:
        self._inside = False
        self._body: bytearray | None = None  # None inside an OSC: too long, so being skipped.
        self._length, self._is_copy = 0, False
        self._held_escape = False  # The last read ended in ESC, which the next byte explains.

    @property
    def unfinished_copy(self) -> int:
        """How many bytes of an OSC 52 have come, if the stream is in the middle of one."""
        return self._length if self._inside and self._is_copy else 0

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        """Return each OSC that `data` completes: the offset just past its end, and its body."""
        shift = 0
        if self._held_escape:
            data, shift, self._held_escape = _ESC + data, 1, False
        elif not self._inside and _ESC not in data:
            return []

        found: list[tuple[int, bytes]] = []
        position = 0
        while True:
            if not self._inside:
                start = _START.search(data, position) if data.find(b"]", position) >= 0 else None
                if start is None:
                    self._held_escape = data.endswith(_ESC)
                    return found
                self._inside, self._body, position = True, bytearray(), start.end()
                self._length, self._is_copy = 0, False

            end = _END.search(data, position)
            stop = end.start() if end else len(data)
            self._collect(data[position:stop])
            ending = data[stop : stop + 2]
            if ending in (b"", _ESC):
                self._held_escape = ending == _ESC
                return found

            body, self._inside, self._body = self._body, False, None
            if ending.startswith(b"\x07"):
                position = stop + 1
            elif ending == b"\x1b\\":
                position = stop + 2
            else:
                position = stop  # Abandoned, perhaps by the ESC of another OSC.
                continue
            if body is not None and body.startswith(_WANTED):
                found.append((position - shift, bytes(body)))
            elif self._is_copy:
                found.append((position - shift, _OVERLONG_COPY))

    def _collect(self, piece: bytes) -> None:
        self._length += len(piece)
        if self._body is not None:
            self._body += piece
            self._is_copy = self._body.startswith(b"52;")
            if self._length > (MAX_CLIPBOARD_BODY_BYTES if self._is_copy else MAX_BODY_BYTES):
                self._body = None


@dataclass(frozen=True, slots=True)
class Mark:
    """OSC 133: where a shell is in its cycle of prompt and command, such as `C` or `D;127`."""

    body: str


@dataclass(frozen=True, slots=True)
class Title:
    """OSC 0 and 2."""

    text: str


@dataclass(frozen=True, slots=True)
class Directory:
    """OSC 7: the working directory."""

    path: str


@dataclass(frozen=True, slots=True)
class Notice:
    """OSC 9 and 777: a desktop notification."""

    title: str
    body: str


@dataclass(frozen=True, slots=True)
class Clipboard:
    """OSC 52: something to copy."""

    target: Literal["system", "selection"]
    data: bytes


@dataclass(frozen=True, slots=True)
class LostCopy:
    """An OSC 52 that cannot be carried out, of which the user must hear."""

    why: str


TOO_LARGE = LostCopy(f"it is over {MAX_CLIPBOARD_BYTES >> 20} MiB")


@dataclass(frozen=True, slots=True)
class ProgramStatus:
    """OSC 7501: a program's own word on what it is doing, unparsed."""

    body: str


@dataclass(frozen=True, slots=True)
class Command:
    """OSC 7770, from our shell integration: `KEY;FRESH;SHADOWED;PATH;LINE`, with `%` escapes."""

    key: str
    # False if the line may be an earlier one.
    is_fresh: bool
    # The aliases and functions among its words.
    shadowed: frozenset[str]
    path: str
    line: str = field(repr=False)


Sequence = Mark | Title | Directory | Notice | Clipboard | LostCopy | ProgramStatus | Command


def command_in(mark: str) -> str | None:
    """The command line that fish sends with its `C`. It is empty if it is too long to keep."""
    _, found, rest = mark.partition("C;cmdline_url=")
    if not found:
        return None
    return "" if len(rest) > MAX_COMMAND_BYTES else _text(unquote_to_bytes(rest.partition(";")[0]))


def parse(body: bytes) -> Sequence | None:
    """Interpret a body from `OscScanner`. None if it is malformed, too long or of no use to us."""
    number, separator, rest = body.partition(b";")
    if not separator:
        return None
    match number:
        case b"133":
            return Mark(_text(rest))
        case b"0" | b"2":
            return Title(_text(rest))
        case b"7":
            return _directory(rest)
        case b"9" if rest and not _CONEMU_COMMAND.match(rest):
            return Notice(_text(rest), "")
        case b"777" if rest.startswith(b"notify;"):
            title, _, text = rest.removeprefix(b"notify;").partition(b";")
            return Notice(_text(title), _text(text)) if title or text else None
        case b"52":
            return TOO_LARGE if body == _OVERLONG_COPY else _clipboard(rest)
        case b"7501" if len(rest) <= MAX_PROGRAM_STATUS_BYTES:
            return ProgramStatus(_text(rest))
        case b"7770":
            return _command(rest)
    return None


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _directory(url: bytes) -> Directory | None:
    parts = _DIRECTORY_URL.fullmatch(url)
    # A character is at most four bytes, and each is escaped as three.
    if parts is None or len(parts[2]) > MAX_PATH_CHARS * 12:
        return None
    path = _text(unquote_to_bytes(parts[2]))
    return None if "\0" in path or len(path) > MAX_PATH_CHARS else Directory(path)


def _command(report: bytes) -> Command | None:
    parts = [_text(unquote_to_bytes(it)) for it in report[:MAX_COMMAND_BYTES].split(b";", 4)]
    if len(parts) < 5:
        return None
    key, fresh, shadowed, path, line = parts
    whole = len(report) <= MAX_COMMAND_BYTES
    return Command(key, fresh == "1", frozenset(shadowed.split()), path, line if whole else "")


def _clipboard(request: bytes) -> Clipboard | LostCopy | None:
    targets, _, encoded = request.partition(b";")
    encoded = encoded.translate(None, b"\r\n")  # `base64` breaks its lines.
    try:
        # A read is `?`, which is not base64. Some programs leave the padding off.
        data = base64.b64decode(encoded + b"=" * (-len(encoded) % 4), validate=True)
    except binascii.Error:
        return None
    if not data:
        return None
    if len(data) > MAX_CLIPBOARD_BYTES:
        return TOO_LARGE
    if not targets or b"c" in targets:
        return Clipboard("system", data)
    if b"p" in targets or b"s" in targets:
        return Clipboard("selection", data)
    return None
