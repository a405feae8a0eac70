"""What wiring and unwiring do to a file: old text in, new text out. None is no file. Pure.

An entry is ours only if it equals the handler that we write, in a group with no other setting.
One with our command and anything else changed is *modified*: it still reports, so we add no
second one, and it is the user's work, so we never remove it.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from roostd.brands.base import Json, SharedHooks
from roostd.wiring import jsonedit
from roostd.wiring.jsontree import JsonPath, find, parse

HOOKS = "hooks"
# The white space after the colon of a default that we added, such as `version`. It goes when we
# do, unless the file had no hooks then and has the user's now: those may have come to need it.
_ADDED_BESIDE_HOOKS = " \t\t"
_ADDED_ALONE = "  \t"

# A group's index, and a handler's within it.
Place = tuple[int, int]


class Survey(NamedTuple):
    """A file's events, by what they hold."""

    ours: Sequence[str] = ()
    modified: Sequence[str] = ()
    missing: Sequence[str] = ()

    @classmethod
    def of(cls, found: Mapping[str, list[bool]], hooks: SharedHooks) -> "Survey":
        """`found` says, of each event's entries with our command, whether it is as we wrote it."""
        return cls(
            ours=[event for event, exact in found.items() if any(exact)],
            modified=[event for event, exact in found.items() if not all(exact)],
            missing=[event for event in hooks.handlers if not found[event]],
        )


class _Entry(NamedTuple):
    group: JsonPath
    handler: JsonPath
    exact: bool


def wire(text: str | None, hooks: SharedHooks) -> str:
    """Add what is missing, and drop our entries for events that this version does not have."""
    if text is None:
        return jsonedit.new_document(document(hooks))
    text = _with_defaults(text, hooks)
    for event in survey(text, hooks).missing:
        text = jsonedit.append(text, (HOOKS, event), _element(hooks.handlers[event], hooks))
    if not hooks.keep_others:
        text = _without(text, hooks.other_handlers, hooks)
    parse(text)  # Never hand over what we could not read back.
    return text


def unwire(text: str | None, hooks: SharedHooks, *, created: bool = False) -> str | None:
    """Remove our entries. A file that we `created` goes too, if nothing else has moved in."""
    if text is None:
        return None
    text = _without_defaults(_without(text, every_handler(hooks), hooks), hooks)
    root = parse(text)
    only_defaults = root and not root.comments and root.value() == hooks.defaults
    return None if created and (only_defaults or jsonedit.holds_nothing(text)) else text


def survey(text: str | None, hooks: SharedHooks) -> Survey:
    found = {
        event: [entry.exact for entry in _entries(text or "", event, handler, hooks)]
        for event, handler in every_handler(hooks).items()
    }
    return Survey.of(found, hooks)


def places(text: str | None, hooks: SharedHooks, event: str) -> tuple[list[Place], list[Place]]:
    """Where our handlers are among an event's groups, and where the user's are."""
    ours: list[Place] = []
    theirs: list[Place] = []
    for group_at, group in _listed(text or "", event):
        for handler_at, handler in _objects(group.get(HOOKS)):
            exact = handler == every_handler(hooks)[event] and len(group) == 1
            (ours if exact else theirs).append((group_at, handler_at))
    return ours, theirs


def advice(hooks: SharedHooks) -> str:
    """What to paste, when we cannot edit the file. One entry stands for all: they are long."""
    events_of: dict[str, list[str]] = {}
    for event, handler in hooks.handlers.items():
        events_of.setdefault(jsonedit.compact(_element(handler, hooks)), []).append(event)
    steps = [f'set "{name}" to {jsonedit.compact(value)}' for name, value in hooks.defaults.items()]
    steps += [
        f'under "{HOOKS}", add to the list of each of {", ".join(events)}: {entry}'
        for entry, events in events_of.items()
    ]
    return "; ".join(steps)


def document(hooks: SharedHooks) -> Json:
    events = {event: [_element(handler, hooks)] for event, handler in hooks.handlers.items()}
    return {**hooks.defaults, HOOKS: events}


def every_handler(hooks: SharedHooks) -> dict[str, Json]:
    return {**hooks.handlers, **hooks.other_handlers}


def _element(handler: Json, hooks: SharedHooks) -> Json:
    return {HOOKS: [handler]} if hooks.grouped else handler


def _entries(text: str, event: str, ours: Json, hooks: SharedHooks) -> Iterator[_Entry]:
    command = "bash" if "bash" in ours else "command"
    for at, element in _listed(text, event):
        path = (HOOKS, event, at)
        if not hooks.grouped:
            if element.get(command) == ours[command]:
                yield _Entry(path, path, element == ours)
            continue
        for handler_at, handler in _objects(element.get(HOOKS)):
            if handler.get(command) == ours[command]:
                exact = handler == ours and len(element) == 1
                yield _Entry(path, (*path, HOOKS, handler_at), exact)


def _listed(text: str, event: str) -> list[tuple[int, Json]]:
    node = find(text, (HOOKS, event))
    return _objects(node.value() if node else None)


def _objects(value: Any) -> list[tuple[int, Json]]:
    elements = value if isinstance(value, list) else []
    return [(at, element) for at, element in enumerate(elements) if isinstance(element, dict)]


def _without(text: str, handlers: Mapping[str, Json], hooks: SharedHooks) -> str:
    for event, handler in handlers.items():
        # From the end, so that the paths of the others stay true.
        for entry in reversed(list(_entries(text, event, handler, hooks))):
            if not entry.exact:
                continue
            group = find(text, entry.group)
            if group and group.value() == _element(handler, hooks) and not group.comments:
                text = jsonedit.remove(text, entry.group)
            else:
                text = jsonedit.remove(text, entry.handler, prune=False)
    return text


def _with_defaults(text: str, hooks: SharedHooks) -> str:
    for name, value in hooks.defaults.items():
        if find(text, (name,)) is None:
            mark = _ADDED_BESIDE_HOOKS if _has_hooks(text) else _ADDED_ALONE
            text = jsonedit.set_default(text, (name,), value)
            node = find(text, (name,))
            assert node is not None
            text = text[: node.start].rstrip(" ") + mark + text[node.start :]
    return text


def _without_defaults(text: str, hooks: SharedHooks) -> str:
    marks = [_ADDED_BESIDE_HOOKS] if _has_hooks(text) else [_ADDED_BESIDE_HOOKS, _ADDED_ALONE]
    for name, value in hooks.defaults.items():
        node = find(text, (name,))
        labels = tuple(f'"{name}":{mark}' for mark in marks)
        if node and node.value() == value and text.endswith(labels, 0, node.start):
            text = jsonedit.remove(text, (name,))
    return text


def _has_hooks(text: str) -> bool:
    node = find(text, (HOOKS,))
    return node is not None and any(event.node.items for event in node.items)
