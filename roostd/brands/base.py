"""A brand: its manifest, what that asks us to write, and the helpers that read its fields."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.structs import replace

from roost_protocol.ops.keys import Key
from roostd.brands import tables
from roostd.brands.input_box import InputBox
from roostd.brands.menu import MenuRules
from roostd.brands.resume import Resume
from roostd.brands.screen import MAX_RULES, Rule
from roostd.brands.tables import Json as Json
from roostd.brands.tables import Plugin, Template, Version, Words
from roostd.core.hook import Moment
from roostd.core.workspace import Traits

PLUGINS_DIR = Path(__file__).with_name("plugins")
USUAL_HANDLER = {"type": "command", "command": "{command}", "timeout": 10}

# Shared with Roost byte for byte, so that one dotfile serves both. Every variable has a default,
# because grok refuses a command that names an unset one.
_COMMAND = (
    """sh -c 'if [ -n "${ROOST_AGENT_HOOK:-}" ] && out=$("${ROOST_AGENT_HOOK:-}" agent-hook """
    """<agent> 2>/dev/null); then [ -n "${out:-}" ] || out="{}"; printf "%s" "${out:-}"; """
    """else cat >/dev/null; printf "{}"; fi'"""
)
MAX_PARSED_TEMPLATES = 1024
_NOT_A_LETTER = re.compile(r"[^a-z]")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|\.")
_FIELD = re.compile(r"\{([\w.]+)\}")


class SharedHooks(Struct, frozen=True):
    """Our handlers in a file of the user's, under its top-level "hooks" key."""

    file: str  # Relative to the agent's config directory.
    handlers: Mapping[str, Json]  # By event.
    # Events that we wire for other versions. They are removed, unless the version is unknown.
    other_handlers: Mapping[str, Json] = {}
    keep_others: bool = False
    # Whether an event's list holds `{"hooks": [handler]}` groups, or the handlers themselves.
    grouped: bool = True
    # Top-level members that the file needs, added only if missing.
    defaults: Mapping[str, object] = {}
    format: str = "json"
    # In a TOML file, the key with which an entry names its event.
    event_key: str = "event"
    wanted: bool = True


class Trust(Struct, frozen=True):
    """The hashes in `file` that let the agent run our handlers in `hooks` without asking."""

    file: str
    hooks: SharedHooks
    wanted: bool = True


Wiring = SharedHooks | Plugin | Trust


