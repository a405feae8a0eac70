"""Turns what was seen of a launch into its recipe.

The processes say what runs, but a wrapper that used `exec` has left none. So the command as it was
given must name the agent itself, and agree with the processes. Whatever that program then starts,
such as a launcher's binary, it will start again.
"""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from roost_protocol.text import one_line
from roostd.brands import Brand
from roostd.brands.resume import is_storable
from roostd.features.resume import variables
from roostd.features.resume.records import Recipe, SshAgent
from roostd.features.resume.syntax import Call

MAX_NAME_CHARS = 200
# A plugin that reports its agent's arguments may cut a long one.
COMPARED_CHARS = 500
UNKNOWN_COMMAND = "the command line, which was not seen"


@dataclass(frozen=True)
class Sighting:
    call: Call | None
    # Of the first process that the command started.
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: str
    # Of the agent's own process.
    agent_argv: Sequence[str]
    # What the tab's program was started with, before any rc file.
    given: Mapping[str, str]
    # The file that the command's first word found, and the start of its text if it is a script.
    program: Sequence[str] = ()
    script: str = ""
    # Where the arguments begin in `argv`, if that file itself is what runs.
    arguments_at: int | None = None
    is_alias: bool = False
    may_be_alias: bool = False
    # What else stands between a new shell and this launch.
    missing: Sequence[str] = ()
    # For a tab's own program, the daemon's variables that it did not get.
    lacked: Sequence[str] | None = None
    may_have_set_ssh_agent: bool = False
    folders: Sequence[str] = ()
    limits: Mapping[str, str] = field(default_factory=dict)


def recipe_for(brand: Brand, seen: Sighting, salt: str) -> Recipe | None:
    """None for a one-off run."""
    recipe = Recipe(brand.name, seen.cwd, program=list(seen.program), salt=salt)
    recipe.may_be_alias, recipe.missing = seen.may_be_alias, list(seen.missing)
    arguments = _arguments(brand, seen, recipe)
    if arguments is None:
        arguments = _guess_arguments(brand, seen)
    found = brand.resume.sort(arguments, seen.cwd)
    if found.one_off:
        return None
    recipe.flags = found.kept
    recipe.missing += found.missing
    recipe.folders, recipe.limits = list(seen.folders), dict(seen.limits)
    _add_variables(brand, seen, recipe)
    _add_lacked(brand, seen, recipe)
    recipe.missing = list(dict.fromkeys(recipe.missing))
    return recipe


def _arguments(brand: Brand, seen: Sighting, recipe: Recipe) -> Sequence[str] | None:
    """Those that the user gave the agent. If that is in doubt, the recipe is told why."""
    if seen.call is None or seen.call.words[0] is None:
        recipe.missing.append(UNKNOWN_COMMAND)
        return None
    first, words = seen.call.words[0], seen.call.words[1:]
    name = one_line(first, MAX_NAME_CHARS)
    if seen.is_alias:
        recipe.missing.append(f"the alias or function {name}")
        return None
    if os.path.basename(first) not in brand.programs:
        recipe.missing.append(f"the wrapper {name}")
        if places := [at for at, it in enumerate(words) if _names(brand, it)]:
            recipe.wrapper = name if places[0] == 0 else f"{name} …"
        return None
    if seen.call.is_entangled:
        recipe.missing.append("the rest of its command line")
    if not seen.program:
        recipe.missing.append(f"the program {name}")
    tail = seen.argv[max(len(seen.argv) - len(words), 1) :]
    agrees = len(tail) == len(words) and all(map(_agree, words, tail))
    if seen.arguments_at is None:  # A shim, which will add its own arguments again.
        if agrees and None not in words[:-1]:
            return tail
    elif (agrees and len(seen.argv) - len(words) == seen.arguments_at) or None in words:
        return seen.argv[seen.arguments_at :]
    recipe.missing.append("its arguments, which are not those that were typed")
    return None


def _agree(typed: str | None, actual: str) -> bool:
    return typed is None or typed[:COMPARED_CHARS] == actual[:COMPARED_CHARS]


def _names(brand: Brand, word: str | None) -> bool:
    return os.path.basename(word or "") in brand.programs


def _guess_arguments(brand: Brand, seen: Sighting) -> Sequence[str]:
    """Good enough for an offer: what follows the agent's name, or else an interpreter's script."""
    argv = seen.agent_argv
    for at, word in enumerate(argv[:3]):
        if _names(brand, word):
            return argv[at + 1 :]
    script = next((at for at, word in enumerate(argv) if at and not word.startswith("-")), 0)
    return argv[script + 1 :] if script and "/" in argv[script] else argv[1:]


def _add_lacked(brand: Brand, seen: Sighting, recipe: Recipe) -> None:
    name, socket = variables.SSH_SOCKET, seen.env.get(variables.SSH_SOCKET)
    is_as_given = seen.lacked is not None or socket == seen.given.get(name)
    mark = variables.fingerprint(recipe.salt, socket)
    recipe.ssh_agent = SshAgent(mark, is_as_given, seen.may_have_set_ssh_agent)
    lacked = {it for it in seen.lacked or () if it == name or not variables.is_passing(it)}
    lacked -= {*brand.tab_variables}
    recipe.lacked = sorted({*lacked, *(seen.call.unset if seen.call else ())} - {*seen.env})
    if seen.lacked is not None:
        recipe.had = sorted(seen.env)


def _add_variables(brand: Brand, seen: Sighting, recipe: Recipe) -> None:
    repeated = variables.repeated(brand)
    recipe.variables = {name: seen.env[name] for name in repeated if name in seen.env}
    lost = [name for name, value in recipe.variables.items() if not is_storable(value)]
    recipe.variables = {name: it for name, it in recipe.variables.items() if name not in lost}
    lost += [name for name in (seen.call.assigned if seen.call else ()) if name not in repeated]
    recipe.missing += [f"the variable {name}" for name in lost]
    marks = variables.fingerprints(brand, recipe.salt, seen.env, seen.given)
    # A shim sets its own variables each time.
    its_own = {*re.findall(r"\b(\w+)=", seen.script)} - {*seen.given}
    recipe.fingerprints = {name: mark for name, mark in marks.items() if name not in its_own}
    if len(recipe.fingerprints) > variables.MAX_FINGERPRINTS:
        recipe.fingerprints = {}
        recipe.missing.append("its variables, which are too many to compare")
