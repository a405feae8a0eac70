"""Ops on review reminders."""

from msgspec import Struct

from roost_protocol.ops.table import Name, Params, op
from roost_protocol.shapes import Shape


class ReminderCounts(Struct):
    """One session's counts. `turns` and `commits` start again at each reminder."""

    source: str
    session_id: str
    tab_id: str
    turns: int = 0
    commits: int = 0
    # Null outside a repository, and while the source is down.
    failed_reviews: int | None = None
    reviews_reminded_of: int = 0
    remind_count: int = 0


class RemindersStatus(Shape):
    enabled: bool
    sessions: list[ReminderCounts]


@op("reminders.status", RemindersStatus, read_only=True)
class RemindersQuery(Params):
    """List each session's counts."""


class RemindersCleared(Shape):
    reset: int


@op("reminders.reset", RemindersCleared)
class RemindersReset(Params):
    """Start one session's counts afresh, or with no id every session's."""

    session_id: Name | None = None
