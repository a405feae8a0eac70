"""Which project a directory belongs to, and what a new one is called."""

import os
from collections.abc import Collection
from itertools import chain, count

from roost_protocol.limits import MAX_NAME_CHARS
from roost_protocol.shapes import Project
from roost_protocol.text import one_line
from roostd.core.workspace import Workspace, title_for
from roostd.system.checkouts import NO_CHECKOUT, Checkout, checkout_of

# Leaves room for a number, within what a request can name.
MAX_STEM_CHARS = MAX_NAME_CHARS - 8


def project_for(workspace: Workspace, cwd: str, now: float) -> Project:
    """A repository has its own, which its worktrees share. Any other place takes the first."""
    projects, repository = list(workspace.projects.values()), _checkout(cwd).repository
    name, root = _name_and_root(cwd)
    if repository:
        found = [it for it in projects if _checkout(it.cwd).repository == repository]
        found += [it for it in projects if it.name == name and not _checkout(it.cwd).repository]
    else:
        found = [it for it in projects if it.cwd == root] + projects
    if found:
        return found[0]
    return workspace.create_project(_unused(name, root, {it.name for it in projects}), root, now)


def _checkout(path: str) -> Checkout:
    """A project's directory is whatever its maker sent."""
    return checkout_of(path) if os.path.isabs(path) and "\0" not in path else NO_CHECKOUT


def _name_and_root(cwd: str) -> tuple[str, str]:
    checkout = _checkout(cwd)
    parent, git_dir = os.path.split(checkout.repository)
    if not git_dir:
        name, root = title_for(cwd), os.path.normpath(cwd)
    elif git_dir.startswith("."):
        name, root = title_for(parent), parent
    else:  # A bare repository, or a submodule.
        name, root = git_dir.removesuffix(".git"), checkout.root
    return one_line(name, MAX_STEM_CHARS), root


def _unused(name: str, root: str, taken: Collection[str]) -> str:
    """Two clones of one repository are told apart by where they are."""
    placed = one_line(f"{name} ({title_for(os.path.dirname(root))})", MAX_STEM_CHARS)
    numbered = (f"{name} {number}" for number in count(2))
    return next(it for it in chain((name, placed), numbered) if it not in taken)
