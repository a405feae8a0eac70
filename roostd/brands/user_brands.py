"""Makes brands of the user's files, and says what is wrong with those that it cannot use.

A mistake in a screen rule costs that rule. Any other costs the file, since half of a brand could
wire the wrong place or resume with the wrong flags. What was built in stays, either way.
"""

import io
import json
import re
import tomllib
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import convert

from roostd.brands import manifest, mistakes, soundness
from roostd.brands.base import Brand, Json
from roostd.brands.mistakes import Mistake
from roostd.brands.screen import Rule
from roostd.brands.user_files import Contents, Problem
from roostd.core.agent import BY_HAND
from roostd.system import config

MAX_PROBLEMS_A_FILE = 10
# It goes into the hook's shell command, a check's id and the `agent-hooks` list.
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,31}")
RESERVED_NAMES = (*BY_HAND, *config.FLAGS, "auto")
# These add a command and delete a file, for the sake of older releases.
OURS_ONLY = ("own_verb", "legacy_settings")


class _File(NamedTuple):
    path: Path
    text: str
    fields: Json

    @property
    def stem(self) -> str:
        return self.path.stem.lower()

    @property
    def name(self) -> str:
        return str(self.fields.get("name", self.stem)).lower()

    def problems(self, found: list[Mistake], effect: str) -> Iterator[Problem]:
        for mistake in found[:MAX_PROBLEMS_A_FILE]:
            line = mistakes.line_of(self.text, self.fields, mistake.keys)
            yield Problem(self.path, line, str(mistake), effect)


def load(contents: Contents, ours: Mapping[str, Json]) -> tuple[dict[str, Brand], list[Problem]]:
    parsed = [_parse(path, content) for path, content in contents.items()]
    problems = [it for it in parsed if isinstance(it, Problem)]
    files: dict[str, _File] = {}
    # A file with its brand's name comes before a stray copy of it.
    for file in sorted((it for it in parsed if isinstance(it, _File)), key=_is_misnamed):
        if cause := _name_fault(file, files, ours):
            problems += file.problems([Mistake(("name",), cause)], "the file is ignored")
        else:
            files[file.name] = file
    # `like` takes our version, so that overriding one brand changes no other.
    others = ChainMap[str, Json](ours, {name: it.fields for name, it in files.items()})  # type: ignore[arg-type]
    brands = {}
    for name, file in files.items():
        try:
            if brand := _brand(file, ours.get(name, {}), others, problems):
                brands[name] = brand
        except Exception as error:  # No file may keep the daemon from starting.
            problems.append(Problem(file.path, 0, f"it cannot be used: {error!r}"))
    return brands, sorted(problems)


def _parse(path: Path, content: bytes | str) -> _File | Problem:
    if isinstance(content, str):
        return Problem(path, 0, content, "it is ignored")
    if path.suffix.lower() != ".toml":
        return Problem(path, 0, f"its name must end in .toml: rename it to {path.stem}")
    try:
        text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        return Problem(path, line, "it is not UTF-8; save it as that")
    try:
        return _File(path, text, tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        return Problem(path, *mistakes.in_syntax(text, str(error)))


def _is_misnamed(file: _File) -> bool:
    return file.name != file.stem


def _name_fault(file: _File, taken: Mapping[str, _File], ours: Mapping[str, Json]) -> str:
    name = file.name
    if not isinstance(file.fields.get("name", ""), str) or not NAME.fullmatch(name):
        return f"{name!r} must be up to 32 letters, digits, - and _; `title` is for people"
    if name in RESERVED_NAMES:
        return f"{name!r} means something else to roostd; choose another"
    if name in taken:
        return f"{taken[name].path.name} has the name {name!r} too; change one, or join the files"
    if _is_misnamed(file) and (name in ours or file.stem in ours):
        # A copy that was half renamed, which would override a brand by accident, or fail to.
        return (
            f"it is {name!r}, but the file is {file.path.name}; make them agree. The name "
            f"{name if name in ours else file.stem!r} overrides that built-in brand"
        )
    return ""


def _brand(
    file: _File, under: Json, others: Mapping[str, Json], problems: list[Problem]
) -> Brand | None:
    fields = file.fields | {"name": file.name}
    for key in fields.keys() & OURS_ONLY:
        if (given := fields.pop(key)) and given != under.get(key):
            only_ours = Mistake((key,), "only a built-in brand can have it")
            problems += file.problems([only_ours], "the line is ignored")
    if isinstance(rules := fields.get("screen"), list):
        fields["screen"], bad_rules = _screen(under.get("screen", []), rules)
        problems += file.problems(bad_rules, "the rule is ignored")
    whole = manifest.expanded(manifest.merged(under, fields), others)
    if not (found := _bad_like(whole, others) or list(mistakes.in_value(whole, Brand))):
        brand = convert(soundness.with_home_spelled_out(whole), Brand)
        # We answer for what the built-in brand does.
        allowed = list(soundness.in_brand(manifest.build(under, others))) if under else []
        if not (found := [it for it in soundness.in_brand(brand) if it not in allowed]):
            return brand
    stays = ", and the built-in brand stays" if under else ""
    problems += file.problems(found, f"the file is ignored{stays}")
    return None


def _bad_like(whole: Json, others: Mapping[str, Json]) -> list[Mistake]:
    if not isinstance(payload := whole["payload"], dict) or "like" not in payload:
        return []
    like = str(payload["like"])
    cause = f"there is no brand {like!r}; {mistakes.choices(like, others)}"
    return [
        Mistake(("payload", "like"), f"{like!r} leads in a circle" if like in others else cause)
    ]


def _screen(under: list[Json], given: list[Any]) -> tuple[list[Json], list[Mistake]]:
    """New rules come first, so that they win a tie."""
    ours = {rule["id"]: rule for rule in under}
    changed: dict[str, Json] = {}
    found: list[Mistake] = []
    for number, rule in enumerate(given):
        keys, name = ("screen", number), rule.get("id") if isinstance(rule, dict) else None
        if not isinstance(name, str):
            found += mistakes.in_value(rule, Rule, keys)
        elif name in changed:
            found.append(Mistake((*keys, "id"), f"an earlier rule has the id {name!r}"))
        elif name not in ours and ours and "state" not in rule:
            cause = f"a new rule needs a `state`, and no built-in one is {name!r}; "
            found.append(Mistake((*keys, "id"), cause + mistakes.choices(name, ours)))
        elif faults := _rule_mistakes(whole := ours.get(name, {}) | rule, keys):
            found += faults
        else:
            changed[name] = whole
    rules = {name: rule for name, rule in changed.items() if name not in ours} | ours | changed
    return [rule for rule in rules.values() if not rule.get("disabled")], found


def _rule_mistakes(fields: Json, keys: mistakes.Keys) -> list[Mistake]:
    if fields.get("disabled") is True:
        return []
    found = list(mistakes.in_value(fields, Rule, keys))
    return found or list(soundness.in_rule(convert(fields, Rule), keys))
