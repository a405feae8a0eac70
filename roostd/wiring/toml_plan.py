"""`plan`, for a TOML file whose hooks are `[[hooks]]` tables that each name their event. Pure."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from roostd.brands.base import Json, SharedHooks
from roostd.system.config import BOM
from roostd.wiring import tomledit
from roostd.wiring.jsontree import Malformed
from roostd.wiring.plan import HOOKS, Survey, every_handler

_BREAK = r"(?:\r?\n)"


def wire(text: str | None, hooks: SharedHooks) -> str:
    text = text or ""
    newline = "\r\n" if "\r\n" in text else "\n"
    for event in survey(text, hooks).missing:
        entry = _entry(event, hooks.handlers[event], hooks)
        block = _block(entry).replace("\n", newline)
        # Before the final line break, so that the file ends as it did, with one or without.
        at = len(re.sub(rf"{_BREAK}\Z", "", text))
        proposals = [text[:at] + 2 * newline + block + text[at:]]
        if not text.removeprefix(BOM):
            proposals = [text + block + newline]
        text = _first_right(text, proposals, [*_listed(text), entry])
    return text if hooks.keep_others else _without(text, hooks.other_handlers, hooks)


def unwire(text: str | None, hooks: SharedHooks, *, created: bool = False) -> str | None:
    if text is None:
        return None
    text = _without(text, every_handler(hooks), hooks)
    return None if created and not text.strip() else text


def survey(text: str | None, hooks: SharedHooks) -> Survey:
    listed = [it for it in _listed(text or "") if isinstance(it, dict)]
    found = {
        event: [
            it == _entry(event, handler, hooks)
            for it in listed
            if (it.get(hooks.event_key), it.get("command")) == (event, handler["command"])
        ]
        for event, handler in every_handler(hooks).items()
    }
    return Survey.of(found, hooks)


def advice(hooks: SharedHooks) -> str:
    (event, handler), *others = hooks.handlers.items()
    rest = ", ".join(name for name, _ in others)
    block = f"\n{_block(_entry(event, handler, hooks))}"
    return f"{block}\nand the same for each of {rest}" if rest else block


def _entry(event: str, handler: Json, hooks: SharedHooks) -> Json:
    return {hooks.event_key: event, **handler}


def _block(entry: Json) -> str:
    return "\n".join([f"[[{HOOKS}]]", *tomledit.pairs(entry)])


def _listed(text: str) -> list[Any]:
    if not isinstance(listed := tomledit.read(text).get(HOOKS, []), list):
        raise Malformed(f"it has the wrong shape: {HOOKS} is not a list")
    return listed


def _without(text: str, handlers: Mapping[str, Json], hooks: SharedHooks) -> str:
    for event, handler in reversed(list(handlers.items())):
        entry = _entry(event, handler, hooks)
        block = _BREAK.join(map(re.escape, _block(entry).split("\n")))
        while entry in (listed := _listed(text)):
            at = listed.index(entry)
            proposals = [
                text[: found.start()] + text[found.end() :]
                for pattern in (rf"{_BREAK}{{1,2}}{block}", rf"{block}{_BREAK}{{0,2}}")
                for found in re.finditer(pattern, text)
            ]
            # If the agent has respelled the file, there are no bytes of ours left to find.
            with suppress(TOMLKitError):
                document: Any = tomlkit.parse(text.removeprefix(BOM))
                del document[HOOKS][at]
                proposals.append(BOM * text.startswith(BOM) + document.as_string())
            text = _first_right(text, proposals, listed[:at] + listed[at + 1 :])
    return text


def _first_right(text: str, proposals: list[str], meant: list[Any]) -> str:
    def rest(document: str) -> str:  # As text, since a `nan` does not equal itself.
        return repr({key: it for key, it in tomledit.read(document).items() if key != HOOKS})

    for proposal in proposals:
        with suppress(Malformed):
            is_valid = tomledit.is_strict(proposal) or not tomledit.is_strict(text)
            if is_valid and _listed(proposal) == meant and rest(proposal) == rest(text):
                return proposal
    raise Malformed(f"its {HOOKS} are not written as [[{HOOKS}]] tables")
