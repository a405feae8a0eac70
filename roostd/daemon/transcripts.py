"""Read the end of an agent's transcript."""

import os
import stat
from collections.abc import Callable
from typing import TYPE_CHECKING

import trio

from roostd.brands import payload
from roostd.brands.base import Json
from roostd.core import limits
from roostd.core.model import Session

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

MAX_TAIL_BYTES = 1024 * 1024
MAX_RECORDS = 64
REPLY_SECONDS = 3.0
REREAD_SECONDS = 0.05


def last_records(path: str) -> list[Json]:
    """The last lines of a JSONL file, oldest first. A hook names the path: it may be anything."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            about = os.fstat(file.fileno())
            if not stat.S_ISREG(about.st_mode):
                return []
            file.seek(max(about.st_size - MAX_TAIL_BYTES, 0))
            lines = file.read(MAX_TAIL_BYTES).splitlines()[-MAX_RECORDS:]
    except (OSError, ValueError):
        return []
    return [record for line in lines if (record := payload.decode(line))]


class TranscriptWatch:
    def __init__(self) -> None:
        self._seen: tuple[str, int] | None = None

    def new_records(self, path: str) -> list[Json]:
        """The last records, unless the file is as it was."""
        try:
            seen, self._seen = self._seen, (path, os.path.getsize(path))
        except (OSError, ValueError):
            return []
        return [] if seen == self._seen else last_records(path)


class LateReplies:
    """Replies that are in a transcript, and perhaps not written yet when the turn ends."""

    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        self._pending: dict[tuple[str, int], trio.Event] = {}

    def fetch(
        self, session: Session, find: Callable[[list[Json], Json], str | None], stop: Json
    ) -> None:
        key, turns = (session.tab_id, session.last_turn), self._daemon.workspace.turns
        settled = self._pending.setdefault(key, trio.Event())

        async def look() -> None:
            reply = None
            with trio.move_on_after(REPLY_SECONDS):
                while (
                    session.transcript
                    and (reply := find(last_records(session.transcript), stop)) is None
                ):
                    await trio.sleep(REREAD_SECONDS)
            if reply is not None and (turn := turns.find(*key)):
                turn.reply = reply[: limits.MAX_REPLY_CHARS]
                turns.save(turn)
                self._daemon.commit_and_save()
            self._pending.pop(key, None)
            settled.set()

        self._daemon.loop.spawn(look)

    async def wait_settled(self, tab_id: str, number: int) -> None:
        if (settled := self._pending.get((tab_id, number))) is not None:
            await settled.wait()
