"""A program's copies on an attach connection: both ends, without I/O.

A viewer that falls behind skips output, as it always would during a large copy. So the daemon
sends each copy in frames of its own. With a daemon too old for that, we find them in the output.
"""

import base64

from roost_protocol import attach
from roostd.terminal import osc

CUT_SHORT = osc.LostCopy("it was too large for that tab's old roostd; update it")
_TOO_LARGE = b"too-large"

Copy = osc.Clipboard | osc.LostCopy


def frames_of(copy: Copy) -> bytes:
    if isinstance(copy, osc.LostCopy):
        return attach.frame(attach.COPY_END, _TOO_LARGE)
    ending = attach.frame(attach.COPY_END, copy.target.encode())
    return attach.frames(attach.COPY, copy.data) + ending


def sequence_of(copy: osc.Clipboard) -> bytes:
    target = b"p" if copy.target == "selection" else b"c"
    return b"\x1b]52;%b;%b\x1b\\" % (target, base64.b64encode(copy.data))


def found_in(scanner: osc.OscScanner, output: bytes) -> list[Copy]:
    said = (osc.parse(body) for _, body in scanner.feed(output) if body.startswith(b"52;"))
    return [it for it in said if isinstance(it, Copy)]


class Receiver:
    def __init__(self, *, framed: bool) -> None:
        """`framed` is the `copies` of the handshake's reply."""
        self._scanner = None if framed else osc.OscScanner()
        self._data = bytearray()

    def take(self, kind: int, payload: bytes) -> list[Copy]:
        """Give it every frame."""
        if kind == attach.COPY and len(self._data) <= osc.MAX_CLIPBOARD_BYTES:
            self._data += payload
        elif kind == attach.COPY_END:
            data, self._data = bytes(self._data), bytearray()
            if payload == _TOO_LARGE or len(data) > osc.MAX_CLIPBOARD_BYTES:
                return [osc.TOO_LARGE]
            return [osc.Clipboard("selection" if payload == b"selection" else "system", data)]
        elif self._scanner and kind == attach.OUTPUT:
            return found_in(self._scanner, payload[attach.SEQUENCE.size :])
        elif self._scanner and kind == attach.SNAPSHOT and self._scanner.unfinished_copy:
            self._scanner = osc.OscScanner()
            return [CUT_SHORT]
        return []
