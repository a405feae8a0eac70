"""The newest lines of an event stream, for a client that resumes."""

from collections import deque

from roostd.system import limits


class Replay:
    """Lines stay in the blocks that they came in, since few are ever asked for."""

    def __init__(self) -> None:
        self._blocks: deque[tuple[int, bytes]] = deque()
        self._lines = self._bytes = 0

    def __len__(self) -> int:
        return min(self._lines, limits.MAX_REPLAY_COMMITS)

    def add(self, lines: int, block: bytes) -> None:
        blocks = self._blocks
        blocks.append((lines, block))
        self._lines += lines
        self._bytes += len(block)
        while blocks and (
            self._bytes > limits.MAX_REPLAY_BYTES
            or self._lines - blocks[0][0] >= limits.MAX_REPLAY_COMMITS
        ):
            lines, block = blocks.popleft()
            self._lines -= lines
            self._bytes -= len(block)

    def newest(self, lines: int) -> bytes:
        if not lines:
            return b""
        return b"".join(block for _, block in self._blocks).split(b"\n", self._lines - lines)[-1]
