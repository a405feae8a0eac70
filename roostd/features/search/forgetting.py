"""`replies.forget`, and the sweep that holds what is kept to its limits."""

import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from roost_protocol import RoostError, events
from roost_protocol.ops.history import Forgot, RepliesForget
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.shapes import Turn
from roostd import settings
from roostd.core.agent import Agent
from roostd.daemon.feature import Context, StoredReplies, handler
from roostd.features.search import retention
from roostd.system.loop import Debounce

log = logging.getLogger(__name__)

SWEEP_SECONDS = 3600
TURNS_BETWEEN_SWEEPS = 200
# A sweep reads every turn, so a flood of turns shares one.
GATHER_SECONDS = 2.0
# By then our copy of a host's inbox has been saved without what the host forgot.
HOST_COPY_SECONDS = 5.0


class Forgetter:
    def __init__(self, context: Context, replies: StoredReplies) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._replies, self._turns_since_sweep = replies, 0
        loop = context.reactor.loop
        self._next_sweep = Debounce(loop, SWEEP_SECONDS, self._start_sweep)
        self._sweep_soon = Debounce(loop, GATHER_SECONDS, self._start_sweep)
        self._scrub_soon = Debounce(loop, HOST_COPY_SECONDS, partial(self._start, replies.scrub))
        context.reactor.listen(events.TurnChanged, self._on_turn)
        context.reactor.listen(events.Forgotten, self._on_forgotten)
        context.on_started(self._start_sweep)

    @handler
    async def forget(self, params: RepliesForget) -> Forgot:
        if params.everything == bool(params.tab_id):
            raise RoostError("invalid-param", "give either a `tab_id` or `everything`")
        with self._reactor.apply(params.tab_id):
            agents, turns = self._named(params.tab_id)
            ended = [turn for turn in turns if turn.outcome]
            for turn in ended:
                self._forget_turn(turn)
            for agent in agents:
                self._forget_agent(agent)
            self._workspace.changes.emit(events.Forgotten([agent.ref for agent in agents]))
        await self._replies.scrub()
        return Forgot(len(agents), len(ended))

    def _named(self, name: str) -> tuple[list[Agent], list[Turn]]:
        """With no name, all of them."""
        agents, turns = self._workspace.agents.by_id.values(), self._workspace.turns
        if not name:
            return list(agents), turns.all()
        agent = self._workspace.agent_named(name)
        if agent and Ref.parse(name).agent_id:
            return [agent], [it for it in turns.of(agent.tab_id) if it.agent == agent.ref]
        return [it for it in agents if it.tab_id == name], turns.of(name)

    def _forget_turn(self, turn: Turn) -> None:
        """A tab's newest stays, without its words, since waits count on from it."""
        place = self._workspace.find_place(turn.tab_id)
        is_newest = place is not None and place.turn_count == turn.number
        self._workspace.turns.forget(turn, keep_outline=is_newest)

    def _forget_agent(self, agent: Agent) -> None:
        workspace = self._workspace
        workspace.agents.forget_screen(agent)
        if (place := workspace.find_place(agent.tab_id)) and place.agent_id in ("", agent.id):
            workspace.clear_notification(place)
            if agent.end and place.agent_id:
                self._reactor.status(place).release(agent)
        if agent.end:
            workspace.agents.forget(agent)

    def _on_turn(self, changed: events.TurnChanged, host: str) -> None:
        self._turns_since_sweep += host == LOCAL and bool(changed.turn.outcome)
        if self._turns_since_sweep >= TURNS_BETWEEN_SWEEPS:
            self._sweep_soon.request()

    def _on_forgotten(self, forgotten: events.Forgotten, host: str) -> None:
        if host != LOCAL:
            self._scrub_soon.request()

    def _start_sweep(self) -> None:
        self._turns_since_sweep = 0
        self._next_sweep.postpone()
        if self._workspace.turns.all() and not self._reactor.saver.error:
            self._start(self._sweep)

    async def _sweep(self) -> None:
        sizes, days = await self._replies.sizes(), settings.load().number("keep-replies-days")
        with self._reactor.apply(can_wait=True):
            for turn in retention.expired(self._workspace.turns.all(), sizes, days, time.time()):
                self._forget_turn(turn)

    def _start(self, job: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                if not self._reactor.stopping:
                    await job()
            except RoostError as error:
                log.warning("%s", error.message)

        self._reactor.loop.spawn(run)
