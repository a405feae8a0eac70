"""What a host sends is made plain, bounded and of the right shape before it is used. Pure."""

import re
from collections.abc import Collection
from itertools import islice
from typing import Any, TypeVar

from msgspec import ValidationError, convert

from roost_protocol import events
from roost_protocol.limits import MAX_METADATA_KEYS, MAX_NAME_CHARS, MAX_PATH_CHARS
from roost_protocol.mirror import Mirror
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import InboxItem, Project, Row
from roost_protocol.text import one_line
from roost_remote.conversation import decode
from roost_remote.failures import Cause, LinkFailure

T = TypeVar("T")

MAX_ITEMS = 1000
MAX_DEPTH = 12
# Only this daemon says these of a host. A clipboard write reaches a client through its attach.
NOT_FROM_HOSTS = (
    events.TabShown.NAME,
    events.HostChanged.NAME,
    events.SessionStopping.NAME,
    events.TabEffect.NAME,
)
_CONTAINERS = (list, dict)
_ID = re.compile(r"-?[0-9]{1,19}")
_REF = re.compile(r"@?[0-9]{1,19}")
_ITEM_ID = re.compile(r"[\w.-]{1,64}")
_ROW_ID = re.compile(r"@[0-9]{1,19}")


def read(value: Any, shape: type[T]) -> T:
    try:
        return convert(tame(value), shape)
    except ValidationError as error:
        raise LinkFailure(Cause.PROTOCOL, f"the host sent something unreadable: {error}") from None


def tame(value: Any, depth: int = 0) -> Any:
    """Every event of every host passes here, so only what may need changing costs a call."""
    if isinstance(value, str):
        return one_line(value, MAX_PATH_CHARS)
    if not isinstance(value, _CONTAINERS):
        return value
    if depth > MAX_DEPTH or len(value) > MAX_ITEMS:
        raise LinkFailure(Cause.PROTOCOL, "the host sent more than any daemon holds")
    if isinstance(value, list):
        return [tame(item, depth + 1) for item in value]
    tamed = {}
    for key, item in islice(value.items(), MAX_METADATA_KEYS):
        if len(key) > MAX_NAME_CHARS or not key.isprintable():
            key = one_line(key, MAX_NAME_CHARS)
        is_plain = isinstance(item, str) and len(item) <= MAX_PATH_CHARS and item.isprintable()
        tamed[key] = item if is_plain else tame(item, depth + 1)
    return tamed


def read_batch(line: bytes) -> tuple[int | None, list[events.Event]]:
    """A batch's revision and the events that we know. The stream's last line has no revision."""
    message = decode(line, dict[str, Any])
    if message.get("event") == events.SessionStopping.NAME:
        data = message.get("data")
        restarts = isinstance(data, dict) and data.get("reason") == "restart"
        stopping = events.SessionStopping("restart" if restarts else "stop")
        return None, [events.Event(stopping.NAME, stopping)]
    batch = read(message, events.Batch)
    try:
        return batch.revision, [
            events.Event(event.event, convert(event.data, events.EVENTS[event.event]))
            for event in batch.events
            if event.event in events.EVENTS and event.event not in NOT_FROM_HOSTS
        ]
    except ValidationError as error:
        raise LinkFailure(Cause.PROTOCOL, f"the host sent an unreadable event: {error}") from None


def admit_projects(mirror: Mirror, projects: list[Project]) -> None:
    _admit([project.id for project in projects], [held["id"] for held in mirror.projects])
    _admit([tab.id for project in projects for tab in project.tabs], mirror.tabs)


def admit_rows(mirror: Mirror, rows: list[Row]) -> None:
    _admit([row.id for row in rows if row.id not in mirror.rows], mirror.rows, _ROW_ID)


def admit_items(mirror: Mirror, items: list[InboxItem]) -> None:
    """An id or a ref with a colon in it would name another host."""
    held = mirror.items[LOCAL]
    _admit([item.id for item in items if item.id not in held], held, _ITEM_ID)
    for ref in (ref for item in items for ref in (item.ref, item.agent) if ref is not None):
        _admit([ref], (), _REF)


def admit_event(mirror: Mirror, data: events.EventData) -> None:
    if isinstance(data, events.ProjectCreated):
        admit_projects(mirror, [data.project])
    elif isinstance(data, events.TabOpened):
        _admit([data.tab.id], mirror.tabs)
    elif isinstance(data, events.RowChanged):
        admit_rows(mirror, [data.row])
    elif isinstance(data, events.InboxChanged | events.InboxAlerted):
        admit_items(mirror, [data.item])


def _admit(new: list[str], held: Collection[str], form: re.Pattern[str] = _ID) -> None:
    count = len(new) + len(held)
    if count > MAX_ITEMS or len({*new, *held}) < count or not all(map(form.fullmatch, new)):
        raise LinkFailure(Cause.PROTOCOL, "the host sent a bad id, or too many tabs or projects")
