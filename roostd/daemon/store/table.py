"""Records of one kind, for a part of the daemon that keeps its own."""

from typing import TypeVar

from roostd.core.changes import Changes

T = TypeVar("T")


class Table(dict[str, T]):
    """Change it only by `put` and `drop`. The next commit saves what they did."""

    def __init__(self, changes: Changes, kind: str, stored: dict[str, T]) -> None:
        super().__init__(stored)
        self._unsaved, self._kind = changes.unsaved, kind

    def put(self, key: str, record: T) -> T:
        self[key] = self._unsaved[self._kind, key] = record
        return record

    def drop(self, key: str) -> None:
        if self.pop(key, None) is not None:
            self._unsaved[self._kind, key] = None
