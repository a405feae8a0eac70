"""`roost spawn --worktree`: a git worktree for each branch, beside its repository."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from roostd.daemon.feature import Context
from roostd.features.worktrees import git


def install(context: Context) -> None:
    one_at_a_time = trio.Lock()

    @asynccontextmanager
    async def checkout(repository: str, branch: str) -> AsyncIterator[str]:
        async with one_at_a_time:
            worktree = await trio.to_thread.run_sync(git.worktree_for, repository, branch)
            try:
                yield worktree.path
            except Exception:
                await trio.to_thread.run_sync(git.undo, repository, worktree)
                raise

    context.use_checkouts(checkout)
