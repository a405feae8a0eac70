"""What an agent's module provides: where its hooks go, and what their payloads mean."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roostd.brands.answers import NO_ANSWERS, Answers
from roostd.brands.resume import Resume
from roostd.core.hook import Hook

Json = dict[str, Any]
Version = tuple[int, ...]

HOOK_TIMEOUT_SECONDS = 10
PLUGINS_DIR = Path(__file__).with_name("plugins")

# Shared with Roost byte for byte, so that one dotfile serves both. Every variable has a default,
# because grok refuses a command that names an unset one.
_COMMAND = (
    """sh -c 'if [ -n "${ROOST_AGENT_HOOK:-}" ] && out=$("${ROOST_AGENT_HOOK:-}" agent-hook """
    """<agent> 2>/dev/null); then [ -n "${out:-}" ] || out="{}"; printf "%s" "${out:-}"; """
    """else cat >/dev/null; printf "{}"; fi'"""
)


@dataclass(frozen=True)
class SharedHooks:
    """Our handlers in a JSON file of the user's, under its top-level "hooks" key."""

    file: str  # Relative to the agent's config directory.
    handlers: Mapping[str, Json]  # By event.
    # Events that we wire for other versions. They are removed, unless the version is unknown.
    other_handlers: Mapping[str, Json] = field(default_factory=dict)
    keep_others: bool = False
    # Whether an event's list holds `{"hooks": [handler]}` groups, or the handlers themselves.
    grouped: bool = True
    # Top-level members that the file needs, added only if missing.
    defaults: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Plugin:
    """A script of our own. One that is not `wanted` is for another version, and is removed."""

    file: str
    source: str  # Its name in `plugins/`.
    wanted: bool = True


@dataclass(frozen=True)
class CodexTrust:
    """The hashes in `file` that let Codex run our handlers in `hooks` without asking."""

    file: str
    hooks: SharedHooks


Wiring = SharedHooks | Plugin | CodexTrust


@dataclass(frozen=True)
class Terminal:
    apps: tuple[str, ...] = ()
    ends_turns_with_idle: bool = False


@dataclass(frozen=True)
class SharedServer:
    argument: str
    id_in_title: int
    advice: str


@dataclass(frozen=True)
class Titles:
    summary: tuple[str, ...] = ()
    server: tuple[str, ...] = ()


@dataclass(frozen=True)
class Brand:
    name: str
    title: str
    # Programs to ask for `--version`.
    version_programs: tuple[str, ...]
    # The config directory, given the environment and HOME. It exists if the agent is installed.
    config_dir: Callable[[Mapping[str, str], Path], Path]
    # What to write for the installed version, which is None when no program answers.
    wiring: Callable[[Version | None], tuple[Wiring, ...]]
    # A payload and the command's extra argument. None for what is not this agent's, or not news.
    adapt: Callable[[Json, str], Hook | None]
    resume: Resume
    # Finds the reply to a Stop payload in the transcript's last records. None if not there yet.
    reply_in: Callable[[list[Json], Json], str | None] | None = None
    # Whether those records end in an interrupt that came after the given time.
    interrupted_in: Callable[[list[Json], float], bool] | None = None
    answers: Answers = NO_ANSWERS
    programs: tuple[str, ...] = ()
    terminal: Terminal = field(default_factory=Terminal)
    shared_server: SharedServer | None = None
    titles: Titles = field(default_factory=Titles)
    tab_variables: tuple[str, ...] = ()
    account_variables: tuple[str, ...] = ()
    shown_metadata: tuple[str, ...] = ()

    def hook_files(self, env: Mapping[str, str], home: Path) -> list[Path]:
        folder = self.config_dir(env, home)
        return [folder / it.file for it in self.wiring(None) if isinstance(it, SharedHooks)]


def hook_command(*arguments: str) -> str:
    return _COMMAND.replace("<agent>", " ".join(arguments))


def handler(command: str, timeout: int = HOOK_TIMEOUT_SECONDS) -> Json:
    return {"type": "command", "command": command, "timeout": timeout}


def directory(variable: str, default: str) -> Callable[[Mapping[str, str], Path], Path]:
    """A config directory that `variable` moves from its `default` place under HOME."""
    return lambda env, home: Path(env[variable]) if env.get(variable) else home / default


def text(payload: object, *path: str) -> str:
    """The string at `path`, or "" if anything on the way is missing or of another type."""
    for key in path:
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload if isinstance(payload, str) else ""


def texts(payload: Json, *keys: str) -> dict[str, str]:
    return {key: value for key in keys if (value := text(payload, key))}


def squash(event: str) -> str:
    """Agents spell one event as `Stop`, `stop` or `stop_failure`, depending on the build."""
    return re.sub(r"[^a-z]", "", event.lower())


def snake(event: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", event).lower()


def loopback_url(url: str) -> str:
    """`url` if it is a bare loopback address, with no path or token in it; else ""."""
    found = re.fullmatch(r"http://(?:127\.0\.0\.1|localhost|\[::1\]):([0-9]{1,5})", url)
    return url if found and 0 < int(found[1]) < 65536 else ""


def split_by_version(
    handlers: Mapping[str, Json], since: Mapping[str, Version], version: Version
) -> tuple[dict[str, Json], dict[str, Json]]:
    """The handlers whose events this version knows, and the rest."""
    known = {event: ours for event, ours in handlers.items() if since.get(event, ()) <= version}
    return known, {event: ours for event, ours in handlers.items() if event not in known}
