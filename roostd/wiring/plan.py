"""What wiring and unwiring do to a file: old text in, new text out. None is no file. Pure.

An entry is ours only if it equals the handler that we write, in a group with no other setting.
One with our command and anything else changed is *modified*: it still reports, so we add no
second one, and it is the user's work, so we never remove it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from roostd.agents.base import Json, SharedHooks
from roostd.wiring import jsonedit
from roostd.wiring.jsontree import JsonPath, find, parse

HOOKS = "hooks"


@dataclass(frozen=True)
class Survey:
    """A file's events, by what they hold."""

    ours: list[str]
    modified: list[str]
    missing: list[str]


class _Entry(NamedTuple):
    group: JsonPath
    handler: JsonPath
    exact: bool


def wire(text: str | None, hooks: SharedHooks) -> str:
    """Add what is missing, and drop our entries for events that this version does not have."""
    if text is None:
        return jsonedit.new_document(_document(hooks))
    for event in survey(text, hooks).missing:
        text = jsonedit.append(text, (HOOKS, event), _group(hooks.handlers[event]))
    if not hooks.keep_others:
        text = _without(text, hooks.other_handlers)
    parse(text)  # Never hand over what we could not read back.
    return text


def unwire(text: str | None, hooks: SharedHooks, *, created: bool = False) -> str | None:
    """Remove our entries. A file that we `created` goes too, if nothing else has moved in."""
    if text is None:
        return None
    text = _without(text, _every_handler(hooks))
    parse(text)
    return None if created and jsonedit.holds_nothing(text) else text


def survey(text: str | None, hooks: SharedHooks) -> Survey:
    found = {
        event: [entry.exact for entry in _entries(text or "", event, handler)]
        for event, handler in _every_handler(hooks).items()
    }
    return Survey(
        ours=[event for event, exact in found.items() if any(exact)],
        modified=[event for event, exact in found.items() if not all(exact)],
        missing=[event for event in hooks.handlers if not found[event]],
    )


def advice(hooks: SharedHooks) -> str:
    """What to paste, when we cannot edit the file. One entry stands for all: they are long."""
    events_of: dict[str, list[str]] = {}
    for event, handler in hooks.handlers.items():
        events_of.setdefault(jsonedit.compact(_group(handler)), []).append(event)
    return "; ".join(
        f'under "{HOOKS}", add to the list of each of {", ".join(events)}: {entry}'
        for entry, events in events_of.items()
    )


def _document(hooks: SharedHooks) -> Json:
    return {HOOKS: {event: [_group(handler)] for event, handler in hooks.handlers.items()}}


def _group(handler: Json) -> Json:
    return {HOOKS: [handler]}


def _every_handler(hooks: SharedHooks) -> dict[str, Json]:
    return {**hooks.handlers, **hooks.other_handlers}


def _entries(text: str, event: str, ours: Json) -> Iterator[_Entry]:
    node = find(text, (HOOKS, event))
    for group_at, group in _objects(node.value() if node else None):
        for handler_at, handler in _objects(group.get(HOOKS)):
            if handler.get("command") == ours["command"]:
                path = (HOOKS, event, group_at)
                yield _Entry(path, (*path, HOOKS, handler_at), handler == ours and len(group) == 1)


def _objects(value: Any) -> list[tuple[int, Json]]:
    elements = value if isinstance(value, list) else []
    return [(at, element) for at, element in enumerate(elements) if isinstance(element, dict)]


def _without(text: str, handlers: Mapping[str, Json]) -> str:
    for event, handler in handlers.items():
        # From the end, so that the paths of the others stay true.
        for entry in reversed(list(_entries(text, event, handler))):
            if not entry.exact:
                continue
            group = find(text, entry.group)
            if group and group.value() == _group(handler) and not group.comments:
                text = jsonedit.remove(text, entry.group)
            else:
                text = jsonedit.remove(text, entry.handler, prune=False)
    return text
