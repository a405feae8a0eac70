"""Ask each host for the worktrees of the repositories that its tabs are in."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL, Ref
from roostd.ui import model
from roostd.ui.stage import Stage


class Tree(NamedTuple):
    host: str
    # The path of its repository's main checkout.
    repository: str
    facts: Json

    @property
    def key(self) -> tuple[str, str]:
        return self.host, self.facts["path"]

    @property
    def branch(self) -> str:
        return str(self.facts["branch"])

    @property
    def tabs(self) -> list[str]:
        return [self.ref(tab) for tab in self.facts["tabs"]]

    def ref(self, tab_id: str) -> str:
        return str(Ref(self.host, Ref.parse(tab_id).name))


class Listing:
    def __init__(self, stage: Stage, changed: Callable[[], None]) -> None:
        self._stage, self._changed = stage, changed
        # By host and repository. A slow host holds up no other.
        self._trees: dict[tuple[str, str], list[Tree]] = {}
        # The tab by which each was found, and the directory that it was in then.
        self._found_by: dict[tuple[str, str], tuple[str, str]] = {}
        self._troubles: dict[str, list[str]] = {}
        self._asked: set[str] = set()
        self._again = False

    @property
    def trees(self) -> list[Tree]:
        return [tree for trees in self._trees.values() for tree in trees]

    @property
    def troubles(self) -> list[str]:
        return list(dict.fromkeys(it for said in self._troubles.values() for it in said))

    @property
    def loading(self) -> bool:
        return bool(self._asked)

    def reload(self) -> None:
        self._again = self.loading
        if self._again:
            return
        self._troubles = {}
        stage, asks = self._stage, dict[object, tuple[str, Json]]()
        for tab in filter(None, (stage.tab, *stage.link.fleet.tabs.values())):
            if (repository := model.repository_of(tab)) or tab is stage.tab:
                asks.setdefault((tab["host"], repository), (tab["ref"], {"tab_id": tab["ref"]}))
        # One stays listed when its last tab is closed, as it must be for a removal.
        for host, repository in self._trees:
            if host == LOCAL:
                asks.setdefault((host, repository), (repository, {"cwd": repository}))
        for name, where in asks.values():
            self._asked.add(name)
            tab = stage.link.fleet.tabs.get(where.get("tab_id", ""), {"host": LOCAL, "cwd": ""})
            arrived = partial(self._arrived, name, tab["host"], tab["cwd"])
            stage.link.request("worktree.list", arrived, partial(self._refused, name), **where)

    def address_of(self, tree: Tree) -> Json | None:
        """The params that name its repository. A tab that has moved would name another one."""
        if tree.host == LOCAL:
            return {"cwd": tree.repository}
        ref, cwd = self._found_by[tree.host, tree.repository]
        tab = self._stage.link.fleet.tabs.get(ref)
        return {"tab_id": ref} if tab and tab["cwd"] == cwd else None

    def _arrived(self, name: str, host: str, cwd: str, result: Json) -> None:
        if found := result["worktrees"]:
            repository = found[0]["repository"]
            self._trees[host, repository] = [Tree(host, repository, it) for it in found]
            self._found_by[host, repository] = name, cwd
        self._settle(name, result.get("warnings", []))

    def _refused(self, name: str, code: str, why: str) -> None:
        # The focused tab is asked on the chance that it is in a repository.
        self._settle(name, [] if code == "no-repository" else [why])

    def _settle(self, name: str, troubles: list[str]) -> None:
        self._asked.discard(name)
        self._troubles[name] = troubles
        if self._again and not self._asked:
            self.reload()
        self._changed()
