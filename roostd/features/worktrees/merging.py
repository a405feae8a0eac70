"""Merge a branch into its base.

Whatever can be known beforehand is checked first, with `git merge-tree`. The merge itself is git's
own, so that the user's hooks and signing apply: in the base's checkout, or else in a scratch one.
"""

import os
import shlex
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from roost_protocol import RoostError
from roost_protocol.ops.worktrees import Merged
from roostd.features.worktrees import trees
from roostd.features.worktrees.making import check_branch_name
from roostd.features.worktrees.trees import Repository, Tree, Trial, listed
from roostd.git.names import shown
from roostd.git.repository import HEADS, REMOTES, commit_of, short_name
from roostd.git.run import git
from roostd.git.snapshots import private_objects

# In the branch's section of the config: its tip when we squashed it, and the commit that made.
SQUASHED_KEY = "branch.{}.roostSquashed"
MAX_LISTED_COMMITS = 100


class Plan(NamedTuple):
    branch: str
    tip: str
    base: str
    base_tip: str
    trial: Trial
    # Under which git can read the trial's tree.
    env: Mapping[str, str]


async def plan_for(repository: Repository, branch: str, into: str) -> Plan:
    root = repository.place.root
    await check_branch_name(root, branch)
    if not (tip := await commit_of(root, HEADS + branch)):
        problem = f"{shown(repository.main)} has no branch {branch!r}"
        raise RoostError("not-found", f"{problem}; see `roost worktree ls`")
    if into:
        await check_branch_name(root, into)
    base = into or _local_name((await repository.bases(branch)).of(branch))
    base_tip = await commit_of(root, HEADS + base) if base and base != branch else ""
    if not base_tip:
        problem = (
            f"{shown(base)} is no other local branch" if base else f"{branch} has no base branch"
        )
        raise RoostError("invalid-param", f"{problem}; name one to merge into with --into")
    env = private_objects(repository.place, repository.config, merge_drivers=True)
    return Plan(branch, tip, base, base_tip, await trees.try_merge(root, base_tip, tip, env), env)


def handover_prompt(plan: Plan) -> str:
    files = f" in these files: {listed(plan.trial.conflicted)}" if plan.trial.conflicted else ""
    base = shown(plan.base)
    return (
        f"Your branch {shown(plan.branch)} conflicts with {base}{files}. In your worktree, commit "
        f"your work and run `git merge {shlex.quote(base)}`. Settle each conflict so that what "
        f"both sides meant is kept, run the tests, and commit the merge. Leave {base} as it is."
    )


async def refuse_unsaved(tree: Tree) -> None:
    if doing := await trees.unfinished_in(tree.path):
        raise _refusal("uncommitted", f"{tree.name} is in a {doing}; finish or abort that")
    if unsaved := await trees.unsaved_in(tree.path):
        problem = f"{tree.name} has uncommitted work: {listed(unsaved)}"
        raise _refusal("uncommitted", f"{problem}; commit or remove it")


