"""Edit the entries of one TOML table, as text. Pure.

A TOML printer tidies as it goes, so it cannot give the same bytes back. Each edit here proposes
changes to the text instead, and takes the first that tomlkit reads as exactly what was meant.
"""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from roostd.brands.base import Json
from roostd.system.config import BOM
from roostd.wiring.jsontree import Malformed

_BREAK = r"(?:\r?\n)"


@lru_cache(maxsize=4)
def read(text: str) -> Json:
    """The document's value. Do not change the result."""
    try:
        return tomlkit.parse(text.removeprefix(BOM)).unwrap()
    except (TOMLKitError, ValueError, RecursionError) as error:
        raise Malformed(f"it is not valid TOML: {error}") from error


@dataclass(frozen=True)
class Section:
    """A table of tables, such as `hooks.state`."""

    name: str
    # Whether to edit it also where it is not written under `[headers]`.
    any_spelling: bool = False

    def entries(self, text: str) -> Json:
        found = read(text)
        for step in self.name.split("."):
            if not isinstance(found := found.get(step, {}), dict):
                raise Malformed(f"it has the wrong shape: {self.name} is not a table")
        return found

    def table(self, key: str, fields: Json) -> str:
        return "\n".join([f"[{self.name}.{_key(key)}]", *pairs(fields)])

    def add(self, text: str, key: str, fields: Json) -> str:
        meant = self.entries(text) | {key: fields}
        return self._first_right(text, self._additions(text, key, fields), meant, f"add {key}")

    def remove(self, text: str, key: str) -> str:
        meant = {name: entry for name, entry in self.entries(text).items() if name != key}
        return self._first_right(text, self._removals(text, key), meant, f"remove {key}")

    def rename(self, text: str, old: str, new: str) -> str:
        meant = {new if name == old else name: entry for name, entry in self.entries(text).items()}
        return self._first_right(text, _renamings(text, old, new), meant, f"rename {old} to {new}")

    def _additions(self, text: str, key: str, fields: Json) -> Iterator[str]:
        newline = "\r\n" if "\r\n" in text else "\n"
        added = self.table(key, fields).replace("\n", newline)
        if self.any_spelling and not text.removeprefix(BOM):
            yield text + added + newline
        # Before the final line break, so that the file ends as it did, with one or without.
        at = len(re.sub(rf"{_BREAK}\Z", "", text))
        yield text[:at] + 2 * newline + added + text[at:]
        steps = self.name.split(".")
        openers = re.finditer(rf"""\b({"|".join(steps)})["']?[ \t]*=[ \t]*\{{""", text)
        for opener in openers if self.any_spelling else ():
            path = ".".join([*steps[steps.index(opener[1]) + 1 :], _key(key)])
            item = f"{path} = {{ {', '.join(pairs(fields))} }}"
            for comma in ("", ", "):
                yield text[: opener.end()] + item + comma + text[opener.end() :]

    def _removals(self, text: str, key: str) -> Iterator[str]:
        name, steps = re.escape(_key(key)), self.name.split(".")
        block = rf"\[{re.escape(self.name)}\.{name}\](?:{_BREAK}\w+ = [^\r\n]*)*"
        item = rf"(?:{steps[-1]}\.)?{name} = \{{[^{{}}]*\}}"
        for pattern in (
            rf"(?:\A|(?<=\A{BOM})){block}{_BREAK}{{0,2}}",
            rf"{_BREAK}{{1,2}}{block}",
            *((f"{item}, ", f", {item}", item) if self.any_spelling else ()),
        ):
            for found in re.finditer(pattern, text):
                yield text[: found.start()] + text[found.end() :]
        if self.any_spelling:
            # Another program has respelled it, so there are no bytes of ours left to find.
            with suppress(TOMLKitError, KeyError):
                document: Any = tomlkit.parse(text.removeprefix(BOM))
                del reduce(getitem, steps, document)[key]
                yield (BOM if text.startswith(BOM) else "") + document.as_string()

    def _first_right(self, text: str, proposals: Iterable[str], meant: Json, action: str) -> str:
        rest, was_strict = self._all_but_entries(text), is_strict(text)
        for proposal in proposals:
            with suppress(Malformed):
                if was_strict and not is_strict(proposal):
                    continue
                if self.entries(proposal) == meant and self._all_but_entries(proposal) == rest:
                    return proposal
        way_out = f", to {action}" if self.any_spelling else "; change it by hand"
        raise Malformed(f"it spells {self.name} in a way that we cannot edit{way_out}")

    def _all_but_entries(self, text: str) -> str:
        """As text, since a `nan` does not equal itself."""
        table = document = deepcopy(read(text))
        for step in self.name.split("."):
            table = table.setdefault(step, {})
        table.clear()
        return json.dumps(document, sort_keys=True, default=str)


def _renamings(text: str, old: str, new: str) -> Iterator[str]:
    for before, after in ((_value(old), _value(new)), (f"'{old}'", f"'{new}'")):
        for found in re.finditer(re.escape(before), text):
            yield text[: found.start()] + after + text[found.end() :]
        yield text.replace(before, after)  # Dotted keys name an entry once for each field.


def is_strict(text: str) -> bool:
    """tomlkit lets a header reopen some tables that the agents' parsers hold to be closed."""
    try:
        tomllib.loads(text.removeprefix(BOM))
    except tomllib.TOMLDecodeError:
        return False
    return True


def pairs(fields: Json) -> list[str]:
    return [f"{name} = {_value(value)}" for name, value in fields.items()]


def _key(key: str) -> str:
    return key if key.isascii() and key.isalnum() else _value(key)


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
