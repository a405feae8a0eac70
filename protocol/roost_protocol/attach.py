"""The binary frames that follow an attach handshake, without I/O."""

import struct

from roost_protocol.errors import RoostError
from roost_protocol.limits import MAX_ATTACH_FRAME_BYTES

MAGIC = b"ROOSTDP2"
SNAPSHOT_FRAME_BYTES = 64 * 1024

SNAPSHOT = 0x01
OUTPUT = 0x02
EXIT = 0x03
ERROR = 0x0F
INPUT = 0x11
RESIZE = 0x12
# Ours, sent only to a client that asks with "repaints": the tab has this new size.
RESIZED = 0x20
# Ours, for a client that asks with "beats": see `timed_input`.
BEAT = 0x21
TIMED_INPUT = 0x22
# Ours, for a client that asks with "copies": a piece of a program's copy, and then its end, which
# holds `system`, `selection` or `too-large`.
COPY = 0x23
COPY_END = 0x24

HEADER = struct.Struct("<IB")
SEQUENCE = struct.Struct("<Q")
EXIT_BODY = struct.Struct("<Qi")
SIZE_BODY = struct.Struct("<HHHH")


def frame(kind: int, payload: bytes = b"") -> bytes:
    return HEADER.pack(len(payload), kind) + payload


def frames(kind: int, data: bytes) -> bytes:
    """Carry `data` in as many frames as it takes."""
    step = SNAPSHOT_FRAME_BYTES
    return b"".join(frame(kind, data[at : at + step]) for at in range(0, len(data), step))


def size_frame(kind: int, cols: int, rows: int) -> bytes:
    return frame(kind, SIZE_BODY.pack(cols, rows, 0, 0))


class FrameSplitter:
    """Yields (kind, payload). The magic may open the stream, in either direction."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._at_start = True

    def feed(self, data: bytes) -> list[tuple[int, bytes]]:
        buffer = self._buffer
        buffer += data
        if self._at_start:
            if len(buffer) < len(MAGIC) and MAGIC.startswith(buffer):
                return []
            self._at_start = False
            if buffer.startswith(MAGIC):
                del buffer[: len(MAGIC)]
        found = []
        while len(buffer) >= HEADER.size:
            length, kind = HEADER.unpack_from(buffer)
            if length > MAX_ATTACH_FRAME_BYTES:
                raise RoostError(
                    "frame-too-large", f"a frame holds at most {MAX_ATTACH_FRAME_BYTES} bytes"
                )
            end = HEADER.size + length
            if len(buffer) < end:
                break
            found.append((kind, bytes(buffer[HEADER.size : end])))
            del buffer[:end]
        return found
