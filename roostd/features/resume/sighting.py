"""Gathers the facts of a launch, from the tab and the process table."""

import os
import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import psutil

from roost_protocol.text import one_line
from roostd.brands import Brand
from roostd.brands.programs import brand_run_by
from roostd.core.model import Process
from roostd.daemon.feature import LiveTab, Occasion
from roostd.features.resume import limits, syntax, variables
from roostd.features.resume.launch import MAX_NAME_CHARS, Sighting
from roostd.terminal import shell
from roostd.terminal.command_lines import sets_path
from roostd.terminal.environment import is_interactive_shell

MAX_SCRIPT_BYTES = 16 * 1024
# An interpreter and its options come before a script's name.
MAX_INTERPRETER_WORDS = 4


def sight(occasion: Occasion, live: LiveTab) -> Sighting:
    origin = occasion.origin
    argv = occasion.hook.command or origin.command
    try:
        chain = [psutil.Process(it.pid) for it in (origin.agent, *origin.ancestors) if it]
        seen = _sight(occasion.brand, chain, live, argv)
        if live.tab.runs_shell:
            live.command_lines.current = None  # One line accounts for one agent.
        return seen
    except (psutil.Error, OSError):
        # Such as in a sandbox with pids of its own. The line can still name the wrapper.
        line, env = live.command_lines.current, origin.variables
        call = syntax.read(line.text, {}, occasion.brand.programs) if line else None
        words = [it or "" for it in call.words] if call else []
        missing = ["its process, which could not be seen"]
        return Sighting(call, words, env, occasion.directory, argv or words, {}, missing=missing)


def sight_job(brand: Brand, job: Process, live: LiveTab) -> Sighting | None:
    """For an agent that has sent no hook. The command line is left for one that may yet come."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(job.pid)
        argv, chain = process.cmdline(), [process, *process.parents()]
        pids, runs = [it.pid for it in chain], brand_run_by(argv)
        if runs and runs.name == brand.name and live.tab.child and live.tab.child.pid in pids:
            return _sight(brand, chain[: pids.index(live.tab.child.pid) + 1], live, argv)
    return None


def _sight(
    brand: Brand, chain: list[psutil.Process], live: LiveTab, agent_argv: Sequence[str]
) -> Sighting:
    """`chain` leads from the agent up to the tab's program."""
    lines = live.command_lines
    if not chain:
        raise ProcessLookupError
    top, given, lacked = chain[-1], None, None
    parent = None
    if live.tab.runs_shell and len(chain) > 1 and is_interactive_shell(top.cmdline()):
        given = shell.without_integration(top.environ())
        while len(chain) > 1 and chain[-1].cmdline() == top.cmdline() and _is_fork(chain[-1], top):
            parent = chain.pop()
    first = chain[-1]
    env = first.environ()
    if given is None:  # It may have a caller's environment, which owes nothing to ours.
        given = {name: value for name, value in os.environ.items() if name in env}
        lacked = [name for name in os.environ if name not in env]
    cwd = env["PWD"] if os.path.isabs(env.get("PWD", "")) else first.cwd()
    argv = agent_argv if len(chain) == 1 else first.cmdline()
    # The shell's, since a runtime may raise its own limits.
    kept = limits.to_keep(parent.pid) if parent else {}
    seen = Sighting(None, argv, env, cwd, agent_argv, given, lacked=lacked, limits=kept)
    if not live.tab.runs_shell:
        call = syntax.Call([*live.opened_with]) if live.opened_with else None
        seen = replace(seen, call=call, folders=_gained(live.opened_path, given))
        return _with_program(seen, live.opened_path)
    line = lines.current
    call = syntax.read(line.text, env, brand.programs) if line else None
    if not line or not call:
        return seen
    unseen = lines.lasting - ({"umask", "ulimit"} if limits.UMASK in kept else set())
    missing = [f"what `{word}` did to its shell" for word in sorted(unseen)]
    if sets_path(line.text) or (line.path is None and lines.path_was_set):
        missing.append("the variable PATH")
    if len(chain) > 1 and is_interactive_shell(argv):
        missing.append(f"the inner shell {one_line(argv[0], MAX_NAME_CHARS)}")
    shadowed = lines.defined if line.shadowed is None else line.shadowed
    may_be_alias = line.shadowed is None and not call.skips_aliases
    is_alias = call.words[0] in shadowed and not call.skips_aliases
    is_alias |= may_be_alias and _start_up_defines(given, call.words[0] or "")
    seen = replace(seen, call=call, missing=missing, is_alias=is_alias, may_be_alias=may_be_alias)
    path, by_hand = line.path or env.get("PATH", ""), lines.may_have_set_ssh_agent
    seen = replace(seen, folders=_gained(path, given), may_have_set_ssh_agent=by_hand)
    return _with_program(seen, path)


def _gained(path: str, given: Mapping[str, str]) -> list[str]:
    before = variables.folders(given.get("PATH", ""))
    return [it for it in variables.folders(path) if it not in before]


def _is_fork(process: psutil.Process, of: psutil.Process) -> bool:
    """The shell itself, or a subshell. An inner shell has another environment."""
    return process.environ() == of.environ()


def _with_program(seen: Sighting, path: str) -> Sighting:
    word = seen.call and seen.call.words[0]
    found = find_program(word, path, seen.cwd) if word else None
    if not found:
        return seen
    real = os.path.realpath(found)
    places = (
        at + 1
        for at, it in enumerate(seen.argv[:MAX_INTERPRETER_WORDS])
        if "/" in it and os.path.realpath(os.path.join(seen.cwd, it)) == real
    )
    text = _start_of(real)
    script = text if text.startswith("#!") else ""
    arguments_at = next(places, None if script else 1 if word in seen.argv[:1] else None)
    return replace(seen, program=[found, real], script=script, arguments_at=arguments_at)


def find_program(word: str, path: str, cwd: str) -> str | None:
    folders = os.pathsep.join(os.path.join(cwd, it) for it in path.split(os.pathsep))
    found = shutil.which(os.path.join(cwd, word) if "/" in word else word, path=folders)
    return found if found and found.isprintable() else None


def _start_up_defines(given: Mapping[str, str], name: str) -> bool:
    """For a POSIX shell, which need not be the kind that the tab reopens with."""
    definition = rf"\balias\s+{re.escape(name)}=|\b{re.escape(name)}\s*\(\)"
    return bool(re.search(definition, _start_of(given.get("ENV", ""))))


def _start_of(path: str) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(MAX_SCRIPT_BYTES).decode(errors="replace")
    return ""
