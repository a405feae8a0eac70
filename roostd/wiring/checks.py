"""Doctor's checks of the key and the agents' files. They change nothing."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from roost_protocol import RoostError
from roost_protocol.shapes import Check
from roostd import settings
from roostd.brands import BRANDS, Brand
from roostd.brands.registry import BUILT_IN
from roostd.wiring import edits, engine, files, key, legacy, plan, tomledit, trust
from roostd.wiring.jsontree import Malformed, find
from roostd.wiring.status import AgentStatus, Status

KEY_CHECK = "config.agent_hooks"


def file_checks() -> list[Check]:
    try:
        home, status = engine.user_home(), engine.status()
    except RoostError as error:
        return [verdict(KEY_CHECK, "fail", error.message, "set HOME to your home directory")]
    correct = f"correct that line in {status.config_path}"
    found = [(BRANDS[agent.agent], agent) for agent in status.agents]
    return [
        _key(status),
        *(verdict("config.settings", "warn", it, correct) for it in settings.load().problems()),
        *_manifests(),
        *(_wired(agent, status) for agent in status.agents),
        *(_trust(it, agent) for it, agent in found if it.hooks and it.hooks.trust_file),
        *(_legacy(brand, home) for brand in BRANDS.values() if brand.legacy_settings),
    ]


def verdict(
    name: str, status: Literal["ok", "warn", "fail", "skipped"], detail: str, fix: str | None = None
) -> Check:
    return Check(name, "check", status, detail, fix)


def _manifests() -> Iterator[Check]:
    catalog = BRANDS.catalog
    for problem in catalog.problems:
        fix = "correct the file; it applies as soon as it is saved"
        yield verdict("config.manifest", "warn", str(problem), fix)
    for name, brand in catalog.users.items():
        does = "overrides the built-in brand" if name in BUILT_IN else "adds this brand"
        detail = f"your manifest {does}; it has {len(brand.screen)} screen rule(s)"
        yield verdict(f"agent.{name}.manifest", "ok", detail)
        for program in brand.programs:
            first, *others = (it.name for it in BRANDS.values() if program in it.programs)
            if others:
                detail = f"{', '.join([first, *others])} each have {program!r} in `programs`"
                fix = f"take it out of all but one, or put your changes in {first}.toml"
                yield verdict("config.manifest", "warn", f"{detail}; it runs as {first}", fix)


def _key(status: Status) -> Check:
    if status.state == "unanswered":
        detail = "; ".join([f"{key.NAME} is unanswered in {status.config_path}", *status.warnings])
        fix = "run `roost install`, or `roostctl agent set off --local` to decline"
        return verdict(KEY_CHECK, "warn", detail, fix)
    detail = f"{key.NAME} = {', '.join(status.allowed) or 'off'}"
    if status.warnings:
        fix = "correct the file, or run `roostctl agent set LIST --local`"
        return verdict(KEY_CHECK, "warn", "; ".join([detail, *status.warnings]), fix)
    return verdict(KEY_CHECK, "ok", detail)


def _wired(agent: AgentStatus, status: Status) -> Check:
    name, where = f"agent.{agent.agent}.wired", ", ".join(agent.files)
    install = f"run `roostctl agent install {agent.agent}`"
    if not agent.installed:
        return verdict(name, "skipped", "not installed")
    if agent.error and (agent.allowed or agent.wired):
        return verdict(name, "fail", agent.error, f"repair the file, then {install}")
    if status.state == "off" and not agent.wired:
        return verdict(name, "skipped", f"not wired, since {key.NAME} is off")
    if switch := _switched_off(agent):
        return verdict(name, "warn", f"`{switch}` stops every hook", f"remove it from {where}")
    if not agent.wired:
        if BRANDS[agent.agent].tab_variables and settings.load().flag("tab-wiring"):
            return verdict(name, "ok", "wired through each tab's environment, not in its files")
        return verdict(name, "warn", f"installed, but not wired in {where}", install)
    if agent.modified:
        detail = f"edited by hand, so never updated: {', '.join(agent.modified)} in {where}"
        return verdict(name, "warn", detail, f"delete what was edited, then {install}")
    if not agent.allowed:
        fix = f"{install} to keep it, or `roostctl agent uninstall {agent.agent}`"
        return verdict(name, "warn", f"wired, but not in {key.NAME}", fix)
    if not agent.up_to_date:
        missing = f"; missing: {', '.join(agent.missing)}" if agent.missing else ""
        return verdict(name, "warn", f"out of date in {where}{missing}", install)
    return verdict(name, "ok", f"wired@v{agent.integration_version} in {where}")


def _switched_off(agent: AgentStatus) -> str | None:
    hooks = BRANDS[agent.agent].hooks
    for setting, value in hooks.off_switch.items() if hooks else ():
        with suppress(files.Refused, Malformed):
            node = find(files.read(Path(agent.files[0])) or "", tuple(setting.split(".")))
            if node and node.value() is value:
                return f"{setting}: {node.token}"
    return None


def _trust(brand: Brand, agent: AgentStatus) -> Check:
    name = f"agent.{brand.name}.trust"
    if not agent.wired:
        return verdict(name, "skipped", "not wired" if agent.installed else "not installed")
    install = f"run `roostctl agent install {brand.name}`"
    hooks_path, path = map(Path, agent.files[-2:])
    try:
        wired = files.read(hooks_path)
        goal = edits.trust_goal(brand, hooks_path, wired, wired)
        toml = files.read(path) or ""
        untrusted, held = trust.untrusted(toml, goal), trust.STATE.entries(toml)
    except (files.Refused, Malformed) as cause:
        return verdict(name, "fail", f"{path}: {cause}", f"repair the file, then {install}")
    if _is_false(tomledit.read(toml).get("features"), plan.HOOKS):
        detail = "`hooks = false` under [features] stops every hook"
        return verdict(name, "warn", detail, f"remove that line from {path}")
    if untrusted:
        detail = f"{brand.title} will ask to review, or skip: {', '.join(untrusted)}"
        return verdict(name, "warn", detail, install)
    if disabled := [entry for entry in goal.wanted if _is_false(held[entry], "enabled")]:
        fix = f"remove `enabled = false` from those entries in {path}"
        return verdict(name, "warn", f"disabled: {', '.join(disabled)}", fix)
    return verdict(name, "ok", f"{len(goal.wanted)} handlers are trusted in {path}")


def _is_false(table: object, name: str) -> bool:
    return isinstance(table, dict) and table.get(name) is False


def _legacy(brand: Brand, home: Path) -> Check:
    name = f"agent.{brand.name}.legacy_settings"
    found = {
        f"the retired {at} exists": f"delete {at}" for at in legacy.settings_paths(brand, home)
    }
    for at in legacy.alias_paths(brand, home):
        fix = f"remove the `{brand.name}` alias from {at}"
        found[f"a shell alias in {at} names the retired file"] = fix
    if not found:
        return verdict(name, "ok", f"no {brand.legacy_settings}, and no shell alias for it")
    return verdict(name, "warn", "; ".join(found), "; ".join(found.values()))
