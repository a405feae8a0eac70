"""Finds where a manifest breaks the format, and says so in TOML's words.

msgspec stops at the first mistake and hides a table's keys, and tomllib keeps no line numbers.
"""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from msgspec import Struct, ValidationError, convert
from msgspec.structs import fields

from roostd.brands.base import Brand, Json
from roostd.brands.tables import MOMENTS

MAX_QUOTED_CHARS = 80
# How far to read on for the end of a value that has several lines.
MAX_VALUE_LINES = 50
IN_WORDS = {str: "text in quotes", bool: "true or false", int: "a whole number", float: "a number"}

# The way to a value: tables' keys, and places in lists.
Keys = tuple[str | int, ...]


class Mistake(NamedTuple):
    keys: Keys
    cause: str

    def __str__(self) -> str:
        key = ".".join(it for it in self.keys if isinstance(it, str))
        return f"`{key}`: {self.cause}" if key else self.cause


def choices(typed: str, known: Iterable[str]) -> str:
    names = {name.lower(): name for name in known}
    nearest = get_close_matches(typed[:MAX_QUOTED_CHARS].lower(), names, 1)
    return (
        f"did you mean `{names[nearest[0]]}`?"
        if nearest
        else f"it takes one of: {', '.join(names.values())}"
    )


def in_syntax(text: str, message: str) -> tuple[int, str]:
    """The line and the cause, from tomllib's message."""
    lines, place = text.rstrip().split("\n"), re.search(r" \(at (?:line (\d+),|end of)", message)
    number = int(place[1]) if place and place[1] else len(lines)
    if message.startswith(("Unclosed", "Unterminated", "Expected")) or not (place and place[1]):
        # The parser notices far below, so go back to where the unfinished value began.
        earlier = range(number - 1, max(number - MAX_VALUE_LINES, 0) - 1, -1)
        whole = (count for count in earlier if _parsed("\n".join(lines[:count])) is not None)
        if (began := next(whole, number - 1) + 1) < number:
            message, number = f"{message}, in the value that begins on this line", began
    line = "".join(lines[number - 1 : number])
    if re.search("[“”‘’]", line) and message.startswith("Invalid value"):
        message += "; use straight quotes"
    elif re.search(r"""^[^']*"[^"]*\\""", line):
        message += "; put a pattern in 'single quotes', where a backslash is itself"
    return number, f"it is not TOML: {message}"


def in_value(value: Any, kind: Any, keys: Keys = ()) -> Iterator[Mistake]:
    try:
        convert(value, kind)
    except ValidationError as error:
        yield from list(_within(value, kind, keys)) or [_refused(value, kind, keys, str(error))]


def _within(value: Any, kind: Any, keys: Keys) -> Iterator[Mistake]:
    for option in _options(kind):
        origin, arguments = get_origin(option), get_args(option)
        if _is_table(option) and isinstance(value, dict):
            yield from _in_table(value, option, keys)
        elif origin is dict and isinstance(value, dict):
            for key, item in value.items():
                yield from in_value(item, arguments[1], (*keys, key))
        elif origin in (tuple, list) and isinstance(value, list):
            for number, item in enumerate(value):
                yield from in_value(item, arguments[0], (*keys, number))


def _in_table(table: Json, kind: type[Struct], keys: Keys) -> Iterator[Mistake]:
    known = {field.encode_name: field for field in fields(kind)}
    unknown = [key for key in table if key not in known]
    for key in unknown:
        hint = choices(key, known)
        if keys and key in Brand.__struct_fields__:
            hint = "it belongs above the first [table]"
        yield Mistake((*keys, key), f"there is no such key; {hint}")
    for key, field in known.items():
        if key in table:
            yield from in_value(table[key], field.type, (*keys, key))
        elif field.required and not unknown:  # Or it is the one that was misspelt.
            yield Mistake((*keys, key), f"it is missing, and takes {_described(field.type)}")


def _refused(value: Any, kind: Any, keys: Keys, message: str) -> Mistake:
    if limit := re.search(r"(of length )?([<>])= (\d+)", message):
        bound = f"at {'most' if limit[2] == '<' else 'least'} {limit[3]}"
        return Mistake(keys, f"{'its length' if limit[1] else 'it'} must be {bound}")
    if not (isinstance(value, dict) and any(map(_is_table, _options(kind)))):
        given = "a table" if isinstance(value, dict) else repr(value)[:MAX_QUOTED_CHARS]
        return Mistake(keys, f"it takes {_described(kind)}, not {given}")
    # The table's own check has refused it, and may have quoted the value.
    if moment := re.match(r"there is no moment '(.*)'", message):
        message += f"; {choices(moment[1], MOMENTS)}"
    quoted = (at for at, leaf in leaves(value, keys) if repr(leaf) in message)
    return Mistake(next(quoted, keys), message)


def leaves(value: object, keys: Keys) -> Iterator[tuple[Keys, object]]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*keys, key))
    else:
        yield keys, value


def _described(kind: Any) -> str:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType, Annotated):
        return " or ".join(map(_described, _options(kind)))
    if origin is Literal:
        return f"one of {', '.join(map(repr, arguments))}"
    if origin in (tuple, list):
        if _is_table(arguments[0]):
            return "a list of tables, each under a [[double-bracketed]] heading"
        return f"a list in [brackets], each item {_described(arguments[0])}"
    return IN_WORDS.get(kind, "a table")


def _options(kind: Any) -> list[Any]:
    if get_origin(kind) is Annotated:
        return _options(get_args(kind)[0])
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else [kind]
    return [it for it in options if it is not NoneType]


def _is_table(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Struct)


def line_of(text: str, document: Json, keys: Keys) -> int:
    """The first line by which the file has that value, or else the table that lacks it."""
    while not _has(document, keys):
        keys = keys[:-1]
    lines = text.split("\n")

    def is_there_by(count: int) -> bool:
        for end in range(count, min(count + MAX_VALUE_LINES, len(lines)) + 1):
            for closer in ("", "\n]", "\n]}", "\n]}]"):
                if (found := _parsed("\n".join(lines[:end]) + closer)) is not None:
                    return _has(found, keys)
        return True

    return bisect_left(range(1, len(lines)), True, key=is_there_by) + 1


def _parsed(text: str) -> Json | None:
    with suppress(ValueError, RecursionError):
        return tomllib.loads(text)
    return None


def _has(value: Any, keys: Keys) -> bool:
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        return False
    return True
