"""Split a byte stream into lines, without I/O."""

from typing import cast

from roost_protocol.limits import MAX_LINE_BYTES


class LineSplitter:
    """Yields each complete line. An oversized line yields one None and is skipped to its end."""

    def __init__(self, limit: int = MAX_LINE_BYTES) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._skipping = False

    @property
    def buffered(self) -> int:
        return len(self._partial)

    def feed(self, data: bytes) -> list[bytes | None]:
        *complete, rest = data.split(b"\n")
        if complete and self._skipping:
            self._skipping = False
            del complete[0]
        elif complete and self._partial:
            complete[0] = b"".join((self._partial, complete[0]))
            self._partial.clear()
        limit = self._limit
        lines = cast("list[bytes | None]", complete)
        if complete and max(len(data), len(complete[0])) > limit:
            lines = [line if len(line) <= limit else None for line in complete]
        if rest and not self._skipping:
            self._partial += rest
            if len(self._partial) > limit:
                self._partial.clear()
                self._skipping = True
                lines.append(None)
        return lines

    def take_partial(self) -> bytes:
        """Hand over what follows the last line, when a connection changes protocol."""
        rest = bytes(self._partial)
        self._partial.clear()
        return rest
