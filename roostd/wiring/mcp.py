"""Registers `roost mcp` in the agents' settings, so that removing it gives the same bytes back."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from roostd.brands import BRANDS
from roostd.brands.base import Json, fill
from roostd.brands.tables import Mcp
from roostd.wiring import edits, files, jsonedit, jsontree
from roostd.wiring.tomledit import Section

SERVER = "roost"
USUAL_ENTRY: Json = {"command": "roost", "args": ["mcp"]}
MADE_BY_US = "# Made by `roost mcp install`.\n"
TAKEN = f'it has a different server named "{SERVER}"; rename or remove that one'


class Change(NamedTuple):
    """`None` is no file."""

    agent: str
    path: Path
    old: str | None
    new: str | None


def agents() -> list[str]:
    return [name for name, brand in BRANDS.items() if brand.mcp]


def _form(agent: str) -> Mcp:
    form = BRANDS[agent].mcp
    assert form
    return form


def settings_file(agent: str, home: Path) -> Path:
    places = {"HOME": str(home), "CONFIG": str(edits.config_dir(BRANDS[agent], home))}
    path = Path(fill(_form(agent).file, {**os.environ, **places})).absolute()
    other = path.with_suffix(_form(agent).other_suffix or path.suffix)
    return other if other.exists() and not path.exists() else path


def entry(agent: str, program: str) -> Json:
    form = _form(agent).entry or USUAL_ENTRY
    command = form["command"]
    return form | {"command": [program, *command[1:]] if isinstance(command, list) else program}


def snippet(agent: str, program: str) -> str:
    """What is added, as a document of its own."""
    if toml := _toml(agent):
        return toml.table(SERVER, entry(agent, program)) + "\n"
    return jsonedit.new_document({_form(agent).section: {SERVER: entry(agent, program)}})


def plan(agent: str, path: Path, program: str | None) -> Change:
    """Register `program`, or with None remove our entry. Raises `Refused` or `Malformed`."""
    old = new = files.read(path)
    found = _registered(agent, old or "")
    ours = _program_in(agent, found)
    if found is not None and ours is None:
        raise files.Refused(TAKEN)
    if ours != program:
        if old is not None and ours is not None:
            new = None if old == _new_file(agent, ours) else _without(agent, old)
        if program is not None:
            new = _new_file(agent, program) if new is None else _with(agent, new, program)
        files.check_writable(path)
    return Change(agent, path, old, new)


def apply(change: Change) -> None:
    with files.config_locked():
        files.replace(change.path, change.old, change.new)


def _toml(agent: str) -> Section | None:
    """None if the agent's file is JSON."""
    return Section(_form(agent).section) if _form(agent).format == "toml" else None


def _registered(agent: str, text: str) -> object:
    if toml := _toml(agent):
        return toml.entries(text).get(SERVER)
    if (node := jsontree.find(text, (_form(agent).section, SERVER))) is None:
        return None
    with suppress(ValueError):
        return json.loads(text[node.start : node.end]) or {}
    return {}  # It has comments in it, so someone else has made it theirs.


def _program_in(agent: str, found: object) -> str | None:
    """The `roost` that an entry runs, if the entry is just as we write it."""
    if not isinstance(found, dict):
        return None
    command = found.get("command")
    program = command[0] if isinstance(command, list) and command else command
    is_roost = isinstance(program, str) and os.path.basename(program) == "roost"
    return str(program) if is_roost and found == entry(agent, str(program)) else None


def _new_file(agent: str, program: str) -> str:
    """No edit of a file that was there gives this text, so it shows that we made the file."""
    return (MADE_BY_US if _toml(agent) else "") + snippet(agent, program)


def _with(agent: str, text: str, program: str) -> str:
    if toml := _toml(agent):
        return toml.add(text, SERVER, entry(agent, program))
    return jsonedit.set_default(text, (_form(agent).section, SERVER), entry(agent, program))


def _without(agent: str, text: str) -> str:
    if toml := _toml(agent):
        return toml.remove(text, SERVER)
    return jsonedit.remove(text, (_form(agent).section, SERVER))
