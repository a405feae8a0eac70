"""The `worktree.*` ops, and the worktree of a spawn."""

import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from weakref import WeakValueDictionary

import trio

from roost_protocol import RoostError, events
from roost_protocol.ops.worktrees import (
    Handover,
    Merged,
    Removed,
    Worktree,
    WorktreeHandover,
    WorktreeList,
    WorktreeMerge,
    WorktreeRemove,
    Worktrees,
)
from roostd.core.agent import BUSY
from roostd.daemon.feature import Context, Site, handler
from roostd.features.worktrees import making, merging, occupants, removing, trees
from roostd.features.worktrees.forecast import Forecast
from roostd.features.worktrees.trees import Repository, Tree, listed, repository_at
from roostd.features.worktrees.watching import Watcher
from roostd.git.bases import Bases
from roostd.git.names import shown, spelled
from roostd.git.repository import HEADS, short_name
from roostd.git.run import git


class WorktreeOps:
    def __init__(self, context: Context, forecast: Forecast, watcher: Watcher) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._forecast, self._watcher = forecast, watcher
        self._locks: WeakValueDictionary[str, trio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def checkout(self, directory: str, branch: str, base: str) -> AsyncIterator[Site]:
        async with (
            self._alone_in(await _required(directory, "invalid-param")) as repository,
            making.site_for(repository, branch, base) as site,
        ):
            yield site

    @handler
    async def list_all(self, params: WorktreeList) -> Worktrees:
        rows, warnings, asked_at = list[Worktree](), [], time.monotonic()
        for repository in await self._repositories(params.tab_id, params.cwd):
            bases = await repository.bases()
            since = {it.path: asked_at for it in repository.trees}
            outlook = await self._forecast.of(repository, bases, since)
            self._watcher.show(repository, outlook)
            warnings += outlook.warnings
            these = {
                it: self._row(repository, it, outlook.conflicts[it.path]) for it in repository.trees
            }
            failures = await trees.for_each(repository.trees, partial(_measure, bases, these))
            rows += these.values()
            warnings += [f"{tree.name}: {why}" for tree, why in failures.items()]
        return Worktrees(rows, warnings)

    @handler
    async def merge(self, params: WorktreeMerge) -> Merged:
        if "\0" in params.message:
            raise RoostError("invalid-param", "a commit's message cannot hold a NUL")
        async with self._alone_in(await self._repository_for(params)) as repository:
            if tree := repository.named(params.branch):
                self._refuse_working(repository, tree)
                if tree.exists:
                    await merging.refuse_unsaved(tree)
            plan = await merging.plan_for(repository, params.branch, params.into)
            with trio.CancelScope(shield=True):  # A caller that leaves must not leave half a merge.
                message = params.message.strip()
                merged = await merging.merge(
                    repository, plan, squash=params.squash, message=message
                )
            self._tell_of_change(repository)
            return merged

    @handler
    async def handover(self, params: WorktreeHandover) -> Handover:
        repository = await self._repository_for(params)
        plan = await merging.plan_for(repository, params.branch, params.into)
        if plan.trial.is_clean:
            problem = f"the commits of {params.branch} have no conflict with {shown(plan.base)}"
            raise RoostError("invalid-param", problem)
        tree = repository.named(params.branch)
        agents = occupants.agents_in(self._workspace, repository, tree) if tree else []
        in_tabs = (it for it in agents if it.tab_id in self._workspace.tabs)
        agent = max(in_tabs, key=lambda it: (it.present, it.session.heard_at), default=None)
        return Handover(agent.tab_id if agent else None, merging.handover_prompt(plan))

    @handler
    async def remove(self, params: WorktreeRemove) -> Removed:
        async with self._alone_in(await self._repository_for(params)) as repository:
            if not (tree := repository.named(params.branch)):
                if await removing.remove_left_branch(repository, params.branch):
                    self._tell_of_change(repository)
                    return Removed("", [])
                problem = f"{params.branch!r} has no worktree in {shown(repository.main)}"
                raise RoostError("not-found", f"{problem}; see `roost worktree ls`")
            removing.refuse_fixed(repository, tree)
            self._refuse_occupied(repository, tree)
            lost = await removing.losses(repository, tree)
            if lost and not params.force:
                problem = f"removing {tree.name} would lose {'; '.join(lost)}"
                raise RoostError(
                    "would-lose", f"{problem}. Nothing was removed; --force drops them"
                )
            self._refuse_occupied(repository, tree)  # A tab may have come meanwhile.
            with trio.CancelScope(shield=True):
                await removing.remove(repository, tree)
            self._tell_of_change(repository)
            return Removed(shown(tree.path), lost)

    def _tell_of_change(self, repository: Repository) -> None:
        """A branch that has moved or gone may be the base of others."""
        self._watcher.look_soon(repository.main)
        with self._reactor.apply():
            self._workspace.changes.emit(events.RepositoryChanged(spelled(repository.main)))

    @asynccontextmanager
    async def _alone_in(self, repository: Repository) -> AsyncIterator[Repository]:
        """One change at a time, each to the repository as the one before has left it."""
        lock = self._locks.setdefault(repository.place.common_dir, trio.Lock())
        async with lock:
            place = repository.place
            fresh = await _required(place.root, "invalid-param")
            yield fresh._replace(place=fresh.place._replace(prefix=place.prefix))

    async def _repositories(self, tab_id: str, cwd: str) -> list[Repository]:
        workspace = self._workspace
        if tab_id:
            return [await _required(occupants.directory_of(workspace, workspace.place(tab_id)))]
        if cwd:
            return [await _required(os.path.expanduser(cwd))]
        found: dict[str, Repository] = {}
        directories = {occupants.directory_of(workspace, it) for it in occupants.places(workspace)}
        for directory in sorted(directories):
            with suppress(RoostError):
                repository = await _required(directory)
                found.setdefault(repository.place.common_dir, repository)
        return list(found.values())

    async def _repository_for(
        self, params: WorktreeMerge | WorktreeHandover | WorktreeRemove
    ) -> Repository:
        found = await self._repositories(params.tab_id, params.cwd)
        if not (params.tab_id or params.cwd):
            found = [it for it in found if it.named(params.branch)]
        if not found:
            problem = (
                f"no tab on this host is in a repository with a worktree for {params.branch!r}"
            )
            raise RoostError("not-found", f"{problem}; give --cwd or --host")
        if len(found) > 1:
            problem = f"{params.branch!r} is in {listed(it.main for it in found)}"
            raise RoostError("ambiguous-target", f"{problem}; choose one with --cwd")
        return found[0]

    def _row(self, repository: Repository, tree: Tree, conflicts: list[str]) -> Worktree:
        tabs = occupants.tabs_in(self._workspace, repository, tree)
        agents = occupants.agents_in(self._workspace, repository, tree)
        return Worktree(
            path=shown(tree.path),
            branch=shown(tree.branch),
            base="",
            ahead=0,
            behind=0,
            unsaved=0,
            tabs=[it.wire.id for it in tabs],
            agents=[it.source for it in agents],
            conflicts=conflicts,
            is_main=tree.is_main,
            repository=shown(repository.main),
        )

    def _refuse_working(self, repository: Repository, tree: Tree) -> None:
        with self._reactor.apply():
            for agent in occupants.agents_in(self._workspace, repository, tree):
                if agent.state in BUSY or agent.open_turn:
                    problem = (
                        f"{agent.source} in tab {agent.tab_id} is still at work on {tree.name}"
                    )
                    raise RoostError(
                        "busy", f"{problem}; wait with `roost wait-done {agent.tab_id}`"
                    )

    def _refuse_occupied(self, repository: Repository, tree: Tree) -> None:
        if tabs := occupants.tabs_in(self._workspace, repository, tree):
            which = f"tab{'s' * (len(tabs) > 1)} {listed(it.wire.id for it in tabs)}"
            raise RoostError("busy", f"{tree.name} is in use; first close {which}")


async def _required(directory: str, code: str = "no-repository") -> Repository:
    if "\0" in directory or not (repository := await repository_at(directory)):
        raise RoostError(code, f"{shown(directory)} is not in a git repository; give --cwd")
    return repository


async def _measure(bases: Bases, rows: dict[Tree, Worktree], tree: Tree) -> None:
    row, base = rows[tree], bases.of(tree.branch) or bases.upstream_of(HEADS + tree.branch)
    if base and tree.head:
        row.base = shown(short_name(base))
        counting = ("rev-list", "--count", "--left-right", f"{tree.head}...{bases.tip_of(base)}")
        row.ahead, row.behind = map(int, (await git(bases.root, *counting, "--")).line.split())
    if not tree.exists:
        raise RoostError("failed", f"its folder, {shown(tree.path)}, is gone")
    row.unsaved = len(await trees.unsaved_in(tree.path))
