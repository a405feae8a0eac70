"""Parse JSON, with comments and trailing commas, into nodes that know their place in the text."""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NoReturn

MAX_CHARS = 2 << 20
MAX_DEPTH = 100

# Object keys and array indexes, from the root down.
JsonPath = tuple[str | int, ...]

_SPACE = re.compile(r"[ \t\r\n]*")
_COMMENT = re.compile(r"//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
_BARE = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None}
_CLOSERS = {"{": "}", "[": "]"}


class Malformed(Exception):
    """The text is not JSON, or not of the shape expected. The message starts with "it"."""


@dataclass(slots=True)
class Gap:
    """The white space between the previous token or comment, and the next token."""

    start: int
    after_line_comment: bool


@dataclass(slots=True)
class Item:
    """A member of an object, or an element of an array."""

    gap: Gap
    start: int
    key: str | None
    node: "Node"
    comma: int | None = None


@dataclass(slots=True)
class Node:
    start: int
    end: int
    # `{`, `[`, or the whole of a scalar.
    token: str
    items: list[Item] = field(default_factory=list)
    closing_gap: Gap | None = None
    comments: int = 0  # At any depth.

    def index(self, step: str | int) -> int | None:
        """Of duplicate keys the last counts, as it does for the agents."""
        if isinstance(step, int):
            return step if self.token == "[" and step < len(self.items) else None
        places = reversed(range(len(self.items)))
        return next((at for at in places if self.items[at].key == step), None)

    def value(self) -> Any:
        if self.token == "{":
            return {item.key: item.node.value() for item in self.items}
        if self.token == "[":
            return [item.node.value() for item in self.items]
        if self.token.startswith('"'):
            return json.loads(self.token)
        # Values are only compared, and int() refuses very long numbers.
        return _WORDS[self.token] if self.token in _WORDS else float(self.token)


@lru_cache(maxsize=2)
def parse(text: str) -> Node | None:
    """The root, or None if there is only white space and comments. Do not change the result."""
    if len(text) > MAX_CHARS:
        raise Malformed(f"it is longer than {MAX_CHARS} characters")
    parser = _Parser(text)
    parser.skip()
    if parser.at == len(text):
        return None
    root = parser.node(depth=0)
    parser.skip()
    if parser.at < len(text):
        parser.fail("the end of the file")
    return root


def find(text: str, path: JsonPath) -> Node | None:
    node = parse(text)
    for step in path:
        if node is None or (at := node.index(step)) is None:
            return None
        node = node.items[at].node
    return node


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = int(text.startswith("\ufeff"))
        self.comments = 0

    def node(self, depth: int) -> Node:
        start = self.at
        if self.text[start : start + 1] in _CLOSERS:
            return self.container(depth + 1)
        token = self.match(_STRING) or self.match(_BARE) or self.fail("a value")
        return Node(start, self.at, token)

    def container(self, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise Malformed(f"it is nested more than {MAX_DEPTH} deep")
        start, opener, comments_before = self.at, self.text[self.at], self.comments
        closer = _CLOSERS[opener]
        items: list[Item] = []
        self.at += 1
        gap = self.skip()
        while not self.take(closer):
            if items and items[-1].comma is None:
                self.fail(f"`,` or `{closer}`")
            item = Item(gap, self.at, self.key() if opener == "{" else None, self.node(depth))
            items.append(item)
            gap = self.skip()
            if self.take(","):
                item.comma = self.at - 1
                gap = self.skip()
        return Node(start, self.at, opener, items, gap, self.comments - comments_before)

    def key(self) -> str:
        key: str = json.loads(self.match(_STRING) or self.fail("a key in double quotes"))
        self.skip()
        if not self.take(":"):
            self.fail("`:`")
        self.skip()
        return key

    def skip(self) -> Gap:
        gap = Gap(self.at, False)
        self.match(_SPACE)
        while comment := self.match(_COMMENT):
            self.comments += 1
            gap = Gap(self.at, comment.startswith("//"))
            self.match(_SPACE)
        return gap

    def match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        if found is None:
            return ""
        self.at = found.end()
        return found[0]

    def take(self, char: str) -> bool:
        taken = self.text.startswith(char, self.at)
        self.at += taken
        return taken

    def fail(self, expected: str) -> NoReturn:
        line = self.text.count("\n", 0, self.at) + 1
        if self.at == len(self.text):
            raise Malformed(f"it is cut short: expected {expected} on line {line}")
        column = self.at - self.text.rfind("\n", 0, self.at)
        raise Malformed(f"it is not valid JSON: expected {expected} at line {line}:{column}")
