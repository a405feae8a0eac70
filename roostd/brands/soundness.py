"""What a manifest of the right shape can still get wrong: paths, patterns, and missing parts."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from roostd.brands.base import PLUGINS_DIR, Brand, Json, squash
from roostd.brands.mistakes import Keys, Mistake, choices, leaves
from roostd.brands.screen import Rule

ADAPTERS_DIR = Path(__file__).with_name("adapters")

# Each kind of text, and the keys that hold it, whether alone or in a list.
IN_A_FOLDER = (
    *("hooks.file", "hooks.trust_file", "plugins.file", "skills_dir", "program_dirs"),
    *("tab.folder.manifest_file", "tab.folder.hooks_file", "tab.folder.policy_files"),
)
MAY_BE_EMPTY = ("hooks.trust_file", "tab.marker", "tab.server_switch", "adapter", "skills_dir")
PLACES = ("config_dirs", "mcp.file")
VARIABLES = (
    *("tab.marker", "tab.server_switch", "tab.always_set", "tab.folder.variable"),
    *("tab.script.variable", "resume.variables"),
)
PATTERNS = (
    *("tab.not_inherited", "resume.reads"),
    *(f"input_box.{it}" for it in ("first", "rest", "above", "below", "placeholder")),
)
BACKSPACE = "in double quotes `\\b` is a backspace; put the pattern in 'single quotes'"
_HOME = re.compile(r"^(~|\$HOME|\$\{HOME\})(?=/|$)")


def with_home_spelled_out(fields: Json) -> Json:
    def spelled(value: Any) -> Any:
        return _HOME.sub("{HOME}", value) if isinstance(value, str) else list(map(spelled, value))

    mcp = {"mcp": it | {"file": spelled(it["file"])}} if (it := fields.get("mcp")) else {}
    return fields | mcp | {"config_dirs": spelled(fields.get("config_dirs", []))}


def in_brand(brand: Brand) -> Iterator[Mistake]:
    for keys, value in leaves(to_builtins(brand, builtin_types=[date]), ()):
        key = ".".join(it for it in keys if isinstance(it, str))
        if isinstance(value, date):
            yield Mistake(keys, "a date must be in quotes")
        elif isinstance(value, str) and (value or key not in MAY_BE_EMPTY):
            if cause := _text_fault(key, value):
                yield Mistake(keys, cause)
    yield from _in_hooks(brand)
    if brand.tab.folder and not brand.hooks:
        yield Mistake(("tab", "folder"), "it needs a [hooks] table")
    if brand.tab.script and not brand.plugins:
        yield Mistake(("tab", "script"), "it needs one of [[plugins]]")
    if brand.mcp and brand.mcp.entry and not brand.mcp.entry.get("command"):
        yield Mistake(("mcp", "entry"), 'it needs `command = "roost"`')


def in_rule(rule: Rule, keys: Keys) -> Iterator[Mistake]:
    for at, pattern in leaves({"all": rule.all, "none": rule.none}, keys):
        alone = replace(rule, all=(pattern,), none=())
        if cause := BACKSPACE if "\b" in str(pattern) else alone.problem():
            yield Mistake(at, cause)


def _text_fault(key: str, text: str) -> str:
    path = PurePosixPath(text)
    if key in PATTERNS:
        # As they are used: inside a larger pattern, where a flag such as `(?i)` cannot be.
        return _pattern_fault(text) or _pattern_fault(f"(?:{text})")
    if key in ("title", "programs") and not text.strip():
        return "it cannot be empty"
    if key in ("title", "programs", *IN_A_FOLDER, *PLACES) and re.search(
        r"[\0-\x1f\x7f-\x9f]", text
    ):
        return f"{text!r} has a control character"
    if key == "programs" and re.search(r"[/\s]", text):
        return f"{text!r} would never match: give a program's name, with no folder or arguments"
    if key in IN_A_FOLDER and (not path.parts or ".." in path.parts or text[0] in "/~${"):
        return f"{text!r} must be a relative path that stays in its folder, with no `..` or `~`"
    if key in PLACES and (".." in path.parts or not re.match(r"/|\{\w+\}(/|$)", text)):
        return f"{text!r} must start with `/`, `~` or a variable such as `{{HOME}}`, with no `..`"
    if key in VARIABLES and not re.fullmatch(r"[A-Za-z_]\w*", text, re.ASCII):
        return f"{text!r} is not a variable's name"
    if key == "mcp.other_suffix" and not re.fullmatch(r"(\.\w+)?", text):
        return f"{text!r} is not a suffix such as '.jsonc'"
    if key == "adapter":
        return _not_among(text, (it.stem for it in ADAPTERS_DIR.glob("[!_]*.py")))
    if key == "plugins.source":
        return _not_among(text, (it.name for it in PLUGINS_DIR.glob("*")))
    return ""


def _not_among(name: str, shipped: Iterable[str]) -> str:
    known = sorted(shipped)
    return "" if name in known else f"roostd ships no {name!r}; {choices(name, known)}"


def _pattern_fault(pattern: str) -> str:
    if "\b" in pattern:
        return BACKSPACE
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return f"'{pattern}' is not a regular expression: {error}"
    return ""


def _in_hooks(brand: Brand) -> Iterator[Mistake]:
    if not (hooks := brand.hooks):
        return
    if not brand.payload.events:
        yield Mistake(("hooks",), "no event would be read: add `payload.like` or [payload.events]")
        return
    values, call = list(map(str, hooks.handler.values())), f"agent-hook {brand.name}"
    if values and "{command}" not in values and not any(call in it for it in values):
        cause = f'one of its values must be "{{command}}", or a command that runs `{call}`'
        yield Mistake(("hooks", "handler"), cause)
    for number, event in enumerate(hooks.events):
        if squash(event) not in brand.events:
            cause = f"[payload.events] has no {event!r}; {choices(event, brand.payload.events)}"
            yield Mistake(("hooks", "events", number), cause)
    for event in (*brand.payload.events, *hooks.events):
        if not re.fullmatch(r"[\w.:/-]+", event):  # It can be a word of the hook's command.
            yield Mistake(("payload", "events", event), "an event's name must be one plain word")
