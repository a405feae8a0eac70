"""Which tabs, and which agents outside any tab, are in a worktree."""

import os
from collections.abc import Iterator

from roostd.core.agent import Agent
from roostd.core.model import TabState
from roostd.core.workspace import Workspace
from roostd.features.worktrees.trees import Repository, Tree
from roostd.terminal import processes


def places(workspace: Workspace) -> list[TabState]:
    return [*workspace.tabs.values(), *workspace.seats.values()]


def directories_of(workspace: Workspace, tab: TabState) -> Iterator[str]:
    """The likeliest first. An agent may work elsewhere than its shell, and a shell may not say."""

    def named() -> Iterator[str | None]:
        agents, checkout = workspace.agents.live_in(tab.wire.id), tab.wire.checkout
        # That follows the agent's hooks, while a session keeps the directory where it began.
        if any(it.session.cwd for it in agents) and checkout and os.path.isdir(checkout.root):
            yield checkout.root
        yield from (it.session.cwd for it in agents)
        if process := tab.seat.process if tab.seat else tab.child:
            yield processes.cwd_of(process.pid)
        yield tab.wire.cwd

    return (os.path.realpath(it) for it in named() if it and it.startswith("/") and "\0" not in it)


def directory_of(workspace: Workspace, tab: TabState) -> str:
    return next(directories_of(workspace, tab), "/")


def tabs_in(workspace: Workspace, repository: Repository, tree: Tree) -> list[TabState]:
    return [
        tab
        for tab in places(workspace)
        if any(repository.holding(it) == tree for it in directories_of(workspace, tab))
    ]


def agents_in(workspace: Workspace, repository: Repository, tree: Tree) -> list[Agent]:
    tabs = tabs_in(workspace, repository, tree)
    return [agent for tab in tabs for agent in workspace.agents.live_in(tab.wire.id)]