async def merge(repository: Repository, plan: Plan, *, squash: bool, message: str) -> Merged:
    root, base = repository.place.root, shown(plan.base)
    commits = await trees.count_commits(root, plan.tip, f"^{plan.base_tip}")
    if not commits or await was_squashed(repository, plan.branch, plan.tip, plan.base_tip):
        return Merged(base, plan.base_tip, 0)
    if not plan.trial.is_clean:
        where = f" in {listed(plan.trial.conflicted)}" if plan.trial.conflicted else ""
        raise _refusal("conflict", f"{plan.branch} conflicts with {base}{where}")
    if (
        squash
        and plan.trial.tree == (await git(root, "rev-parse", f"{plan.base_tip}^{{tree}}")).line
    ):
        return Merged(base, plan.base_tip, 0)
    may_skip = not (squash or message) and not repository.config.is_off("merge.ff")
    forwards = may_skip and await trees.is_ancestor(root, plan.base_tip, plan.tip)
    if not forwards:
        await _refuse_nameless(root)
        message = message or await _message_for(root, plan, commits, squash=squash)
    if home := repository.on_branch(plan.base):
        commit = await _merge_at_home(home, plan, message, squash=squash)
    else:
        commit = plan.tip if forwards else await _merge_aside(root, plan, message, squash=squash)
        # Unlike update-ref, this refuses a branch that has moved, or is being rebased somewhere.
        quietly = ("--quiet", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        await git(root, "fetch", *quietly, "--no-tags", ".", f"{commit}:{HEADS}{plan.base}")
    if squash:
        key = SQUASHED_KEY.format(plan.branch)
        await git(root, "config", key, f"{plan.tip} {commit}", check=False)
    return Merged(base, commit, commits)


async def was_squashed(repository: Repository, branch: str, tip: str, base: str) -> bool:
    """By us, as it is now, in a commit that the base still has."""
    then, _, commit = repository.config.get(SQUASHED_KEY.format(branch)).partition(" ")
    is_as_then = then == tip and commit.isalnum()
    return is_as_then and await trees.is_ancestor(repository.place.root, commit, base)


async def _merge_at_home(home: Tree, plan: Plan, message: str, *, squash: bool) -> str:
    path, where = home.path, f"{home.name}'s checkout, {shown(home.path)},"
    if not home.exists:
        raise _refusal("failed", f"{where} is gone; run `git worktree prune`")
    if doing := await trees.unfinished_in(path):
        raise _refusal("uncommitted", f"{where} is in a {doing}; finish or abort that")
    touched, added = await _touched_by(home, plan)
    unsaved = await trees.unsaved_in(path)
    # Git would commit what is staged along with a squash, and write over an ignored file.
    in_the_way = {it for it, state in unsaved.items() if it in touched or state[0] not in " ?"}
    # It also stumbles on what `git add -N` has marked, and undoing the merge would drop the mark.
    in_the_way |= {it for it, state in unsaved.items() if state == " A"}
    in_the_way |= {it for it in added if _obstacle(path, it, touched)}
    if in_the_way:
        problem = f"{where} has uncommitted work in the way: {listed(in_the_way)}"
        raise _refusal("uncommitted", f"{problem}; commit or stash it")
    if await commit_of(path, "HEAD") != plan.base_tip:
        raise _refusal("busy", f"{home.name} has just moved; try again")
    try:
        return await _commit_merge(path, plan, message, squash=squash)
    except RoostError as error:
        if (head := await commit_of(path, "HEAD")) != plan.base_tip:
            if await trees.is_ancestor(path, plan.tip, head):
                return head  # Only a hook that runs afterwards has failed.
            raise
        await _put_back(path, touched)
        raise _refusal(error.code, error.message) from None


async def _touched_by(home: Tree, plan: Plan) -> tuple[set[str], list[str]]:
    """The paths that the merge changes, and those of them that are new."""
    env, between = plan.env, (plan.base_tip, plan.trial.tree)
    touched = await trees.paths_between(home.path, *between, env=env)
    return set(touched), await trees.paths_between(home.path, *between, "--diff-filter=A", env=env)


def _obstacle(root: str, name: str, touched: set[str]) -> bool:
    """Whether a file that git does not track is where this new one, or a folder of it, goes."""
    parts = name.split("/")
    for depth in range(1, len(parts) + 1):
        path = os.path.join(root, part := "/".join(parts[:depth]))
        if os.path.islink(path) or os.path.isfile(path):
            return part == name or part not in touched
    inside = (os.path.join(at, it) for at, _, files in os.walk(path) for it in files)
    return any(os.path.relpath(it, root) not in touched for it in inside)


async def _put_back(path: str, touched: set[str]) -> None:
    """Only the paths that were clean before. `merge --abort` gives up if a hook has edited one."""
    staged = await git(path, "diff-index", "--cached", "-z", "--name-only", "--no-renames", "HEAD")
    if names := b"".join(os.fsencode(it) + b"\0" for it in staged.fields if it in touched):
        restoring = ("restore", "--source=HEAD", "--staged", "--worktree")
        given = ("--pathspec-from-file=-", "--pathspec-file-nul")
        await git(path, "--literal-pathspecs", *restoring, *given, stdin=names)
    await git(path, "reset", "--quiet")


async def _merge_aside(root: str, plan: Plan, message: str, *, squash: bool) -> str:
    with tempfile.TemporaryDirectory(prefix="roost-", ignore_cleanup_errors=True) as folder:
        scratch, unhooked = os.path.join(folder, "merge"), ("-c", f"core.hooksPath={os.devnull}")
        try:
            await git(root, *unhooked, "worktree", "add", "-q", "--detach", scratch, plan.base_tip)
            return await _commit_merge(scratch, plan, message, squash=squash)
        except RoostError as error:
            raise _refusal(error.code, error.message) from None
        finally:
            await git(root, "worktree", "remove", "--force", scratch, check=False)


async def _commit_merge(path: str, plan: Plan, message: str, *, squash: bool) -> str:
    """With no message, it is a fast-forward."""
    merging = ("merge", "--quiet", "--no-autostash", "--no-edit")
    if squash:
        await git(path, *merging, "--squash", "--ff", plan.tip)
        await git(path, "commit", "--quiet", "--file=-", stdin=os.fsencode(message))
    else:
        how = ("--no-ff", "-m", message) if message else ("--ff-only",)
        await git(path, *merging, "--no-squash", "--commit", *how, plan.tip)
    return await commit_of(path, "HEAD")


async def _message_for(root: str, plan: Plan, commits: int, *, squash: bool) -> str:
    if not squash:
        return f"Merge branch '{plan.branch}' into {plan.base}"
    lines = "--format=%B" if commits == 1 else "--format=* %s"
    options = ("--reverse", "--no-show-signature", f"--max-count={MAX_LISTED_COMMITS}", lines)
    said = (await git(root, "log", *options, plan.tip, f"^{plan.base_tip}", "--")).line
    return said if commits == 1 and said.strip() else f"Squash branch '{plan.branch}'\n\n{said}"


async def _refuse_nameless(root: str) -> None:
    for who in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
        if (await git(root, "var", who, check=False)).status:
            fix = "set user.name and user.email with `git config`"
            raise _refusal("failed", f"git does not know whose commit this would be; {fix}")


def _local_name(ref: str) -> str:
    """Work that began at origin/main goes into main."""
    if ref.startswith(REMOTES):
        return short_name(ref).partition("/")[2]
    return ref.removeprefix(HEADS) if ref.startswith(HEADS) else ""


def _refusal(code: str, why: str) -> RoostError:
    return RoostError(code, f"{why.rstrip('.')}. Nothing was changed")
