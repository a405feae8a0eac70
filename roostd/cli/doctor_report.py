"""How doctor's checks are shown: in sections, each problem with its page of the manual."""

from fnmatch import fnmatchcase

from msgspec import to_builtins

from roost_protocol.client import Json
from roost_protocol.shapes import Check
from roost_protocol.text import one_line

SCHEMA_VERSION = 2
MAX_LINE_CHARS = 4000
COLORS = {"ok": 32, "warn": 33, "fail": 31}

# All but the last are Roost's ids. Its server is the UI, so the daemon's checks go in `ui`.
TITLES = {
    "env": "Environment",
    "ui": "Daemon",
    "shell": "Shell",
    "tab": "Tabs",
    "agents": "Agents",
    "hosts": "Hosts",
}
# For a check's id, its section and its page. The first pattern that matches wins.
PLACES = {
    "host.*.agent.*": ("hosts", "hosts.md#hooks-on-a-host"),
    "host.*.link": ("hosts", "hosts.md#when-a-link-fails"),
    "host.*": ("hosts", "hosts.md"),
    "config.agent_hooks": ("agents", "hooks.md#consent"),
    "config.manifest": ("agents", "brands.md#mistakes"),
    "config.keys": ("env", "keys.md#mistakes"),
    "config.colors": ("env", "keys.md#single-colours"),
    "config.*": ("env", "config.md#keys"),
    "env.*": ("env", "config.md#environment"),
    "agent.hook_binary": ("agents", "hooks.md#the-installed-command"),
    "agent.*.trust": ("agents", "hooks.md#trusted-hooks"),
    "agent.*.legacy_settings": ("agents", "hooks.md#legacy-settings"),
    "agent.*.shared_server": ("agents", "status.md#shared-servers"),
    "agent.*": ("agents", "hooks.md#commands"),
    "shell.*": ("shell", "status.md#shell-integration"),
    "tab.shell_integration": ("shell", "status.md#shell-integration"),
    "tab.behind_ssh": ("tab", "status.md#behind-ssh"),
    "tab.*": ("tab", "status.md#where-a-state-comes-from"),
    "daemon.version": ("ui", "getting-started.md#upgrading"),
    "daemon.store": ("ui", "survival.md#files"),
    "*": ("ui", "troubleshooting.md"),
}


def exit_code(checks: list[Check]) -> int:
    return int(any(check.status == "fail" for check in checks))


def as_json(checks: list[Check]) -> Json:
    return {
        "schema_version": SCHEMA_VERSION,
        "exit_code": exit_code(checks),
        "sections": [
            {"id": name, "title": TITLES[name], "checks": [_entry(check) for check in found]}
            for name, found in _sections(checks).items()
        ],
        "entries": [_entry(check) for check in checks],
    }


def as_text(checks: list[Check], *, verbose: bool, color: bool) -> str:
    blocks = []
    for name, found in _sections(checks).items():
        lines = [_describe(check, color) for check in found if verbose or _is_news(check)]
        if name == "agents" and not lines:
            lines = ["        none is wired"]
        if lines:
            blocks.append("\n".join([TITLES[name], *lines]))
    problems = sum(map(_is_problem, checks))
    summary = f"{problems or 'No'} problem{'s' * (problems != 1)}."
    return "\n\n".join([*blocks, summary + " -v shows every check." * (not verbose)])


def _place(check: Check) -> tuple[str, str]:
    return next(place for pattern, place in PLACES.items() if fnmatchcase(check.id, pattern))


def _sections(checks: list[Check]) -> dict[str, list[Check]]:
    return {name: [check for check in checks if _place(check)[0] == name] for name in TITLES}


def _is_problem(check: Check) -> bool:
    return check.status in ("warn", "fail")


def _page(check: Check) -> str | None:
    return f"docs/{_place(check)[1]}" if _is_problem(check) else None


def _entry(check: Check) -> Json:
    return {**to_builtins(check), "manual": _page(check)}


def _is_news(check: Check) -> bool:
    if check.id.endswith(".last_fired"):
        return check.detail != "never"
    return _is_problem(check) or (
        check.status == "ok" and check.id.endswith((".wired", ".running", ".link", ".manifest"))
    )


def _describe(check: Check, color: bool) -> str:
    label = f"{check.status or '':7}"
    if color and check.status in COLORS:
        label = f"\x1b[{COLORS[check.status]}m{label}\x1b[0m"
    lines = [f"{label} {one_line(f'{check.id}: {check.detail}', MAX_LINE_CHARS)}"]
    if check.fix:
        lines.append(f"        fix: {one_line(check.fix, MAX_LINE_CHARS)}")
    if page := _page(check):
        lines.append(f"        see: {page}")
    return "\n".join(lines)
