"""What an install would write, as diffs or as text to paste. This writes nothing."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from roostd.brands import BRANDS
from roostd.brands.base import Brand, SharedHooks, Trust
from roostd.brands.tables import Plugin
from roostd.wiring import edits, files, key, plan, plugins, trust
from roostd.wiring.jsontree import Malformed
from roostd.wiring.record import Record
from roostd.wiring.versions import installed_version


class Plan(Struct):
    changes: list[str] = []  # One for each file.
    problems: list[str] = []


class Snippet(Struct):
    agent: str
    path: str
    how: str  # Reads as a sentence when the path follows.
    text: str
    optional: bool = False


def plan_install(names: Sequence[str], home: Path) -> Plan:
    found, record = Plan(), Record()
    try:
        found.changes += _key_changes(names)
    except edits.LeftWhole as error:
        return Plan(problems=[str(error)])  # No agent is wired without consent on disk.
    for name in names:
        version = installed_version(BRANDS[name], home, remember=False)
        try:
            planned = list(edits.to_wire(BRANDS[name], home, version, record))
            found.changes += [_describe(edit) for edit in planned if edit.changes]
        except edits.LeftWhole as error:
            found.problems.append(f"{name}: {error}")
    return found


def snippets(agent: Brand, home: Path) -> list[Snippet]:
    found = []
    for path, wiring in edits.targets(agent, home, installed_version(agent, home, remember=False)):
        match wiring:
            case SharedHooks():
                text = edits.planner_of(wiring).wire(None, wiring)
                how = "merge this, with each entry last in its event's list, into"
                found.append(Snippet(agent.name, str(path), how, text))
            case Plugin(wanted=True):
                text = plugins.plugin_text(wiring.source, wiring.renames)
                found.append(Snippet(agent.name, str(path), "save this as", text))
            case Trust():
                text = _trust_snippet(agent, path.with_name(wiring.hooks.file), wiring.hooks)
                how = f"trust the hooks when {agent.title} asks, or add this to"
                found.append(Snippet(agent.name, str(path), how, text, optional=True))
    return found


def _trust_snippet(agent: Brand, path: Path, hooks: SharedHooks) -> str:
    wired = plan.wire(None, hooks)
    with suppress(files.Refused, Malformed):
        wired = plan.wire(files.read(path), hooks)
    return trust.snippet(edits.trust_goal(agent, path, wired, wired))


def _key_changes(names: Sequence[str]) -> list[str]:
    current = key.load()
    if (new := current.widened(names)).value == current.value:
        return []
    with edits.key_change(new) as (path, old, text):
        files.check_writable(path)
        return [_diff(path, old, text)]


def _describe(edit: edits.Edit) -> str:
    with edits.explained(edit.path, edit.remedy):
        files.check_writable(edit.path)
    if edit.new is None:
        return f"delete {edit.path}"
    if isinstance(edit.wiring, Plugin) and edit.old is None:
        return f"create {edit.path} (our plugin, {len(edit.new.splitlines())} lines)"
    return _diff(edit.path, edit.old, edit.new)


def _diff(path: Path, old: str | None, new: str) -> str:
    before = "/dev/null" if old is None else str(path)
    lines = (old or "").splitlines(), new.splitlines()
    return "\n".join(difflib.unified_diff(*lines, before, str(path), lineterm=""))
