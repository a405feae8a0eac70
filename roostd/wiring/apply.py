"""Carry out the plan on one agent's files. Whoever wires or unwires holds the lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path

from roostd.agents.base import Agent, SharedHooks, Version
from roostd.wiring import files, plan
from roostd.wiring.jsontree import Malformed
from roostd.wiring.record import Record

# In every command that we write.
OUR_VARIABLE = "ROOST_AGENT_HOOK"


class Change(Enum):
    NONE = auto()
    WIRED = auto()
    REFRESHED = auto()


class LeftWhole(Exception):
    """A file could not be edited. The message has its real path, the cause and the way out."""


def config_dir(agent: Agent, home: Path) -> Path:
    return agent.config_dir(os.environ, home).absolute()


def is_installed(agent: Agent, home: Path) -> bool:
    return os.path.isdir(config_dir(agent, home))


def targets(agent: Agent, home: Path, version: Version | None) -> list[tuple[Path, SharedHooks]]:
    return [(config_dir(agent, home) / hooks.file, hooks) for hooks in agent.wiring(version)]


def wire(agent: Agent, home: Path, version: Version | None, record: Record) -> Change:
    was_wired = written = False
    for path, hooks in targets(agent, home, version):
        with explained(path, wiring_remedy(agent, hooks)):
            old = files.read(path)
            found = plan.survey(old, hooks)
            new = plan.wire(old, hooks)
            files.replace(path, old, new)
        record.note_file(agent.name, path, created=old is None, written=new != old)
        was_wired |= bool(found.ours or found.modified)
        written |= new != old
    if not written:
        return Change.NONE
    return Change.REFRESHED if was_wired else Change.WIRED


def unwire(agent: Agent, home: Path, record: Record) -> tuple[bool, bool]:
    """Return whether anything was removed, and whether entries edited by hand remain."""
    removed = modified = False
    created = record.paths(agent.name, "created")
    remedy = f"Fix it and run this again, or delete our entries by hand (they name {OUR_VARIABLE})"
    for path, hooks in _past_targets(agent, home, record):
        with explained(path, remedy):
            old = files.read(path)
            if OUR_VARIABLE not in (old or ""):
                continue  # Even if it is broken, nothing in it is ours.
            new = plan.unwire(old, hooks, created=path in created)
            files.replace(path, old, new)
            modified |= bool(plan.survey(new, hooks).modified)
        removed |= new != old
    record.forget(agent.name)
    return removed, modified


def wiring_remedy(agent: Agent, hooks: SharedHooks) -> str:
    command = f"roostctl agent install {agent.name}"
    return f"Fix it and run `{command}`, or paste by hand: {plan.advice(hooks)}"


@contextmanager
def explained(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except files.ChangedUnderneath:
        raise
    except (files.Refused, Malformed) as cause:
        raise LeftWhole(f"{files.real(path)} was left as it is: {cause}. {remedy}") from cause


def _past_targets(agent: Agent, home: Path, record: Record) -> list[tuple[Path, SharedHooks]]:
    """The config directory may have moved since we wired it, so add the recorded files."""
    recorded = record.paths(agent.name, "files")
    return [
        (path, hooks)
        for current, hooks in targets(agent, home, None)
        for path in dict.fromkeys([current, *recorded])
        if path.match(hooks.file)
    ]
