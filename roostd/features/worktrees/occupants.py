"""Which tabs, and which agents outside any tab, are in a worktree."""

import os
from collections.abc import Iterator

from roost_protocol.shapes import Checkout
from roostd.core.agent import Agent
from roostd.core.model import TabState
from roostd.core.workspace import Workspace
from roostd.features.worktrees.trees import Repository, Tree, is_within
from roostd.git.repository import likely_root
from roostd.terminal import processes


def places(workspace: Workspace) -> list[TabState]:
    return [*workspace.tabs.values(), *workspace.seats.values()]


def directories_of(workspace: Workspace, tab: TabState) -> Iterator[str]:
    """The likeliest first. An agent may work elsewhere than its shell, and a shell may not say."""

    def named() -> Iterator[str | None]:
        begun_in = [it.session.cwd for it in workspace.agents.live_in(tab.wire.id)]
        # That follows the agent's hooks, while a session keeps the directory where it began.
        if any(begun_in) and (checkout := tab.wire.checkout) and _has_moved_to(checkout, begun_in):
            yield checkout.root
        yield from begun_in
        if process := tab.seat.process if tab.seat else tab.child:
            yield processes.cwd_of(process.pid)
        yield tab.wire.cwd

    return (os.path.realpath(it) for it in named() if it and it.startswith("/") and "\0" not in it)


def _has_moved_to(checkout: Checkout, begun_in: list[str]) -> bool:
    """In a submodule or a nested clone, an agent is still in the checkout around that."""
    is_own_repository = checkout.root == checkout.repository
    around = filter(None, map(likely_root, begun_in))
    is_nested = is_own_repository and any(is_within(checkout.root, it) for it in around)
    return not is_nested and os.path.isdir(checkout.root)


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
