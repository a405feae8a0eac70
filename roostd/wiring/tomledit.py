"""Edit the entries of `hooks.state` in Codex's config.toml, as text. Pure.

A TOML printer tidies as it goes, so it cannot give the same bytes back. Each edit here proposes
changes to the text instead, and takes the first that tomlkit reads as exactly what was meant.
"""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

import tomlkit
from tomlkit.exceptions import TOMLKitError

from roostd.brands.base import Json
from roostd.system.config import BOM
from roostd.wiring.jsontree import Malformed

HASH = "trusted_hash"

_INLINE_OPENER = re.compile(r"""\b(?:(hooks)|state)["']?[ \t]*=[ \t]*\{""")
_BREAK = r"(?:\r?\n)"


@lru_cache(maxsize=4)
def read(text: str) -> Json:
    """The document's value. Do not change the result."""
    try:
        return tomlkit.parse(text.removeprefix(BOM)).unwrap()
    except (TOMLKitError, ValueError, RecursionError) as error:
        raise Malformed(f"it is not valid TOML: {error}") from error


def entries(text: str) -> Json:
    hooks = read(text).get("hooks", {})
    state = hooks.get("state", {}) if isinstance(hooks, dict) else None
    if not isinstance(state, dict):
        raise Malformed("it has the wrong shape: hooks.state is not a table")
    return state


def table(key: str, digest: str) -> str:
    return f'[hooks.state.{_quoted(key)}]\n{HASH} = "{digest}"'


def add(text: str, key: str, digest: str) -> str:
    meant = entries(text) | {key: {HASH: digest}}
    return _first_right(text, _additions(text, key, digest), meant, f"add {key}")


def remove(text: str, key: str) -> str:
    meant = {name: entry for name, entry in entries(text).items() if name != key}
    return _first_right(text, _removals(text, key), meant, f"remove {key}")


def rename(text: str, old: str, new: str) -> str:
    meant = {new if name == old else name: entry for name, entry in entries(text).items()}
    return _first_right(text, _renamings(text, old, new), meant, f"rename {old} to {new}")


def _additions(text: str, key: str, digest: str) -> Iterator[str]:
    newline = "\r\n" if "\r\n" in text else "\n"
    added = table(key, digest).replace("\n", newline)
    if not text.removeprefix(BOM):
        yield text + added + newline
    # Before the final line break, so that the file ends as it did, with one or without.
    at = len(re.sub(rf"{_BREAK}\Z", "", text))
    yield text[:at] + 2 * newline + added + text[at:]
    for opener in _INLINE_OPENER.finditer(text):
        item = f'{"state." if opener[1] else ""}{_quoted(key)} = {{ {HASH} = "{digest}" }}'
        for comma in ("", ", "):
            yield text[: opener.end()] + item + comma + text[opener.end() :]


def _removals(text: str, key: str) -> Iterator[str]:
    name = re.escape(_quoted(key))
    block = rf"\[hooks\.state\.{name}\](?:{_BREAK}\w+ = [^\r\n]*)*"
    item = rf"(?:state\.)?{name} = \{{[^{{}}]*\}}"
    for pattern in (
        rf"(?:\A|(?<=\A{BOM})){block}{_BREAK}{{0,2}}",
        rf"{_BREAK}{{1,2}}{block}",
        *(f"{item}, ", f", {item}", item),
    ):
        for found in re.finditer(pattern, text):
            yield text[: found.start()] + text[found.end() :]
    # Another program has respelled it, so there are no bytes of ours left to find.
    with suppress(TOMLKitError, KeyError):
        document = tomlkit.parse(text.removeprefix(BOM))
        del document["hooks"]["state"][key]
        yield (BOM if text.startswith(BOM) else "") + document.as_string()


def _renamings(text: str, old: str, new: str) -> Iterator[str]:
    for before, after in ((_quoted(old), _quoted(new)), (f"'{old}'", f"'{new}'")):
        for found in re.finditer(re.escape(before), text):
            yield text[: found.start()] + after + text[found.end() :]
        yield text.replace(before, after)  # Dotted keys name an entry once for each field.


def _first_right(text: str, proposals: Iterable[str], meant: Json, action: str) -> str:
    rest, was_strict = _all_but_entries(text), _is_strict(text)
    for proposal in proposals:
        with suppress(Malformed):
            if was_strict and not _is_strict(proposal):
                continue
            if entries(proposal) == meant and _all_but_entries(proposal) == rest:
                return proposal
    raise Malformed(f"it spells hooks.state in a way that we cannot edit, to {action}")


def _all_but_entries(text: str) -> str:
    """As text, since a `nan` does not equal itself."""
    document = read(text)
    hooks = document.get("hooks", {}) | {"state": None}
    return json.dumps(document | {"hooks": hooks}, sort_keys=True, default=str)


def _is_strict(text: str) -> bool:
    """tomlkit lets a header reopen some tables that Codex's parser holds to be closed."""
    try:
        tomllib.loads(text.removeprefix(BOM))
    except tomllib.TOMLDecodeError:
        return False
    return True


def _quoted(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)
