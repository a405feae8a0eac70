"""Find or add a branch's worktree."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import trio

from roost_protocol import RoostError
from roostd.daemon.feature import Site
from roostd.features.worktrees import furnishing, setting_up
from roostd.features.worktrees.trees import Repository, is_within
from roostd.git.bases import BASE_KEY
from roostd.git.names import shown
from roostd.git.repository import (
    HEADS,
    MAIN_KEY,
    REMOTES,
    commit_of,
    full_name,
    short_name,
)
from roostd.git.run import git

FOLDER_SUFFIX = ".worktrees"


@asynccontextmanager
async def site_for(repository: Repository, branch: str, base: str) -> AsyncIterator[Site]:
    """What it has made is taken away again if the block fails, since nothing has run there."""
    root, warnings = repository.place.root, []
    await check_branch_name(root, branch)
    base_ref = await _resolve_base(root, branch, base) if base else ""
    tree, is_local = repository.on_branch(branch), bool(await commit_of(root, HEADS + branch))
    if tree and not tree.exists:
        problem = f"the worktree {shown(tree.path)} is gone"
        raise RoostError("failed", f"{problem}; run `git worktree prune`")
    path = tree.path if tree else os.path.join(await _folder_for(repository), branch)
    is_new = not tree and not os.path.lexists(path)
    remote = "" if tree or is_local else await _remote_branch(repository, branch)
    is_known = bool(tree or is_local or remote)
    if base and is_known:
        warnings.append(f"{branch} exists, so it stays where it is; its base is now {base}")
    if not is_known:
        base_ref = base_ref or await full_name(root, "HEAD")
        if not base_ref:
            raise RoostError("invalid-param", f"{shown(root)} has no commit yet; make one first")
    try:
        if not tree:
            new = ["--track" if remote else "--no-track", "-b", branch, path, remote or base_ref]
            await _add(repository, path, [path, branch] if is_local else new)
            warnings += await furnishing.furnish(repository, path)
            await setting_up.mark_due(repository, path)
        cwd = os.path.normpath(os.path.join(path, repository.place.prefix))
        if not os.path.isdir(cwd):
            warnings.append(
                f"{branch} has no {shown(repository.place.prefix)}; starting at its top"
            )
            cwd = path
        if base_ref:
            await git(root, "config", BASE_KEY.format(branch), base_ref)
        yield Site(cwd, await setting_up.prelude_for(repository, path), warnings)
    except BaseException:  # A hook can fail after git has made both the branch and the folder.
        with trio.CancelScope(shield=True):
            if is_new:
                await git(root, "worktree", "remove", "--force", path, check=False)
                remove_empty_parents(path)
            if not (tree or is_local):
                await git(root, "branch", "-D", branch, check=False)
        raise


async def check_branch_name(root: str, branch: str) -> None:
    is_odd = branch.startswith("-") or "\0" in branch or branch in ("HEAD", "@")
    if is_odd or (await git(root, "check-ref-format", HEADS + branch, check=False)).status:
        raise RoostError("invalid-param", f"{branch!r} is not a branch name")


def remove_empty_parents(path: str) -> None:
    """Only those that we would have made."""
    with suppress(OSError):
        while f"{FOLDER_SUFFIX}/" in path:
            os.rmdir(path := os.path.dirname(path))


async def _resolve_base(root: str, branch: str, base: str) -> str:
    ref = "" if "\0" in base else await full_name(root, base)
    if not ref:
        problem = f"the base {base!r} is no branch, tag or commit of {shown(root)}"
        raise RoostError("invalid-param", f"{problem}; a remote's branch is named like origin/main")
    if ref == HEADS + branch:
        raise RoostError("invalid-param", f"{branch} cannot be its own base")
    return ref


async def _remote_branch(repository: Repository, branch: str) -> str:
    root = repository.place.root
    remotes = (await git(root, "remote")).line.split()
    having = {it: ref for it in remotes if await commit_of(root, ref := f"{REMOTES}{it}/{branch}")}
    if len(having) < 2:
        return next(iter(having.values()), "")
    for remote in (repository.config.get("checkout.defaultRemote"), "origin"):
        if remote in having:
            return having[remote]
    problem = f"{branch} could be {' or '.join(shown(short_name(it)) for it in having.values())}"
    raise RoostError("invalid-param", f"{problem}; run `git config checkout.defaultRemote REMOTE`")


async def _folder_for(repository: Repository) -> str:
    """Beside the repository. A submodule's is beside its superproject, or that would be dirty."""
    main = top = repository.main
    question = ("rev-parse", "--show-superproject-working-tree")
    while (above := (await git(top, *question, check=False)).line) and not is_within(above, top):
        top = above
    return top + main.removeprefix(top).replace("/", ".") + FOLDER_SUFFIX


async def _add(repository: Repository, path: str, arguments: list[str]) -> None:
    place = repository.place
    try:
        await git(place.root, "worktree", "add", "--quiet", *arguments)
    except RoostError as error:
        raise RoostError(error.code, f"cannot add {shown(path)}: {error.message}") from None
    is_apart = os.path.isfile(os.path.join(place.root, ".git"))
    if place.git_dir == place.common_dir != place.root and is_apart:
        if not repository.config.get("core.worktree"):
            await git(place.root, "config", MAIN_KEY, place.root)
