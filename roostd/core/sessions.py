"""The agent sessions that have been seen, in tabs that may since have closed."""

from collections.abc import Iterator

from roostd.core import limits
from roostd.core.changes import Changes
from roostd.core.model import Session


class Sessions:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self.by_key: dict[str, Session] = {}
        self._by_identity: dict[tuple[str, str], Session] = {}

    def __iter__(self) -> Iterator[Session]:
        return iter(self.by_key.values())

    def find(self, source: str, session_id: str) -> Session | None:
        """An agent that has not told us its id cannot be found again."""
        return self._by_identity.get((source, session_id))

    def add(self, session: Session) -> None:
        self.by_key[session.key] = session
        self.name(session, session.id)
        if len(self.by_key) > limits.MAX_SESSIONS:
            self._forget_oldest()

    def name(self, session: Session, session_id: str) -> None:
        session.id = session_id
        if session_id:
            self._by_identity[session.source, session_id] = session

    def save(self, session: Session) -> None:
        self._changes.unsaved["session", session.key] = session

    def _forget_oldest(self) -> None:
        # There are fewer tabs than sessions, so one has ended.
        oldest = next((session for session in self if session.ended), None)
        if oldest:
            del self.by_key[oldest.key]
            if self.find(oldest.source, oldest.id) is oldest:
                del self._by_identity[oldest.source, oldest.id]
            self._changes.unsaved["session", oldest.key] = None
