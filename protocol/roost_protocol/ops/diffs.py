"""The op that tells what an agent has changed."""

from typing import Literal

from roost_protocol.ops.table import Count, Id, Params, op
from roost_protocol.shapes import Shape


class FileChange(Shape):
    """Names and patches are a repository's text: make them plain before showing them."""

    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    added: int
    removed: int
    old_path: str | None = None
    binary: bool = False
    # As `git diff` prints it, with its header. Left out with `stat`.
    patch: str | None = None
    # Why the patch is missing or not whole.
    cut: str | None = None
    # With `exact`, in place of `patch`.
    exact_patch: bytes | None = None


class Diff(Shape):
    root: str
    # What it is compared with, in words.
    base: str
    files: list[FileChange]
    # The tab's turns that have a diff, oldest first.
    turns: list[int]
    turn: int | None = None
    # The other agents that worked in this checkout during that turn.
    shared_with: list[str] = []
    warnings: list[str] = []
    # How many more files have changed than a reply can list.
    unlisted: int = 0


@op("diff.get", Diff, read_only=True, about_agents=True)
class DiffGet(Params):
    """All that an agent's checkout has changed since its base, or what changed during one turn.

    Turn 0 is the newest. With `exact`, patches are the bytes that `git apply` takes, binary too.
    """

    tab_id: Id
    turn: Count | None = None
    stat: bool = False
    exact: bool = False
