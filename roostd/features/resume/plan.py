"""The command that resumes an agent, and what it would leave out. Pure."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from roost_protocol.shapes import ResumeOffer
from roost_protocol.text import plain
from roostd.brands import Brand
from roostd.features.resume import variables
from roostd.features.resume.records import Recipe
from roostd.features.resume.syntax import quote

# A terminal that edits lines itself drops the rest of a longer one, on macOS.
MAX_LINE_BYTES = 1000
MAX_NAMED_VARIABLES = 8
MODEL_FLAGS = ("-m", "--model")
NO_SESSION = "its conversation, whose id is not known"
NEWEST_SESSION = f"{NO_SESSION}: this command takes the newest"


@dataclass(frozen=True)
class NewShell:
    env: Mapping[str, str]
    # The file that the agent's name finds: as found, and with its links followed.
    program: Sequence[str]
    # An alias or a function has that name.
    shadows: bool
    is_there: bool
    # What it was started with, before any rc file.
    given: Mapping[str, str]
    folders: Sequence[str]
    limits: Mapping[str, str]


def plan(
    brand: Brand,
    recipe: Recipe,
    session_id: str,
    shell: NewShell | None = None,
    fleeting: Collection[str] = (),
) -> ResumeOffer:
    """With no `shell`, only what is missing whatever the shell. No two shells agree on the
    `fleeting` variables."""
    name, *verb = (*brand.resume.command, session_id) if session_id else latest(brand, recipe)
    missing, before = list(recipe.missing), [recipe.wrapper] if recipe.wrapper else []
    if not session_id:  # The newest conversation may be another tab's, so this never runs unasked.
        missing.insert(0, NEWEST_SESSION if brand.resume.latest else NO_SESSION)
    settings = [f"{key}={quote(value)}" for key, value in recipe.variables.items()]
    if shell:
        changed = [it for it in variables.changed(brand, recipe, shell.env) if it not in fleeting]
        if variables.ssh_agent_differs(recipe, shell.env, shell.given):
            changed.insert(0, variables.SSH_SOCKET)
        missing += [f"the variable {it}" for it in changed[:MAX_NAMED_VARIABLES]]
        missing += [it for it, value in recipe.limits.items() if shell.limits.get(it) != value]
        unset = {it for it in changed if it in variables.repeated(brand)}
        unset.update(variables.to_unset(brand, recipe, shell.env))
        if unset:
            settings = ["env", *(f"-u {quote(it)}" for it in sorted(unset)), *settings]
        if not set(recipe.program) & set(shell.program):
            missing.append(f"the program {recipe.program[0]}, which is not what `{name}` runs here")
            name = recipe.program[0]
        elif lost := [it for it in recipe.folders if it not in shell.folders]:
            missing += [f"the folder {it} on PATH" for it in lost[:MAX_NAMED_VARIABLES]]
        elif shell.shadows and recipe.may_be_alias:
            missing.append(f"the alias or function {name}")
        elif shell.shadows and not unset:
            before.append("command")
        if not shell.is_there:
            settings = ["cd", quote(recipe.cwd), "&&", *settings]
            if "\\" in recipe.cwd or not recipe.cwd.isprintable():
                missing.append("its directory")
    words = map(quote, (name, *verb, *recipe.flags))
    command = plain(" ".join([*settings, *before, *words]))
    if len(command.encode(errors="replace")) > MAX_LINE_BYTES:
        missing.append("a command too long to type")
    return ResumeOffer(command, [plain(it) for it in missing])


def latest(brand: Brand, recipe: Recipe) -> Sequence[str]:
    """What starts it again when no session id is known."""
    name = os.path.basename(recipe.program[0]) if recipe.program else ""
    return brand.resume.latest or (name if name in brand.programs else brand.programs[0],)


def plan_for_old_record(line: str) -> ResumeOffer:
    """Release 0.1.0 kept no word of wrappers. A line that asks for nothing but a model grants
    nothing, and so still runs."""
    flags = [word for word in shlex.split(line)[3:] if word.startswith("-")]
    is_plain = all(flag in MODEL_FLAGS for flag in flags)
    return ResumeOffer(line, [] if is_plain else ["any wrapper, which 0.1.0 did not record"])
