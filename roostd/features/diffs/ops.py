"""`diff.get`."""

import os

from roost_protocol import RoostError
from roost_protocol.ops.diffs import Diff, DiffGet
from roost_protocol.ref import Ref
from roostd.core.workspace import Workspace
from roostd.daemon.feature import handler
from roostd.features.diffs.comparing import (
    Changed,
    Trees,
    changes_between,
    describe,
    reasons_in,
    since_base,
)
from roostd.features.diffs.directories import Directories
from roostd.features.diffs.keeping import Keeper, TurnDiff
from roostd.features.diffs.recording import Recorder
from roostd.git.names import spelled
from roostd.git.repository import config_of, likely_root
from roostd.git.snapshots import objects_env, snapshot
from roostd.git.survey import rules_of

MAX_NAMED_TURNS = 10


class DiffOps:
    def __init__(
        self, workspace: Workspace, directories: Directories, keeper: Keeper, recorder: Recorder
    ) -> None:
        self._workspace, self._directories = workspace, directories
        self._keeper, self._recorder = keeper, recorder

    @handler
    async def get(self, params: DiffGet) -> Diff:
        directory, records = self._subject(params.tab_id)
        diff = Diff("", "", [], [it.number for it in records if not it.problem])
        try:
            if params.turn is None:
                trees, changes = await self._since_base(diff, directory)
            else:
                trees, changes = await self._during(diff, _chosen(records, params.turn))
            diff.files = await describe(
                trees, changes, "stat" if params.stat else "exact" if params.exact else "shown"
            )
        except RoostError as error:
            raise RoostError(error.code, spelled(error.message)) from None
        finally:
            self._keeper.tidy_soon()
        if more := len(changes) - len(diff.files):
            diff.unlisted = more
            diff.warnings.append(f"{more:,} more files have changed than can be listed")
        return diff

    def _subject(self, name: str) -> tuple[str, list[TurnDiff]]:
        """Its directory, and its turns."""
        workspace, is_agent = self._workspace, bool(Ref.parse(name).agent_id)
        if not is_agent and (guests := workspace.guests_of(name)):
            if len(guests) > 1:
                refs = ", ".join(guest.ref for guest in guests)
                raise RoostError("ambiguous-target", f"tab {name} shows tmux: name one of {refs}")
            return self._subject(guests[0].ref)
        agent = workspace.agent_named(name)
        tab = workspace.find_place(agent.tab_id if agent else name)
        its_own = self._directories.of_agent(agent) if agent and (is_agent or not tab) else ""
        records = [
            it
            for it in self._keeper.records.values()
            if name == (it.agent if is_agent else it.tab_id)
            if workspace.turns.find(it.tab_id, it.number)
        ]
        return its_own or (self._directories.of_tab(tab) if tab else ""), records

    async def _since_base(self, diff: Diff, directory: str) -> tuple[Trees, list[Changed]]:
        if not directory:
            raise RoostError("not-found", "its tab has closed, and its directory is not known")
        # The agent may have removed the folder that it was in.
        root = likely_root(directory) if os.path.isdir(directory) else self._root_above(directory)
        taken = await snapshot(root or directory)
        base, trees = await since_base(taken)
        diff.root, diff.base = spelled(trees.directory), spelled(base)
        diff.warnings = list(map(spelled, taken.survey.warnings))
        return trees, await changes_between(trees)

    def _root_above(self, directory: str) -> str:
        """Not if it was a worktree, whose changes those of a checkout above it are not."""
        roots = {os.fsdecode(it.root) for it in self._keeper.records.values()}
        above = [root for root in roots if f"{directory}/".startswith(f"{root}/")]
        root = max(above, key=len, default="")
        return root if root and root == likely_root(directory) else ""

    async def _during(self, diff: Diff, record: TurnDiff) -> tuple[Trees, list[Changed]]:
        await self._recorder.wait_ready(record)
        if record.problem:
            raise RoostError("failed", f"turn {record.number} has no diff: {record.problem}")
        root, common_dir = os.fsdecode(record.root), os.fsdecode(record.common_dir)
        diff.root, diff.base = spelled(root), f"the start of turn {record.number}"
        diff.turn, diff.shared_with = record.number, record.shared_with
        diff.warnings, after, left_out = list(record.warnings), record.after, record.left_out
        if not after:
            taken = await snapshot(root)
            after, left_out = taken.tree, left_out | reasons_in(taken)
            diff.warnings += ["the turn has not ended", *map(spelled, taken.survey.warnings)]
        if not os.path.isdir(common_dir):
            raise RoostError("not-found", f"the repository of {root} is gone")
        directory = root if likely_root(root) == root else common_dir
        env = objects_env(common_dir) | rules_of(await config_of(directory)).env
        trees = Trees(directory, env, record.before, after, left_out)
        try:
            return trees, await changes_between(trees)
        except RoostError as error:
            if error.code != "failed":
                raise
            cause = "`git gc` has pruned what it was compared with, or the snapshots were deleted"
            problem = f"turn {record.number} can no longer be shown: {cause} ({error.message})"
            raise RoostError("failed", problem) from None


def _chosen(records: list[TurnDiff], number: int) -> TurnDiff:
    for record in reversed(records):
        if number in (0, record.number):
            return record
    if not records:
        raise RoostError("not-found", "no turn of it in a git checkout is kept")
    kept = ", ".join(str(it.number) for it in records[-MAX_NAMED_TURNS:])
    raise RoostError("not-found", f"turn {number} has no diff; the newest that do are {kept}")
