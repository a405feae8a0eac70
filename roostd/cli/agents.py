"""`roostctl agent`: consent to the agents' hooks, and see what is wired."""

from typing import Literal

from msgspec import convert

from roost_protocol import NotRunning, RoostError
from roost_protocol.shapes import WiringOutcome
from roost_protocol.text import one_line
from roostd.brands import BRANDS
from roostd.brands.registry import with_own_verb
from roostd.cli.verbs import MAX_CELL_CHARS, Invocation, option, switch, table, usage_error, verb
from roostd.system.config import config_path
from roostd.system.user import client_name
from roostd.wiring import engine, key, legacy
from roostd.wiring.status import AgentStatus, Status

WHICH = (
    option("name", nargs="?", metavar="NAME", help="an agent that `agent status` lists"),
    switch("--all", help="every agent that has hooks"),
)
LOWERS = "this could take hooks off the host's agents, which no client may do"
SKIPS = {
    engine.UNKNOWN: "skipped, since unknown to that version of roostd",
    engine.NO_HOOKS: "no hooks to wire",
    engine.NOT_INSTALLED: "not installed (no config directory), so nothing was wired",
    engine.CHANGED_UNDERNEATH: "skipped, since another program changed its file meanwhile "
    "(changed-underneath); run this again",
    engine.MODIFIED: "entries that were edited by hand stay; `roostctl agent status` names them",
}


@verb("agent status")
def status(run: Invocation) -> None:
    """Show which agents are allowed and wired, and who asked for them."""
    found = _status_there(run) if run.host else engine.status()
    rows = [
        (it.agent, "yes" if it.allowed else "no", _state(it), it.by or "-", it.wired_at or "-")
        for it in found.agents
        if it.installed or it.allowed
    ]
    grid = table(("AGENT", "ALLOWED", "HOOKS", "ASKED BY", "WHEN"), rows) if rows else ""
    absent = [it.agent for it in found.agents if not (it.installed or it.allowed)]
    groups = {"not installed": absent, "need no hooks": found.without_hooks}
    rest = [f"{label}: {', '.join(names)}" for label, names in groups.items() if names]
    notes = [f"{it.agent}: {note}" for it in found.agents for note in _notes(it)]
    _show_status(run, found, "\n\n", [grid, "\n".join(rest), "\n".join(notes)])


@verb("agent ensure", switch("--startup", help="wire and refresh only; remove nothing"))
def ensure(run: Invocation) -> int:
    """Make the agents' files follow the agent-hooks key."""
    if run.host and run.args.startup and (allowed := _status_there(run).allowed):
        return _raise_there(run, allowed)
    run.refuse_host(LOWERS)
    return report(run, engine.ensure(run.args.startup))


@verb(
    "agent set",
    option("agents", metavar="LIST|off", help="a comma list of agents that `agent status` lists"),
    switch("--local", help="change only this machine; needs no daemon"),
)
def set_hooks(run: Invocation) -> int:
    """Choose the agents to wire, and add them on every connected host."""
    agents: list[str] | Literal["off"] = "off"
    if not key.parse(run.args.agents).off:
        agents = known(key.split(run.args.agents))
    if run.host and agents != "off" and set(agents) >= set(_status_there(run).allowed):
        return _raise_there(run, agents)
    run.refuse_host(LOWERS)
    if run.args.local:
        outcome = engine.set_hooks(agents)
        return report(run, outcome, {"config_path": str(config_path()), "local": outcome})
    try:
        result = run.call("agent.set_hooks", agents=agents)
    except NotRunning as error:
        raise RoostError(error.code, f"{error.message}, or add --local") from error
    local = convert(result["local"], WiringOutcome)
    value = "off" if agents == "off" else ", ".join(agents)
    lines = [f"{key.NAME} = {value}  ({result['config_path']})", *_lines(local, {})]
    failed = _failed(local)
    for host in result.get("hosts", []):
        host_lines, host_failed = _host_lines(host.get("result"), host.get("error"))
        lines += [f"host {one_line(host['host'], MAX_CELL_CHARS)}: {line}" for line in host_lines]
        failed |= host_failed
    run.show(result, "\n".join(lines))
    return int(failed)


@verb("agent install", *WHICH)
def install(run: Invocation) -> int:
    """Allow an agent and wire its hooks, even if the key says off."""
    return _install(run, _chosen(run))


@verb("agent uninstall", *WHICH)
def uninstall(run: Invocation) -> int:
    """Remove our hooks from an agent's files, and the agent from the key."""
    run.refuse_host(LOWERS)
    names = _chosen(run)
    outcome = engine.uninstall(names)
    for brand in (BRANDS[name] for name in names if BRANDS[name].legacy_settings):
        for note in legacy.clean_up(brand, engine.user_home()):
            run.warn(note)
    return report(run, outcome)


