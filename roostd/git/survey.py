"""Ask git how a checkout differs from its HEAD, in ways that write nothing and run nothing."""

import os
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import trio

from roost_protocol import RoostError
from roost_protocol.text import one_line
from roostd.git.objects import Entry
from roostd.git.recent import Recent
from roostd.git.repository import Config, Place, checkout_at, config_of
from roostd.git.run import MAX_CAUSE_CHARS, git

MAX_CHANGED_FILES = 20_000
MAX_WARNINGS = 20
MAX_REMEMBERED_CHECKOUTS = 64
MAX_PATHS_PER_COMMAND = 100
ABSENT = "000000"
_HARMLESS = {
    "core.fsmonitor": "",
    "core.hooksPath": os.devnull,
    "core.safecrlf": "false",
    "core.bigFileThreshold": "512m",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_FILTER, _DRIVER = re.compile(r"filter\.(.*)\.(clean|process)"), re.compile(r"merge\..*\.driver")
_PLAIN_MERGE = "git merge-file --quiet %A %O %B || exit 1"
# A partial clone would fetch what it lacks.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class Rules(NamedTuple):
    env: dict[str, str]
    filters: set[str]
    algorithm: str
    trusts_modes: bool


class Change(NamedTuple):
    # Of the file on disk, or "" if it is untracked.
    mode: str
    # What the index has, and whether the file is the same.
    staged: Entry | None = None
    is_as_staged: bool = False


class Survey(NamedTuple):
    place: Place
    config: Config
    rules: Rules
    # "" on a detached HEAD, and before the first commit, in that order.
    branch: str
    head: str
    changes: dict[str, Change]
    warnings: list[str]


@dataclass
class _Latest:
    began: float = 0
    outcome: Survey | RoostError | None = None
    taking: trio.Lock = field(default_factory=trio.Lock)

    def since(self, moment: float) -> Survey | RoostError | None:
        return self.outcome if self.began >= moment else None


_latest = Recent[str, _Latest](MAX_REMEMBERED_CHECKOUTS)


def rules_of(found: Config, *, merge_drivers: bool = False) -> Rules:
    """A filter or a merge driver is any program, and may write. So `env` turns each one off."""
    filters = {it[1] for key in found.listed if (it := _FILTER.fullmatch(key))}
    config = dict(_HARMLESS)
    for name in filters:
        config |= {f"filter.{name}.{key}": "" for key in ("clean", "process", "required")}
    if not merge_drivers:
        config |= dict.fromkeys(filter(_DRIVER.fullmatch, found.listed), _PLAIN_MERGE)
    given = os.environ.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    env = _OFFLINE | {"GIT_CONFIG_COUNT": str(first + len(config))}
    for number, (key, value) in enumerate(config.items(), start=first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return Rules(env, filters, found.algorithm, not found.is_off("core.fileMode"))


async def survey(root: str, since: float) -> Survey:
    """One that began after `since`, on the monotonic clock. All who ask meanwhile share it."""
    latest = _latest.keep(root, _latest.get(root) or _Latest())
    if not (outcome := latest.since(since)):
        async with latest.taking:
            if not (outcome := latest.since(since)):
                began = time.monotonic()
                try:
                    outcome = await _take(await checkout_at(root))
                except RoostError as error:
                    outcome = RoostError(error.code, error.message)  # Without its frames.
                latest.began, latest.outcome = began, outcome
    if isinstance(outcome, RoostError):
        raise RoostError(outcome.code, outcome.message)
    return outcome


async def _take(place: Place) -> Survey:
    root, config = place.root, await config_of(place.root)
    rules = rules_of(config)
    # With dotfiles kept this way, all that the user owns is untracked.
    is_home = root == os.path.realpath(os.path.expanduser("~"))
    ran = await git(
        *(root, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
        *("--ignore-submodules=none", f"--untracked-files={'no' if is_home else 'all'}"),
        env=rules.env,
    )
    branch, head, changes = "", "", {}
    warnings = ["untracked files are left out in the home directory"] * is_home
    if ran.complaint:
        warnings.append(f"git: {one_line(ran.complaint, MAX_CAUSE_CHARS)}")
    for line in ran.fields:
        if line.startswith("# branch.oid "):
            head = line.rpartition(" ")[2].replace("(initial)", "")
        elif line.startswith("# branch.head ") and line != "# branch.head (detached)":
            branch = line.rpartition(" ")[2]
        elif line.startswith("? ") and line.endswith("/"):
            warnings.append(f"{line[2:]} is a repository of its own, and is left out")
        elif line.startswith("? "):
            changes[line[2:]] = Change("")
        elif line.startswith("u "):
            *_, mode, _, _, _, path = line.split(" ", 10)
            changes[path] = Change(mode)
            warnings.append(f"{path} has an unresolved conflict")
        elif line.startswith("1 "):
            _, states, inside, _, staged_mode, mode, _, staged_id, path = line.split(" ", 8)
            staged = None if staged_mode == ABSENT else Entry(staged_mode, staged_id)
            changes[path] = Change(mode, staged, states[1] == ".")
            if inside[2:] != "..":
                warnings.append(f"uncommitted work inside the submodule {path} is left out")
    if len(changes) > MAX_CHANGED_FILES:
        problem = f"over {MAX_CHANGED_FILES:,} files in {root} are changed or untracked"
        raise RoostError("failed", f"{problem}: commit some, or add them to .gitignore")
    return Survey(place, config, rules, branch, head, changes, warnings[:MAX_WARNINGS])


async def filters_of(root: str, paths: Sequence[str], rules: Rules) -> dict[str, str]:
    """Those of the paths that git stores through a filter, with its name."""
    if not (paths and rules.filters):
        return {}
    asked = os.fsencode("".join(f"{path}\0" for path in paths))
    ran = await git(root, "check-attr", "-z", "--stdin", "filter", env=rules.env, stdin=asked)
    pairs = zip(ran.fields[::3], ran.fields[2::3], strict=True)
    return {path: name for path, name in pairs if name in rules.filters}


async def staged_stamps(
    root: str, paths: Sequence[str], rules: Rules
) -> dict[str, tuple[int, int]]:
    """The time in nanoseconds, and the size, that each file had when it was staged."""
    pattern = r"([^\0]+)\0.*\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+).*\n"
    listed = re.findall(pattern, await _list(root, "--debug", paths, rules))
    return {path: (int(s) * 10**9 + int(ns), int(size)) for path, s, ns, size in listed}


async def keeping_crlf(root: str, paths: Sequence[str], rules: Rules) -> set[str]:
    """`text=auto` spares a file that was committed with CRLF, but `hash-object` cannot tell."""
    listed = (await _list(root, "--eol", paths, rules)).split("\0")
    return {
        path
        for facts, _, path in (line.partition("\t") for line in listed)
        if facts.startswith(("i/crlf", "i/mixed")) and "attr/text" not in facts.split()
    }


async def _list(root: str, option: str, paths: Sequence[str], rules: Rules) -> str:
    listed = b""
    for start in range(0, len(paths), MAX_PATHS_PER_COMMAND):
        some = paths[start : start + MAX_PATHS_PER_COMMAND]
        command = ("--literal-pathspecs", "ls-files", "-z", option, "--", *some)
        listed += (await git(root, *command, env=rules.env)).out
    return os.fsdecode(listed)
