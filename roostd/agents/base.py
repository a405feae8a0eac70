"""What an agent's module provides: where its hooks go, and what their payloads mean."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roostd.core.hook import Hook

Json = dict[str, Any]
Version = tuple[int, ...]

HOOK_TIMEOUT_SECONDS = 10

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
    # Events that we wire for other versions. Whether this one has them is unknown if `keep`.
    other_handlers: Mapping[str, Json]
    keep_others: bool = False


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    # Programs to ask for `--version`.
    programs: tuple[str, ...]
    # The config directory, given the environment and HOME. It exists if the agent is installed.
    config_dir: Callable[[Mapping[str, str], Path], Path]
    # What to write for the installed version, which is None when no program answers.
    wiring: Callable[[Version | None], tuple[SharedHooks, ...]]
    # A payload and the command's extra argument. None for what is not this agent's, or not news.
    adapt: Callable[[Json, str], Hook | None]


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
