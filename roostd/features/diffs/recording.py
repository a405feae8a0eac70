"""Takes a snapshot as each turn begins and ends. No hook waits for one."""

import os
import time
from collections.abc import Awaitable, Callable
from functools import partial

import trio

from roost_protocol import RoostError, events
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import Turn
from roostd.core.turns import key_of
from roostd.core.workspace import is_seat
from roostd.daemon.feature import Context
from roostd.features.diffs.comparing import reasons_in
from roostd.features.diffs.directories import Directories
from roostd.features.diffs.keeping import Keeper, TurnDiff
from roostd.git.names import spelled
from roostd.git.repository import likely_root
from roostd.git.snapshots import Snapshot, snapshot
from roostd.git.survey import MAX_WARNINGS

MAX_PENDING_SNAPSHOTS = 64
MAX_SHARERS = 20
BEGAN_UNSEEN = "it began while the daemon was not running"
ENDED_UNSEEN = "it ended while the daemon was not running, so later edits may be included"
ONLY_ITS_END = "its start was not seen, so this is all since the turn before it"


class Recorder:
    def __init__(self, context: Context, directories: Directories, keeper: Keeper) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._directories, self._keeper, self._records = directories, keeper, keeper.records
        self._pending: dict[trio.Event, TurnDiff] = {}
        # Until then, what we hear of happened while no daemon ran.
        self._has_started = False
        for record in self._records.values():
            if not (record.before or record.problem):
                record.problem = "the daemon stopped as it began"
        context.reactor.listen(events.TurnChanged, self._on_turn)
        context.on_started(self._start)

    async def wait_ready(self, record: TurnDiff) -> None:
        while taking := [done for done, it in self._pending.items() if it is record]:
            await taking[0].wait()

    def _start(self) -> None:
        self._has_started = True
        for record in list(self._records.values()):
            turn = self._workspace.turns.find(record.tab_id, record.number)
            if turn and turn.outcome and not (record.after or record.problem):
                _warn(record, [ENDED_UNSEEN])
                self._end(record, turn)

    def _on_turn(self, changed: events.TurnChanged, host: str) -> None:
        if host != LOCAL:
            return
        turn = changed.turn
        record = self._records.get(key_of(turn.tab_id, turn.number))
        if turn.outcome:
            if record and record.ended_at is None and self._has_started:
                self._end(record, turn)
        elif record:  # It goes on after all.
            record.ended_at, record.after = None, ""
            self._meet_others(record)
        else:
            self._begin(turn)

    def _begin(self, turn: Turn) -> None:
        tab = self._workspace.find_place(turn.tab_id)
        directory = self._directories.of_tab(tab) if tab else ""
        if not (root := likely_root(directory)):
            return
        agent = self._workspace.agents.by_id.get((turn.agent or "").removeprefix("@"))
        if agent and not self._directories.of_agent(agent):
            self._directories.note(agent, directory)  # It has no hooks to say so.
        record = TurnDiff(turn.tab_id, turn.number, turn.agent or "", os.fsencode(root))
        self._keeper.add(record)
        self._meet_others(record)
        by_now = self._workspace.turns.find(turn.tab_id, turn.number)
        if not self._has_started:
            record.problem = BEGAN_UNSEEN
        elif by_now and by_now.ended_at == turn.started_at:
            self._follow_last(record)
        else:
            self._spawn(record, partial(self._take_before, record, turn.started_at))

    def _follow_last(self, record: TurnDiff) -> None:
        last = self._records.get(key_of(record.tab_id, record.number - 1))
        if last and last.after and last.root == record.root:
            record.before, record.common_dir = last.after, last.common_dir
            record.left_out = dict(last.left_out)
            _warn(record, [ONLY_ITS_END])
        else:
            record.problem = "only its end was seen"

    def _end(self, record: TurnDiff, turn: Turn) -> None:
        record.ended_at = turn.ended_at
        tab = self._workspace.find_place(turn.tab_id)
        root = likely_root(self._directories.of_tab(tab)) if tab else ""
        if root and os.fsencode(root) != record.root:
            _warn(record, [f"the agent moved to {root}; what it changed there is not shown"])
        self._keeper.save(record)
        self._spawn(record, partial(self._take_after, record, turn.ended_at))

    def _meet_others(self, record: TurnDiff) -> None:
        for agent in self._workspace.agents.live.values():
            other = self._records.get(key_of(agent.tab_id, agent.open_turn))
            if other and other.root == record.root and other.agent != record.agent:
                for one, sharer in ((record, other), (other, record)):
                    names = dict.fromkeys([*one.shared_with, self._label(sharer)])
                    one.shared_with = list(names)[:MAX_SHARERS]
                self._keeper.save(other)
        self._keeper.save(record)

    def _label(self, record: TurnDiff) -> str:
        turn = self._workspace.turns.find(record.tab_id, record.number)
        where = "" if is_seat(record.tab_id) else f" in tab {record.tab_id}"
        return f"{turn.source if turn else 'agent'} {record.agent}{where}"

    def _spawn(self, record: TurnDiff, take: Callable[[float], Awaitable[None]]) -> None:
        if len(self._pending) >= MAX_PENDING_SNAPSHOTS:
            record.problem = f"{MAX_PENDING_SNAPSHOTS} other snapshots were being taken"
            return
        self._pending[done := trio.Event()] = record
        asked_at = time.monotonic()

        async def run() -> None:
            try:
                await take(asked_at)
            except RoostError as error:
                record.problem = spelled(error.message)
            finally:
                del self._pending[done]
                done.set()
            with self._reactor.apply(can_wait=True):
                self._keeper.save(record)
            self._keeper.tidy_soon()

        self._reactor.loop.spawn(run)

    async def _take_before(self, record: TurnDiff, began: float, since: float) -> None:
        record.before = (await self._take(record, since, began)).tree

    async def _take_after(self, record: TurnDiff, ended: float | None, since: float) -> None:
        taken = await self._take(record, since, None)
        if record.ended_at == ended:  # Else it has gone on.
            record.after = taken.tree
            _warn(record, taken.survey.warnings)

    async def _take(self, record: TurnDiff, since: float, as_of: float | None) -> Snapshot:
        taken = await snapshot(os.fsdecode(record.root), since, as_of)
        record.common_dir = os.fsencode(taken.survey.place.common_dir)
        record.left_out = record.left_out | reasons_in(taken)
        if taken.wound_back:
            first, *rest = sorted(taken.wound_back)
            names = first + f" and {len(rest)} more" * bool(rest)
            _warn(record, [f"{names} changed just as the turn began: earlier edits may show too"])
        return taken


def _warn(record: TurnDiff, warnings: list[str]) -> None:
    record.warnings = list(dict.fromkeys([*record.warnings, *map(spelled, warnings)]))[
        :MAX_WARNINGS
    ]