class Brand(tables.Table, frozen=True, dict=True):
    name: str
    title: str
    programs: Words
    order: int = 1000
    adapter: str = ""
    tried: str = ""
    notes: str = ""
    config_dirs: Words = ()
    skills_dir: str = "skills"
    version_programs: Words = ()
    program_dirs: Words = ()
    shown_metadata: Words = ()
    interrupt: tuple[Key, ...] = ("esc",)
    own_verb: bool = False
    legacy_settings: str = ""
    payload: tables.Payload = tables.Payload()
    hooks: tables.Hooks | None = None
    plugins: tuple[Plugin, ...] = ()
    answers: tables.Answers = tables.Answers()
    resume: Resume = Resume()
    tab: tables.Tab = tables.Tab()
    mcp: tables.Mcp | None = None
    terminal: tables.Terminal = tables.Terminal()
    shared_server: tables.SharedServer | None = None
    titles: tables.Titles = tables.Titles()
    usage_limit: tables.UsageLimit = tables.UsageLimit()
    input_box: InputBox | None = None
    menu: MenuRules = MenuRules()
    screen: Annotated[tuple[Rule, ...], Meta(max_length=MAX_RULES)] = ()

    @property
    def account_variables(self) -> Words:
        return tuple(name for name in _FIELD.findall(" ".join(self.config_dirs)) if name != "HOME")

    @cached_property
    def is_wirable(self) -> bool:
        """It has hooks or a plugin, so there is something to consent to."""
        return bool(self.wiring(None))

    @property
    def traits(self) -> Traits:
        has_limit_rule = any(rule.state == "limited" and not rule.disabled for rule in self.screen)
        ends_with_idle = self.terminal.ends_turns_with_idle
        prompts = Moment.PROMPT in self.moments
        return Traits(self.title, ends_with_idle, self.usage_limit.marks, has_limit_rule, prompts)

    @property
    def tab_variables(self) -> Words:
        return tuple(route.variable for route in (self.tab.folder, self.tab.script) if route)

    @cached_property
    def events(self) -> dict[str, tables.Event]:
        return {squash(name): event for name, event in self.payload.events.items()}

    @cached_property
    def moments(self) -> set[Moment]:
        """All that its hooks can tell."""
        names = (name for it in self.events.values() for name in (it.moment, *it.cases.values()))
        return {tables.MOMENTS[name] for name in names if name}

    @property
    def reply_in(self) -> Callable[[list[Json], Json], str | None] | None:
        """Finds a Stop payload's reply in the transcript's last records, or None if not yet."""
        return getattr(self.code, "reply_in", None)

    @property
    def interrupted_in(self) -> Callable[[list[Json], float], bool] | None:
        """Tells whether those records end in an interrupt that came after the given time."""
        return getattr(self.code, "interrupted_in", None)

    @property
    def failed_in(self) -> Callable[[list[Json], list[str]], str | None] | None:
        """Gives the words of a failure in those records, of the turn that has one of these ids."""
        return getattr(self.code, "failed_in", None)

    @cached_property
    def code(self) -> Any:
        return import_module(f"roostd.brands.adapters.{self.adapter}") if self.adapter else None

    def config_dir(self, env: Mapping[str, str], home: Path) -> Path:
        """It exists if the agent is installed."""
        return Path(fill(self.config_dirs, {**env, "HOME": str(home)}) or home / f".{self.name}")

    def hook_files(self, env: Mapping[str, str], home: Path) -> list[Path]:
        return [self.config_dir(env, home) / self.hooks.file] if self.hooks else []

    def wiring(self, version: Version | None) -> list[Wiring]:
        """What to write for the installed version, which is None when no program answers."""
        found: list[Wiring] = [replace(it, wanted=it.suits(version)) for it in self.plugins]
        if self.hooks:
            found.append(shared := self.shared_hooks(version))
            if self.hooks.trust_file:
                found.append(Trust(self.hooks.trust_file, shared))
        return found

    def shared_hooks(self, version: Version | None, *arguments: str) -> SharedHooks:
        hooks = self.hooks
        assert hooks
        assumed = version or hooks.assumed_version
        known: dict[str, Json] = {}
        others: dict[str, Json] = {}
        for event in hooks.events or self.payload.events:
            named = arguments if self.payload.event else (event,)
            ours = handler(hook_command(self.name, *named), hooks.handler or USUAL_HANDLER)
            if event in hooks.timeouts:
                ours["timeout"] = hooks.timeouts[event]
            (others if assumed and assumed < hooks.since.get(event, ()) else known)[event] = ours
        return SharedHooks(
            hooks.file,
            known,
            others,
            not version,
            hooks.grouped,
            hooks.defaults,
            hooks.format,
            hooks.event_key,
        )


def hook_command(*arguments: str) -> str:
    return _COMMAND.replace("<agent>", " ".join(arguments))


def handler(command: str, form: Json = USUAL_HANDLER) -> Json:
    return {key: command if value == "{command}" else value for key, value in form.items()}


def text(payload: object, *path: str) -> str:
    """The string at `path`, or "" if anything on the way is missing or of another type."""
    for key in path:
        payload = payload.get(key) if isinstance(payload, dict) else None
    return payload if isinstance(payload, str) else ""


def fill(templates: Template, fields: object) -> str:
    for template in (templates,) if isinstance(templates, str) else templates:
        filled, blanks = _parse(template)
        for path, after in blanks:
            if not (value := text(fields, *path)):
                break
            filled += value + after
        else:
            return filled
    return ""


@lru_cache(MAX_PARSED_TEMPLATES)
def _parse(template: str) -> tuple[str, list[tuple[list[str], str]]]:
    """The text before its first field, then each field's path with the text that follows."""
    first, *rest = _FIELD.split(template)
    return first, [
        (path.split("."), after) for path, after in zip(rest[::2], rest[1::2], strict=True)
    ]


def squash(event: str) -> str:
    """Agents spell one event as `Stop`, `stop` or `stop_failure`, depending on the build."""
    return _NOT_A_LETTER.sub("", event.lower())


def snake(event: str) -> str:
    return _WORD_BREAK.sub("_", event).lower()
