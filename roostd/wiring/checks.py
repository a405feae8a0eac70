"""Doctor's checks of the key and the agents' files. They change nothing."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from roost_protocol import RoostError
from roost_protocol.shapes import Check
from roostd.brands import BRANDS
from roostd.brands.base import CodexTrust
from roostd.system import config
from roostd.wiring import edits, engine, files, key, legacy, plan, tomledit, trust
from roostd.wiring.jsontree import Malformed, find
from roostd.wiring.status import AgentStatus, Status

KEY_CHECK = "config.agent_hooks"
TRUST_CHECK = "agent.codex.trust"
LEGACY_CHECK = "agent.claude.legacy_settings"

WIRED_BY_TABS = ("claude", "opencode")
# A setting in the agent's first file, and the value with which it runs no hook at all.
OFF_SWITCHES = {
    "claude": (("disableAllHooks",), "true"),
    "gemini": (("hooksConfig", "enabled"), "false"),
}


def file_checks() -> list[Check]:
    try:
        home, status = engine.user_home(), engine.status()
    except RoostError as error:
        return [_check(KEY_CHECK, "fail", error.message, "set HOME to your home directory")]
    codex = next(agent for agent in status.agents if agent.agent == "codex")
    return [
        _key(status),
        *(_wired(agent, status) for agent in status.agents),
        _trust(codex, home),
        _legacy(home),
    ]


def _check(
    name: str, status: Literal["ok", "warn", "fail", "skipped"], detail: str, fix: str | None = None
) -> Check:
    return Check(id=name, kind="check", status=status, detail=detail, fix=fix)


def _key(status: Status) -> Check:
    if status.state == "unanswered":
        detail = "; ".join([f"{key.NAME} is unanswered in {status.config_path}", *status.warnings])
        fix = "run `roost install`, or `roostctl agent set off --local` to decline"
        return _check(KEY_CHECK, "warn", detail, fix)
    detail = f"{key.NAME} = {', '.join(status.allowed) or 'off'}"
    if status.warnings:
        fix = "correct the file, or run `roostctl agent set LIST --local`"
        return _check(KEY_CHECK, "warn", "; ".join([detail, *status.warnings]), fix)
    return _check(KEY_CHECK, "ok", detail)


def _wired(agent: AgentStatus, status: Status) -> Check:
    name, where = f"agent.{agent.agent}.wired", ", ".join(agent.files)
    install = f"run `roostctl agent install {agent.agent}`"
    if not agent.installed:
        return _check(name, "skipped", "not installed")
    if agent.error and (agent.allowed or agent.wired):
        return _check(name, "fail", agent.error, f"repair the file, then {install}")
    if status.state == "off" and not agent.wired:
        return _check(name, "skipped", f"not wired, since {key.NAME} is off")
    if switch := _switched_off(agent):
        return _check(name, "warn", f"`{switch}` stops every hook", f"remove it from {where}")
    if not agent.wired:
        if agent.agent in WIRED_BY_TABS and config.load().flag("tab-wiring", True):
            return _check(name, "ok", "wired through each tab's environment, not in its files")
        return _check(name, "warn", f"installed, but not wired in {where}", install)
    if agent.modified:
        detail = f"edited by hand, so never updated: {', '.join(agent.modified)} in {where}"
        return _check(name, "warn", detail, f"delete what was edited, then {install}")
    if not agent.allowed:
        fix = f"{install} to keep it, or `roostctl agent uninstall {agent.agent}`"
        return _check(name, "warn", f"wired, but not in {key.NAME}", fix)
    if not agent.up_to_date:
        missing = f"; missing: {', '.join(agent.missing)}" if agent.missing else ""
        return _check(name, "warn", f"out of date in {where}{missing}", install)
    return _check(name, "ok", f"wired@v{agent.integration_version} in {where}")


def _switched_off(agent: AgentStatus) -> str | None:
    if agent.agent in OFF_SWITCHES:
        path, value = OFF_SWITCHES[agent.agent]
        with suppress(files.Refused, Malformed):
            node = find(files.read(Path(agent.files[0])) or "", path)
            if node and node.token == value:
                return f"{'.'.join(path)}: {value}"
    return None


def _trust(codex: AgentStatus, home: Path) -> Check:
    if not codex.wired:
        return _check(TRUST_CHECK, "skipped", "not wired" if codex.installed else "not installed")
    install = "run `roostctl agent install codex`"
    targets = edits.targets(BRANDS["codex"], home, None)
    path, hooks = next((at, it.hooks) for at, it in targets if isinstance(it, CodexTrust))
    hooks_path = path.with_name(hooks.file)
    try:
        wired = files.read(hooks_path)
        goal = edits.trust_goal(hooks_path, hooks, wired, wired)
        toml = files.read(path) or ""
        untrusted, held = trust.untrusted(toml, goal), tomledit.entries(toml)
    except (files.Refused, Malformed) as cause:
        return _check(TRUST_CHECK, "fail", f"{path}: {cause}", f"repair the file, then {install}")
    if _is_false(tomledit.read(toml).get("features"), plan.HOOKS):
        detail = "`hooks = false` under [features] stops every hook"
        return _check(TRUST_CHECK, "warn", detail, f"remove that line from {path}")
    if untrusted:
        detail = f"Codex will ask to review, or skip: {', '.join(untrusted)}"
        return _check(TRUST_CHECK, "warn", detail, install)
    if disabled := [name for name in goal.wanted if _is_false(held[name], "enabled")]:
        fix = f"remove `enabled = false` from those entries in {path}"
        return _check(TRUST_CHECK, "warn", f"disabled: {', '.join(disabled)}", fix)
    return _check(TRUST_CHECK, "ok", f"{len(goal.wanted)} handlers are trusted in {path}")


def _is_false(table: object, name: str) -> bool:
    return isinstance(table, dict) and table.get(name) is False


def _legacy(home: Path) -> Check:
    found = {f"the retired {at} exists": f"delete {at}" for at in legacy.settings_paths(home)}
    found |= {
        f"a shell alias in {at} names the retired file": f"remove the `claude` alias from {at}"
        for at in legacy.alias_paths(home)
    }
    if not found:
        return _check(LEGACY_CHECK, "ok", f"no {legacy.FILE_NAME}, and no shell alias for it")
    return _check(LEGACY_CHECK, "warn", "; ".join(found), "; ".join(found.values()))
