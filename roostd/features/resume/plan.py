"""The command that resumes an agent, and what it would leave out. Pure."""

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
    name, *verb = brand.resume.command
    missing, before = list(recipe.missing), [recipe.wrapper] if recipe.wrapper else []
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
    words = map(quote, (name, *verb, session_id, *recipe.flags))
    command = plain(" ".join([*settings, *before, *words]))
    if len(command.encode(errors="replace")) > MAX_LINE_BYTES:
        missing.append("a command too long to type")
    return ResumeOffer(command, [plain(it) for it in missing])


def plan_for_old_record(line: str) -> ResumeOffer:
    """Release 0.1.0 kept no word of wrappers. A line that asks for nothing but a model grants
    nothing, and so still runs."""
    flags = [word for word in shlex.split(line)[3:] if word.startswith("-")]
    is_plain = all(flag in MODEL_FLAGS for flag in flags)
    return ResumeOffer(line, [] if is_plain else ["any wrapper, which 0.1.0 did not record"])
