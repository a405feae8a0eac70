"""What each branch is measured from, and is merged into."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from roostd.git.recent import Recent
from roostd.git.repository import HEADS, REMOTES, Config, commit_of, full_name, short_name
from roostd.git.run import git

# In a branch's section of the repository's config, so that git renames and deletes it too.
BASE_KEY = "branch.{}.roostBase"
USUAL_TRUNKS = ("main", "master", "trunk")
ORIGIN = f"{REMOTES}origin/"
MAX_REMEMBERED_PARTINGS = 512
_FORMAT = "--format=%(refname) %(objectname) %(symref) %(upstream)"


class Ref(NamedTuple):
    tip: str = ""
    # The ref that a symbolic one stands for.
    target: str = ""
    upstream: str = ""


class Parting(NamedTuple):
    # Such as "main" or "origin/main". "HEAD" if there is nothing else to compare with.
    name: str
    # Where the two parted. Before the first commit, the empty tree.
    commit: str


_partings = Recent[tuple[str, ...], str](MAX_REMEMBERED_PARTINGS)


@dataclass
class Bases:
    """Of the branches that `bases_of` was asked about. Refs go by their full names."""

    root: str
    config: Config
    recorded: dict[str, str]
    refs: dict[str, Ref]

    @property
    def trunk(self) -> str:
        """The default branch, or "" if nothing says which that is."""
        return next((it for it in self.likely_trunks() if it in self.refs), "")

    def likely_trunks(self) -> list[str]:
        remote = self.refs.get(f"{ORIGIN}HEAD", Ref()).target
        names = filter(None, (self.config.get("init.defaultBranch"), *USUAL_TRUNKS))
        said = [HEADS + remote.removeprefix(ORIGIN), remote] if remote else []
        return [*said, *(HEADS + name for name in names)]

    def of(self, branch: str) -> str:
        """Its recorded base, or if that is gone, the trunk. "" for the trunk itself."""
        if (recorded := self.recorded.get(branch, "")) in self.refs:
            return recorded
        return "" if self.trunk == HEADS + branch else self.trunk

    def tip_of(self, ref: str) -> str:
        return self.refs.get(ref, Ref()).tip

    def upstream_of(self, ref: str) -> str:
        upstream = self.refs.get(ref, Ref()).upstream
        return upstream if upstream in self.refs else ""

    async def parting(self, branch: str, head: str) -> Parting:
        """What a checkout's changes are measured from. A trunk's are what it has not pushed."""
        if not head:
            return Parting("HEAD", hashlib.new(self.config.algorithm, b"tree 0\0").hexdigest())
        base = self.of(branch)
        # A local base may lag behind its upstream, on which the branch may have been rebased.
        refs = list(filter(None, (base, self.upstream_of(base or HEADS + branch))))
        commit = await self._merge_base(head, *map(self.tip_of, refs)) if refs else ""
        return Parting(short_name(refs[0]), commit) if commit else Parting("HEAD", head)

    async def _merge_base(self, head: str, *tips: str) -> str:
        if head in tips:
            return head
        if not (commit := _partings.get(key := (self.root, head, *tips))):
            commit = (await git(self.root, "merge-base", head, *tips, check=False)).line
        return _partings.keep(key, commit)


async def bases_of(root: str, config: Config, branches: Iterable[str]) -> Bases:
    """Only the refs that matter are listed, since there may be thousands. One run is usual."""
    bases, asked, wanted = Bases(root, config, {}, {}), set[str](), {f"{ORIGIN}HEAD"}
    for branch in filter(None, branches):
        base = config.get(BASE_KEY.format(branch))
        if base and not _is_branch(base):
            base = await full_name(root, base)
        if base and not _is_branch(base):  # A tag or a commit.
            bases.refs[base] = Ref(await commit_of(root, base))
        bases.recorded[branch] = base
        wanted |= {HEADS + branch, base}
    while unasked := set(filter(_is_branch, wanted | {*bases.likely_trunks()})) - asked:
        # With their likely upstreams, which spares a second run.
        unasked |= {ORIGIN + it.removeprefix(HEADS) for it in unasked if it.startswith(HEADS)}
        listed = (await git(root, "for-each-ref", _FORMAT, *unasked)).line.split("\n")
        rows = (line.split(" ", 3) for line in listed)
        bases.refs |= {name: Ref(*facts) for name, *facts in rows if name in unasked}
        asked, wanted = asked | unasked, {it.upstream for it in bases.refs.values()}
    return bases


def _is_branch(ref: str) -> bool:
    return ref.startswith((HEADS, REMOTES))
