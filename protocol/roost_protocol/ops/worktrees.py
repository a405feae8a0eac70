"""Ops on a repository's worktrees. Each finds the repository by `tab_id`, or else by `cwd`."""

from roost_protocol.ops.table import Body, Id, Name, Params, PathText, op
from roost_protocol.shapes import Shape


class Worktree(Shape):
    path: str
    # "" on a detached HEAD.
    branch: str
    base: str
    ahead: int
    behind: int
    # How many files have uncommitted changes or are untracked.
    unsaved: int
    tabs: list[str]
    agents: list[str]
    # The branches of the other worktrees, and its base, that it would conflict with.
    conflicts: list[str]
    is_main: bool = False
    # The main checkout's path.
    repository: str = ""


class Worktrees(Shape):
    worktrees: list[Worktree]
    warnings: list[str] = []


@op("worktree.list", Worktrees, read_only=True)
class WorktreeList(Params):
    """With neither `tab_id` nor `cwd`, those of every repository that a tab is in."""

    tab_id: Id = ""
    cwd: PathText = ""


class Merged(Shape):
    base: str
    commit: str
    # 0 if the base already had it all.
    commits: int


@op("worktree.merge", Merged)
class WorktreeMerge(Params):
    """Merge a branch into its base. A refusal, such as `conflict`, changes nothing."""

    branch: Name
    tab_id: Id = ""
    cwd: PathText = ""
    squash: bool = False
    message: Body = ""
    # A local branch, in place of its base.
    into: Name = ""


class Handover(Shape):
    # Null if no agent runs in that worktree.
    tab_id: str | None
    prompt: str


@op("worktree.handover", Handover, read_only=True)
class WorktreeHandover(Params):
    """The prompt that asks a branch's agent to settle its conflict with the base. None is sent."""

    branch: Name
    tab_id: Id = ""
    cwd: PathText = ""
    into: Name = ""


class Removed(Shape):
    # "" if only the branch was left.
    path: str
    # What `force` threw away, in words.
    dropped: list[str]


@op("worktree.remove", Removed)
class WorktreeRemove(Params):
    """Remove a worktree and its branch. It is refused with `busy` or `would-lose`."""

    branch: Name
    tab_id: Id = ""
    cwd: PathText = ""
    force: bool = False