def _declare_own_verb(name: str) -> None:
    def install_it(run: Invocation) -> int:
        return _install(run, [name])

    install_it.__doc__ = f"The same as `agent install {name}`."
    verb(f"{name} install")(install_it)


for _brand in with_own_verb():
    _declare_own_verb(_brand.name)


def _install(run: Invocation, names: list[str]) -> int:
    return _raise_there(run, names) if run.host else report(run, engine.install(names))


def _status_there(run: Invocation) -> Status:
    return convert(run.call("agent.status")["status"], Status)


def _raise_there(run: Invocation, names: list[str]) -> int:
    result = run.call("session.set_agent_hooks", agents=names, client=client_name())
    lines, failed = _host_lines(result, None)
    run.show(result, "\n".join(lines))
    return int(failed)


def _chosen(run: Invocation) -> list[str]:
    if (run.args.name is not None) == run.args.all:
        raise usage_error(f"give either one agent ({', '.join(key.wirable())}) or --all")
    return key.wirable() if run.args.all else known(key.split(run.args.name))


def known(names: list[str]) -> list[str]:
    if not names:
        raise usage_error(f"name at least one agent ({', '.join(key.wirable())})")
    for name in names:
        if name not in key.wirable():
            raise usage_error(f"{key.no_such_agent(name)}; nothing was changed")
    return list(key.in_order(names))


def report(run: Invocation, outcome: WiringOutcome, data: object = None) -> int:
    if run.json:
        run.show(data or outcome)
    else:
        found = engine.status()
        places = {it.agent: ", ".join(it.files) for it in found.agents}
        _show_status(run, found, "\n", _lines(outcome, places))
    return int(_failed(outcome))


def _lines(outcome: WiringOutcome, places: dict[str, str], undo_where: str = "") -> list[str]:
    def place(name: str) -> str:
        return places.get(name, "its settings")

    lines = [
        f"{name}: added hooks to {place(name)}; they apply from its next start. "
        f"To undo{undo_where}: roostctl agent uninstall {name}"
        for name in outcome.wired
    ]
    lines += [f"{name}: updated our hooks in {place(name)}" for name in outcome.refreshed]
    lines += [
        f"{name}: removed our hooks from {place(name)}. To undo: roostctl agent install {name}"
        for name in outcome.removed
    ]
    for reason in dict.fromkeys(skip.reason for skip in outcome.skipped):
        if reason != engine.NOT_ALLOWED:
            names = ", ".join(skip.agent for skip in outcome.skipped if skip.reason == reason)
            lines.append(f"{names}: {SKIPS.get(reason, f'skipped ({reason})')}")
    lines += [f"{failure.agent}: failed: {failure.error}" for failure in outcome.errors]
    return lines or ["No agent's files needed a change."]


def _host_lines(result: object, error: object) -> tuple[list[str], bool]:
    if result is None:
        return [f"failed: {error}"], True
    outcome = convert(result, WiringOutcome)
    return _lines(outcome, {}, " there"), _failed(outcome)


def _failed(outcome: WiringOutcome) -> bool:
    raced = any(skip.reason == engine.CHANGED_UNDERNEATH for skip in outcome.skipped)
    return raced or bool(outcome.errors)


def _show_status(run: Invocation, found: Status, between: str, parts: list[str]) -> None:
    for warning in found.warnings:
        run.warn(warning)
    run.show(found, between.join(filter(None, [_key_line(found), *parts])))


def _key_line(found: Status) -> str:
    if found.state == "unanswered":
        installed = ",".join(it.agent for it in found.agents if it.installed)
        return (
            f"{key.NAME} is unanswered in {found.config_path}.\n"
            f"To allow hooks: roostctl agent set {installed or 'LIST'} --local"
        )
    return f"{key.NAME} = {', '.join(found.allowed) or 'off'}  ({found.config_path})"


def _state(agent: AgentStatus) -> str:
    if not agent.installed:
        return "not installed"
    if not agent.wired:
        return "error" if agent.error else "not wired"
    condition = "modified" if agent.modified else "up to date"
    return f"wired@v{agent.integration_version}, {condition if agent.up_to_date else 'out of date'}"


def _notes(agent: AgentStatus) -> list[str]:
    notes = []
    if agent.error:
        notes.append(agent.error)
    elif agent.allowed and agent.installed and not agent.up_to_date:
        notes.append("run `roostctl agent ensure` to bring its hooks up to date")
    if agent.wired and not agent.allowed:
        notes.append(f"wired but not allowed; to remove: roostctl agent uninstall {agent.agent}")
    if agent.modified:
        notes.append(
            f"our entry for {', '.join(agent.modified)} in {', '.join(agent.files)} was edited by "
            "hand, so it is never updated or removed; delete it to have ours back"
        )
    return notes
