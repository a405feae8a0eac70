"""Work out what wiring or unwiring would do to an agent's files. This reads, and never writes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from msgspec import Struct
from msgspec.structs import replace

from roostd.brands.base import Brand, SharedHooks, Trust, Wiring
from roostd.brands.tables import Plugin, Version
from roostd.system import config
from roostd.wiring import files, key, plan, plugins, toml_plan, trust
from roostd.wiring.jsontree import Malformed
from roostd.wiring.record import Record

# In every command that we write.
OUR_VARIABLE = "ROOST_AGENT_HOOK"


class LeftWhole(Exception):
    """A file could not be edited. The message has its real path, the cause and the way out."""


class Edit(Struct, frozen=True):
    """A file as it is and as it should be. None is no file."""

    path: Path
    wiring: Wiring
    old: str | None
    new: str | None
    remedy: str  # What to do if it cannot be written.
    found: plan.Survey = plan.Survey()

    @property
    def changes(self) -> bool:
        return self.new != self.old


@contextmanager
def explained(path: Path, remedy: str) -> Iterator[None]:
    try:
        yield
    except files.ChangedUnderneath:
        raise
    except (files.Refused, Malformed) as cause:
        raise LeftWhole(f"{files.real(path)} was left as it is: {cause}. {remedy}") from cause


@contextmanager
def key_change(new: key.Key) -> Iterator[tuple[Path, str | None, str]]:
    """config.conf's path, its text, and its text with the new key."""
    path = config.config_path()
    with explained(path, f"Set it by hand: {key.NAME} = {new.value}"):
        old = files.read(path)
        yield path, old, config.with_value(old or "", key.NAME, new.value)


def planner_of(hooks: SharedHooks) -> ModuleType:
    return toml_plan if hooks.format == "toml" else plan


def config_dir(agent: Brand, home: Path) -> Path:
    return agent.config_dir(os.environ, home).absolute()


def is_installed(agent: Brand, home: Path) -> bool:
    return os.path.isdir(config_dir(agent, home))


def targets(agent: Brand, home: Path, version: Version | None) -> list[tuple[Path, Wiring]]:
    found = [(config_dir(agent, home) / it.file, it) for it in agent.wiring(version)]
    if version is None and any(not it.wanted and os.path.exists(at) for at, it in found):
        # A program that fails to answer once is no reason to swap one plugin for another.
        return [
            (at, replace(it, wanted=os.path.exists(at)) if isinstance(it, Plugin) else it)
            for at, it in found
        ]
    return found


def to_wire(agent: Brand, home: Path, version: Version | None, record: Record) -> Iterator[Edit]:
    retry = f"run `roostctl agent install {agent.name}`"
    for path, wiring in targets(agent, home, version):
        match wiring:
            case SharedHooks():
                planner = planner_of(wiring)
                remedy = f"Fix it and {retry}, or paste by hand: {planner.advice(wiring)}"
                with explained(path, remedy):
                    old = files.read(path)
                    new = planner.wire(old, wiring)
                    edit = Edit(path, wiring, old, new, remedy, planner.survey(old, wiring))
            case Plugin():
                by_hand = f"save the output of `roost hooks {agent.name}` under another name"
                edit = _plugin(path, wiring, f"Fix or move it and {retry}, or {by_hand}")
            case Trust():  # It comes straight after its hooks.
                edit = _trust(path, wiring, edit, record, agent, retry)
        yield edit


def to_unwire(agent: Brand, home: Path, record: Record) -> Iterator[Edit]:
    created = record.paths(agent.name, "created")
    remedy = f"Fix it and run this again, or delete our entries by hand (they name {OUR_VARIABLE})"
    earlier: dict[Path, Edit] = {}
    for path, wiring in _past_targets(agent, home, record):
        match wiring:
            case SharedHooks():
                planner = planner_of(wiring)
                with explained(path, remedy):
                    old = files.read(path)
                    edit = Edit(path, wiring, old, old, remedy)
                    if OUR_VARIABLE in (old or ""):  # Otherwise it may as well be broken.
                        new = planner.unwire(old, wiring, created=path in created)
                        edit = replace(edit, new=new, found=planner.survey(new, wiring))
            case Plugin():
                edit = _plugin(path, replace(wiring, wanted=False), "Delete it by hand")
            case Trust():
                hooks_path = path.with_name(wiring.hooks.file)
                hooks = earlier.get(hooks_path) or Edit(hooks_path, wiring.hooks, None, None, "")
                edit = _trust(path, wiring, hooks, record, agent, "run this again")
                if edit.changes and path in created and not (edit.new or "").strip():
                    edit = replace(edit, new=None)
        earlier[path] = edit
        yield edit


def trust_goal(agent: Brand, path: Path, old: str | None, new: str | None) -> trust.Goal:
    """For the hooks file at `path`. Links are resolved only in a directory given by a variable."""
    resolved = files.real(path.parent) / path.name
    is_moved = any(map(os.environ.get, agent.account_variables))
    file, alias = (resolved, path) if is_moved else (path, resolved)
    return trust.goal(agent.shared_hooks(None), old, new, str(file), [str(alias)])


def _plugin(path: Path, plugin: Plugin, remedy: str) -> Edit:
    with explained(path, remedy):
        old = files.read(path)
        if plugin.wanted and old is not None and plugins.HEADER not in old:
            raise files.Refused("it is not a file that roostd wrote")
    new = plugins.plugin_text(plugin.source, plugin.renames) if plugin.wanted else None
    name = [plugin.file]
    if old is None:
        return Edit(path, plugin, old, new, remedy, plan.Survey(missing=name if new else []))
    if plugins.is_ours(old):
        return Edit(path, plugin, old, new, remedy, plan.Survey(ours=name))
    edited = name if plugins.HEADER in old else []
    return Edit(path, plugin, old, old, remedy, plan.Survey(modified=edited))


def _trust(
    path: Path, wiring: Trust, hooks: Edit, record: Record, agent: Brand, retry: str
) -> Edit:
    # A hooks file with nothing of ours may not even parse.
    texts = [
        it if OUR_VARIABLE in (hooks.old or "") or hooks.changes else None
        for it in (hooks.old, hooks.new)
    ]
    goal = trust_goal(agent, hooks.path, *texts)
    remedy = f"Fix it and {retry}"
    if goal.wanted:
        remedy += f", if need be after adding these entries by hand:\n{trust.snippet(goal)}"
    ours = {files.real(it) for it in (hooks.path, *record.paths(agent.name, "files"))}

    def is_our_file(name: str) -> bool:
        return not os.path.exists(name) or files.real(Path(name)) in ours

    with explained(path, remedy):
        old = files.read(path)
        if not (goal.wanted or goal.moves or any(it in (old or "") for it in goal.our_hashes)):
            return Edit(path, wiring, old, old, remedy)
        new = trust.reach(old or "", goal, is_our_file)
    return Edit(path, wiring, old, old if new == (old or "") else new, remedy)


def _past_targets(agent: Brand, home: Path, record: Record) -> list[tuple[Path, Wiring]]:
    """The config directory may have moved since we wired it, so add the recorded files."""
    recorded = record.paths(agent.name, "files")
    found = {
        files.real(path): (path, wiring)  # One file may go by two names. The current one wins.
        for current, wiring in targets(agent, home, None)
        for path in [*recorded, current]
        if path.match(wiring.file)
    }
    return list(found.values())
