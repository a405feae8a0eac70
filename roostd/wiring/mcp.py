"""Registers `roost mcp` in the agents' settings, so that removing it gives the same bytes back."""

import json
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from roostd.brands import BRANDS
from roostd.brands.base import Json
from roostd.system import config
from roostd.wiring import edits, files, jsonedit, jsontree
from roostd.wiring.jsontree import Malformed

SERVER = "roost"
FILES = {
    "claude": ".claude.json",
    "codex": "config.toml",
    "opencode": "opencode.json",
    "gemini": "settings.json",
    "cursor": "mcp.json",
    "copilot": "mcp-config.json",
}
# Codex gives a server only the variables that are named. These lead to the daemon.
VARIABLES = ("ROOST_SOCKET", "ROOST_STATE_DIR", "XDG_STATE_HOME", "XDG_CONFIG_HOME")
MADE_BY_US = "# Made by `roost mcp install`.\n"
TAKEN = f'it has a different server named "{SERVER}"; rename or remove that one'
_TABLE = re.compile(rf"(?:\r?\n){{0,2}}\[mcp_servers\.{SERVER}\](?:\r?\n\w+ = [^\r\n]*)*")


@dataclass(frozen=True)
class Change:
    """`None` is no file."""

    agent: str
    path: Path
    old: str | None
    new: str | None


def settings_file(agent: str, home: Path) -> Path:
    if agent == "claude" and not os.environ.get("CLAUDE_CONFIG_DIR"):
        return home / FILES[agent]
    path = edits.config_dir(BRANDS[agent], home) / FILES[agent]
    commented = path.with_suffix(".jsonc")
    return commented if agent == "opencode" and commented.exists() and not path.exists() else path


def entry(agent: str, program: str) -> Json:
    if agent == "opencode":
        return {"type": "local", "command": [program, "mcp"]}
    extras: dict[str, Json] = {
        "claude": {"type": "stdio"},
        "codex": {"env_vars": list(VARIABLES)},
        "copilot": {"type": "local", "tools": ["*"]},
    }
    return {"command": program, "args": ["mcp"]} | extras.get(agent, {})


def snippet(agent: str, program: str) -> str:
    """What is added, as a document of its own."""
    if agent != "codex":
        return jsonedit.new_document({_section(agent): {SERVER: entry(agent, program)}})
    lines = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}\n"
        for name, value in entry(agent, program).items()
    ]
    return f"[mcp_servers.{SERVER}]\n{''.join(lines)}"


def plan(agent: str, path: Path, program: str | None) -> Change:
    """Register `program`, or with None remove our entry. Raises `Refused` or `Malformed`."""
    old = new = files.read(path)
    found = _registered(agent, old or "")
    ours = _program_in(agent, found)
    if found is not None and ours is None:
        raise files.Refused(TAKEN)
    if ours != program:
        if old is not None and ours is not None:
            new = _without(agent, old, ours)
        if program is not None:
            new = _with(agent, new, program)
        files.check_writable(path)
    return Change(agent, path, old, new)


def apply(change: Change) -> None:
    with files.config_locked():
        files.replace(change.path, change.old, change.new)


def _section(agent: str) -> str:
    return {"codex": "mcp_servers", "opencode": "mcp"}.get(agent, "mcpServers")


def _registered(agent: str, text: str) -> object:
    if agent == "codex":
        return _read_toml(text)[_section(agent)].get(SERVER)
    if (node := jsontree.find(text, (_section(agent), SERVER))) is None:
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
    return (MADE_BY_US if agent == "codex" else "") + snippet(agent, program)


def _with(agent: str, text: str | None, program: str) -> str:
    if text is None:
        return _new_file(agent, program)
    if agent != "codex":
        return jsonedit.set_default(text, (_section(agent), SERVER), entry(agent, program))
    table = "\n\n" + snippet(agent, program).rstrip()
    table = table.replace("\n", "\r\n") if "\r\n" in text else table
    # Before the final line break, so that the file ends as it did.
    at = len(re.sub(r"\r?\n\Z", "", text))
    return _first_right(text, iter([text[:at] + table + text[at:]]), entry(agent, program))


def _without(agent: str, text: str, program: str) -> str | None:
    if text == _new_file(agent, program):
        return None
    if agent != "codex":
        return jsonedit.remove(text, (_section(agent), SERVER))
    cuts = (text[: found.start()] + text[found.end() :] for found in _TABLE.finditer(text))
    return _first_right(text, cuts, None)


def _first_right(text: str, proposals: Iterator[str], wanted: Json | None) -> str:
    """The first proposal that has our entry as wanted, and means the same in all else."""

    def split(toml: str) -> tuple[object, str]:
        document = _read_toml(toml)
        ours = document["mcp_servers"].pop(SERVER, None)
        return ours, json.dumps(document, sort_keys=True, default=str)

    meant = (wanted, split(text)[1])
    for proposal in proposals:
        with suppress(Malformed):
            if split(proposal) == meant:
                return proposal
    raise Malformed("it spells mcp_servers in a way that we cannot edit; change it by hand")


def _read_toml(text: str) -> Json:
    try:
        document = tomllib.loads(text.removeprefix(config.BOM))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Malformed(f"it is not valid TOML: {error}") from error
    if not isinstance(document.setdefault("mcp_servers", {}), dict):
        raise Malformed("it has the wrong shape: mcp_servers is not a table")
    return document
