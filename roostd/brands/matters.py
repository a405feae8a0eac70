"""Read what a dialog is about from a hook's payload, as `[payload.about]` says."""

import re

from roost_protocol.limits import MAX_NAME_CHARS, MAX_PATH_CHARS
from roost_protocol.text import one_line, plain
from roostd.brands.base import Json, fill, text
from roostd.brands.tables import About
from roostd.brands.touches import MAX_PATHS_PER_CALL, arguments_of, edited_paths
from roostd.core.agent import Matter
from roostd.core.limits import MAX_MATTER_CHARS
from roostd.core.turns import CUT_MARK

CUT = "[roostd: the rest was cut; the tab shows it]"
_PATCH = re.compile(r"\s*\*\*\* Begin Patch")


def read_matter(about: About, tool: str, payload: Json) -> Matter:
    given = arguments_of(payload)
    arguments = given if isinstance(given, dict) else {}
    fields = payload | {"input": arguments}
    tool = fill(about.tool, fields) or tool
    command, edit = fill(about.command, fields), fill(about.diff, fields) or _edit(about, fields)
    if _PATCH.match(command):
        command, edit = "", command
    paths = edited_paths(payload) or list(filter(None, [fill(about.path, fields)]))
    questions = _questions(arguments)
    kind = about.kinds.get(fill(about.kind_by, fields) or tool)
    return Matter(
        kind or ("question" if questions else "permission"),
        one_line(tool, MAX_NAME_CHARS),
        spelled_and_cut(command),
        tuple(spelled_and_cut(path[:MAX_PATH_CHARS]) for path in paths[:MAX_PATHS_PER_CALL]),
        spelled_and_cut(edit),
        spelled_and_cut(questions or fill(about.detail, fields)),
    )


def _edit(about: About, fields: Json) -> str:
    edits = fields["input"].get("edits")
    each = [fields | {"input": it} for it in edits] if isinstance(edits, list) else [fields]
    return "\n".join(filter(None, (_diff(fill(about.old, it), fill(about.new, it)) for it in each)))


def _diff(old: str, new: str) -> str:
    """One hunk. difflib would be finer, but can take seconds, and this runs on the reactor."""
    if old == new:
        return ""
    before, after = old.splitlines(), new.splitlines()
    start = _shared(before, after)
    end = _shared(before[start:][::-1], after[start:][::-1])
    parts = (
        (" ", before[:start]),
        ("-", before[start : len(before) - end]),
        ("+", after[start : len(after) - end]),
        (" ", before[len(before) - end :]),
    )
    return "\n".join(["@@", *(sign + line for sign, lines in parts for line in lines)])


def _shared(ours: list[str], theirs: list[str]) -> int:
    differing = (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
    return next(differing, min(len(ours), len(theirs)))


def _questions(arguments: Json) -> str:
    """Each question, with what its options mean."""
    lines = []
    for asked in _items(arguments, "questions"):
        lines.append(text(asked, "question"))
        for option in _items(asked, "options"):
            lines.append(fill(("  {label}: {description}", "  {label}"), option))
    return "\n".join(filter(None, lines))


def _items(fields: object, key: str) -> list[object]:
    found = fields.get(key) if isinstance(fields, dict) else None
    return found if isinstance(found, list) else []


def spelled_and_cut(whole: str) -> str:
    """Control characters are spelled out: to drop them would hide part of what is approved."""
    kept = whole[:MAX_MATTER_CHARS].replace(CUT_MARK, CUT)
    if plain(kept) != kept:
        kept = "".join(plain(char) or ascii(char)[1:-1] for char in kept)
    is_cut = max(len(whole), len(kept)) > MAX_MATTER_CHARS
    return f"{kept[:MAX_MATTER_CHARS]}\n{CUT}" if is_cut else kept
