"""Edit JSON by inserting text, so that removing what was added gives back the same bytes. Pure.

An addition goes last in its container, after any comments, and brings its own comma and leading
white space. Removal takes exactly those away, and then every container that is left empty.

That would also take a container which the user had left empty. So white space straight after the
opener tells the cases apart, and the file needs no record of its past:

    one space    it was there, as `{}` or `[]`
    two spaces   it was there, and held the white space that is now before its closer
    a tab        (the root only, which otherwise stays) the file was blank

A container with a comment in it needs no mark, since it is never taken. If another program
reformats the file, the marks go, and the worst outcome is one empty container more or less.
"""

import json
import re
from typing import Any

from roostd.wiring.jsontree import Item, JsonPath, Malformed, Node, find, parse

DEFAULT_INDENT = "  "

_WAS_BARE = " "
_WAS_SPACED = "  "
_WAS_BLANK = "\t"
_KINDS = {"{": "an object", "[": "a list"}
_BLANKS = re.compile(r"[ \t]*")


def new_document(value: Any) -> str:
    return json.dumps(value, indent=DEFAULT_INDENT) + "\n"


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def append(text: str, path: tuple[str, ...], value: Any) -> str:
    """Add `value` to the list at `path`, making whatever is missing on the way."""
    node = find(text, path)
    if node is None:
        return set_default(text, path, [value])
    _expect(node, "[", path)
    return _insert(text, node, None, value)


def set_default(text: str, path: tuple[str, ...], value: Any) -> str:
    """Give `path` this value unless it has one, making whatever is missing on the way."""
    node = parse(text)
    if node is None:
        return _insert_root(text, _nest(path, value))
    for depth, key in enumerate(path):
        _expect(node, "{", path[:depth])
        at = node.index(key)
        if at is None:
            return _insert(text, node, key, _nest(path[depth + 1 :], value))
        node = node.items[at].node
    return text


def remove(text: str, path: JsonPath, *, prune: bool = True) -> str:
    """Remove what is at `path`, and with `prune` the containers that were made to hold it."""
    parent = find(text, path[:-1])
    if parent is None or (at := parent.index(path[-1])) is None:
        return text
    item = parent.items[at]
    if len(parent.items) > 1 or parent.comments > item.node.comments:
        return _cut(text, parent, at)
    mark, is_root = _blanks_at(text, parent.start + 1), len(path) == 1
    if is_root and mark == _WAS_BLANK:
        return text[: parent.start] + re.sub(r"\A\r?\n", "", text[parent.end :])
    if prune and not is_root and mark not in (_WAS_BARE, _WAS_SPACED):
        return remove(text, path[:-1])
    keep_from = _end(item) if mark == _WAS_SPACED else parent.end - 1
    return text[: parent.start + 1] + text[keep_from:]


def holds_nothing(text: str) -> bool:
    return "".join(text.split()) in ("", "{}")


def _expect(node: Node, opener: str, path: tuple[str, ...]) -> None:
    if node.token != opener:
        place = f'"{".".join(path)}"' if path else "the top level"
        raise Malformed(f"it has the wrong shape: {place} is not {_KINDS[opener]}")


def _nest(path: tuple[str, ...], value: Any) -> Any:
    for key in reversed(path):
        value = {key: value}
    return value


def _insert_root(text: str, value: Any) -> str:
    # First in the file: after a last line that is a comment, it would be part of the comment.
    at = int(text.startswith("\ufeff"))
    root = "{" + _WAS_BLANK + new_document(value)[1:].replace("\n", _newline(text))
    return text[:at] + root + text[at:]


def _insert(text: str, node: Node, key: str | None, value: Any) -> str:
    gap = node.closing_gap
    assert gap is not None
    newline, unit = _newline(text), _indent_unit(text)
    outer = _line_indent(text, node.start)
    last = node.items[-1] if node.items else None
    if last and _starts_line(text, last):
        indent: str | None = _line_indent(text, last.start)
    elif gap.after_line_comment or (last is None and unit is not None):
        indent = outer + (unit or DEFAULT_INDENT)
    else:
        indent = None
    added = _render(key, value, None if indent is None else newline + indent, unit)

    if last is None and not node.comments:
        if gap.start < node.end - 1:
            added = _WAS_SPACED + added
        else:
            added = _WAS_BARE + added + ("" if indent is None else newline + outer)
    if last is None:
        return text[: gap.start] + added + text[gap.start :]
    if last.comma is not None:
        return text[: gap.start] + added + "," + text[gap.start :]
    return text[: last.node.end] + "," + text[last.node.end : gap.start] + added + text[gap.start :]


def _render(key: str | None, value: Any, line_start: str | None, unit: str | None) -> str:
    """An item on lines that each begin with `line_start`, or compact if there is none."""
    label = "" if key is None else json.dumps(key) + ":"
    if line_start is None:
        return label + compact(value)
    body = json.dumps(value, indent=DEFAULT_INDENT if unit is None else unit)
    return line_start + (label and label + " ") + body.replace("\n", line_start)


def _cut(text: str, parent: Node, at: int) -> str:
    """Remove one item and one comma from a container that holds something else too."""
    item = parent.items[at]
    if at == 0 and len(parent.items) > 1:
        heir = parent.items[1]
        if text[item.node.end : heir.start].strip() == ",":
            return text[: item.start] + text[heir.start :]  # The container's mark stays.
    after = text[item.node.end :]
    if item.comma is not None:
        after = text[item.node.end : item.comma] + text[item.comma + 1 :]
    # The line break that ends a comment must stay, unless another follows.
    needs_gap = item.gap.after_line_comment and not after.startswith(("\r", "\n"))
    before = text[: item.start if needs_gap else item.gap.start]
    if item.comma is None and at > 0:
        comma = parent.items[at - 1].comma
        assert comma is not None
        before = before[:comma] + before[comma + 1 :]
    return before + after


def _end(item: Item) -> int:
    return item.node.end if item.comma is None else item.comma + 1


def _newline(text: str) -> str:
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"


def _indent_unit(text: str) -> str | None:
    """One level of the file's indent, or None if the file is compact."""
    root = parse(text)
    if root is None or not root.items:
        return DEFAULT_INDENT
    first = next((item for item in root.items if _starts_line(text, item)), None)
    if first is None:
        return None
    return _line_indent(text, first.start).removeprefix(_line_indent(text, root.start))


def _starts_line(text: str, item: Item) -> bool:
    return any(char in "\r\n" for char in text[item.gap.start : item.start])


def _line_indent(text: str, at: int) -> str:
    return _blanks_at(text, text.rfind("\n", 0, at) + 1)


def _blanks_at(text: str, at: int) -> str:
    found = _BLANKS.match(text, at)
    return found[0] if found else ""
