"""Give a new worktree what git leaves out: its submodules, and the ignored files that it needs."""

import os
import shutil
import stat
from contextlib import suppress

import trio

from roost_protocol import RoostError
from roostd.features.worktrees.trees import Repository, is_within, listed, submodules_of
from roostd.git.names import shown
from roostd.git.repository import config_of
from roostd.git.run import git

INCLUDE_FILE = ".worktreeinclude"
MAX_COPIED_FILES = 50_000
MAX_COPIED_BYTES = 2 * 1024**3
MAX_SUBMODULE_DEPTH = 8


async def furnish(repository: Repository, path: str) -> list[str]:
    """Return warnings: a worktree that lacks something is still of use."""
    sources, path = (repository.place.root, repository.main), os.path.realpath(path)
    warnings = await _fill_submodules(repository.main, path, MAX_SUBMODULE_DEPTH)
    if source := next((it for it in sources if os.path.isfile(f"{it}/{INCLUDE_FILE}")), None):
        try:
            warnings += await _copy_included(source, path)
        except RoostError as error:
            warnings.append(f"{INCLUDE_FILE} was not followed: {error.message}")
    return warnings


async def _fill_submodules(source: str, path: str, depth: int) -> list[str]:
    warnings = []
    for inner, name in (await submodules_of(path)).items() if depth else ():
        ours, theirs = os.path.join(path, inner), os.path.join(source, inner)
        if not os.path.isdir(ours):  # Only .gitmodules still has it.
            continue
        try:
            await git(path, "submodule", "init", "--", inner)
            if os.path.exists(os.path.join(theirs, ".git")):
                await _clone_nearby(theirs, path, inner, name)
            await git(path, "submodule", "update", "--", inner)
            warnings += await _fill_submodules(theirs, ours, depth - 1)
        except RoostError as error:
            fix = "run `git submodule update --init --recursive` there"
            warnings.append(f"the submodule {shown(inner)} is missing ({error.message}); {fix}")
    return warnings


async def _clone_nearby(source: str, path: str, inner: str, name: str) -> None:
    """The main checkout's copy needs no network or password, and has what was never pushed."""
    key, clone = f"submodule.{name}.url", os.path.join(path, inner)
    options = ("-c", "protocol.file.allow=always", "-c", f"{key}={source}")
    await git(path, *options, "submodule", "update", "--", inner, check=False)
    if os.path.exists(os.path.join(clone, ".git")):
        await git(clone, "config", "--", "remote.origin.url", (await config_of(path)).get(key))


async def _copy_included(source: str, path: str) -> list[str]:
    matching = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={INCLUDE_FILE}")
    names = await _ignored(source, (await git(source, *matching)).fields)
    copied, warnings = await trio.to_thread.run_sync(_copy_all, source, path, names)
    if exposed := set(copied) - set(await _ignored(path, copied)):
        warnings.append(
            f"this branch does not ignore {listed(exposed)}: take care not to commit it"
        )
    return warnings


async def _ignored(root: str, names: list[str]) -> list[str]:
    # Without the dot, a name that begins with a colon would be read as a pattern.
    asked = b"".join(b"./%s\0" % os.fsencode(it) for it in names)
    ran = await git(root, "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, check=False)
    return [it.removeprefix("./") for it in ran.fields]


def _copy_all(source: str, path: str, names: list[str]) -> tuple[list[str], list[str]]:
    copied: list[str] = []
    left: dict[str, list[str]] = {}
    room = MAX_COPIED_BYTES
    for name in names:
        try:
            size = os.lstat(os.path.join(source, name)).st_size
            if size > room or len(copied) == MAX_COPIED_FILES:
                why = f"over {MAX_COPIED_FILES:,} files or {MAX_COPIED_BYTES >> 30} GiB in all"
            else:
                why = _copy(source, path, name)
        except OSError as error:
            why = error.strerror or "it cannot be read"
        if why:
            left.setdefault(why, []).append(name)
        else:
            copied.append(name)
            room -= size
    return copied, [f"not copied ({why}): {listed(these)}" for why, these in left.items()]


def _copy(source: str, path: str, name: str) -> str:
    """Return why not, if it was not."""
    old, new = os.path.join(source, name), os.path.join(path, name)
    mode = os.lstat(old).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)):
        return "not a file"
    if os.path.realpath(os.path.dirname(new)) != os.path.dirname(new):
        return "this branch has a link in place of its folder"
    if os.path.lexists(new):
        return "this branch has its own"
    _make_folders(os.path.dirname(old), os.path.dirname(new))
    if stat.S_ISLNK(mode):
        meant = os.path.normpath(os.path.join(os.path.dirname(old), target := os.readlink(old)))
        os.symlink(target if is_within(meant, source) else meant, new)
        return ""
    os.close(os.open(new, os.O_CREAT | os.O_EXCL, 0o600))  # A secret is never open to others.
    try:
        shutil.copy2(old, new)
    except OSError:
        with suppress(OSError):
            os.unlink(new)
        raise
    return ""


def _make_folders(old: str, new: str) -> None:
    if not os.path.isdir(new):
        _make_folders(os.path.dirname(old), os.path.dirname(new))
        os.mkdir(new, stat.S_IMODE(os.stat(old).st_mode) | stat.S_IRWXU)
