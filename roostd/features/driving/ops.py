"""The ops on prompts and turns."""

import trio
from msgspec import structs

from roost_protocol import RoostError, events
from roost_protocol.ops import turns as ops
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.shapes import Turn
from roostd.core.agent import Agent, State
from roostd.core.workspace import is_seat
from roostd.daemon.feature import Context, handler
from roostd.features.driving import looking
from roostd.features.driving.drafts import Drafts
from roostd.features.driving.queueing import Senders
from roostd.features.driving.receipts import Receipts
from roostd.features.driving.sight import present_agent
from roostd.features.driving.typing import Typist
from roostd.terminal import processes

# For the brief states between a signal and its twin, which no event ends.
SETTLE_SECONDS = 0.02
# No event tells of the exit of an agent that is inactive already.
UNOWNED_SECONDS = 0.5


class Driving:
    def __init__(self, context: Context, drafts: Drafts, receipts: Receipts) -> None:
        self._drafts, self._receipts = drafts, receipts
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._terminals, self._reply_to = context.terminals, context.reply_to
        self._senders: dict[str, Senders] = {}
        self._changed: dict[str, trio.Event] = {}
        listen = context.reactor.listen
        listen(events.TurnChanged, lambda it, host: self._wake(it.turn.tab_id))
        listen(events.AgentReportChanged, lambda it, host: self._wake(it.tab_id))
        listen(events.TabClosed, self._on_closed)

    @handler
    async def prompt(self, params: ops.TabPrompt) -> ops.TurnNumber:
        tab_id, agent = self._subject(params.tab_id)
        if tab_id in self._workspace.seats:
            where = self._workspace.whereabouts(tab_id)
            raise RoostError(
                "not-supported", f"{tab_id} cannot be typed into, so nothing was typed. {where}"
            )
        try:
            live = self._terminals.live(tab_id)
            if tab_id not in self._senders:
                typist = Typist(self._reactor, live, self._drafts, self._receipts)
                self._senders[tab_id] = Senders(
                    live, looking.Lookout(live, self._drafts), typist, self._workspace
                )
            turn = await self._senders[tab_id].deliver(params, agent)
        except RoostError as error:
            raise (
                self._gone(tab_id, agent, error.code) if error.code == "not-found" else error
            ) from None
        return ops.TurnNumber(turn)

    @handler
    async def turns(self, params: ops.TabTurns) -> ops.Turns:
        tab_id, agent = self._subject(params.tab_id)
        kept = self._kept(tab_id, agent)
        return ops.Turns([await self._whole(t) if t.number == params.reply_of else t for t in kept])

    @handler
    async def current(self, params: ops.TurnCurrent) -> ops.TurnNumber:
        tab_id, agent = self._subject(params.tab_id)
        if agent is None and (guests := self._workspace.guests_of(tab_id)):
            refs = ", ".join(guest.ref for guest in guests)
            raise RoostError("ambiguous-target", f"tab {tab_id} shows tmux: name an agent ({refs})")
        while live := self._terminals.running.get(tab_id):
            with self._reactor.apply(tab_id):
                queued = tab_id in self._senders and self._senders[tab_id].busy
                if not queued and not (live.agent and live.agent.terminal.stirred_at):
                    break
            await trio.sleep(SETTLE_SECONDS)
        coming = max((turn.number for turn in self._kept(tab_id, None)), default=0) + 1
        return ops.TurnNumber(max((t.number for t in self._kept(tab_id, agent)), default=coming))

    @handler
    async def wait(self, params: ops.TurnWait) -> ops.TurnResult:
        (tab_id, agent), number = self._subject(params.tab_id), params.turn
        while not self._reactor.stopping:
            turn = self._workspace.turns.find(tab_id, number)
            if turn and turn.outcome and not self._may_go_on(turn):
                return ops.TurnResult(await self._whole(turn))
            if turn is None and any(number <= it.number for it in self._kept(tab_id, None)):
                raise RoostError(
                    "invalid-param", f"turn {number} of tab {tab_id} is no longer kept"
                )
            if turn is None and ((agent and agent.end) or self._has_left(tab_id)):
                raise self._gone(tab_id, agent, "no-agent")
            patience = float("inf") if turn else UNOWNED_SECONDS
            with trio.move_on_after(SETTLE_SECONDS if turn and turn.outcome else patience):
                await self._changed.setdefault(tab_id, trio.Event()).wait()
        raise RoostError("shutting-down", "the daemon is stopping")

    @handler
    def find_closed(self, params: ops.TabFindClosed) -> ops.Found:
        named = (it for it in self._workspace.agents.by_id.values() if it.tab_name == params.name)
        closed = (agent.tab_id for agent in named if agent.tab_id not in self._workspace.tabs)
        return ops.Found(max(closed, key=int, default=None))

    def _gone(self, tab_id: str, agent: Agent | None, code: str) -> RoostError:
        last = agent or self._workspace.agents.newest_in(tab_id)
        status = last and last.exit_status
        how = "" if status is None else f" with exit status {status}; see `roost read {tab_id}`"
        return RoostError(
            code, f"{tab_id if is_seat(tab_id) else f'the agent in tab {tab_id}'} has gone{how}"
        )

    def _subject(self, name: str) -> tuple[str, Agent | None]:
        """The tab's id, and the agent too if that is what was named."""
        agent = self._workspace.agent_named(name)
        return (agent.tab_id, agent) if agent and Ref.parse(name).agent_id else (name, None)

    def _kept(self, tab_id: str, agent: Agent | None) -> list[Turn]:
        return [it for it in self._workspace.turns.of(tab_id) if not agent or it.agent == agent.ref]

    async def _whole(self, turn: Turn) -> Turn:
        return structs.replace(turn, reply=await self._reply_to(turn.tab_id, turn.number))

    def _has_left(self, tab_id: str) -> bool:
        """Whether the tab's last agent has exited, with no other on its way."""
        if (live := self._terminals.running.get(tab_id)) is None:
            return tab_id not in self._workspace.seats
        if live.agent:
            return live.agent.state is State.ENDED
        last = self._workspace.agents.newest_in(tab_id)
        exited = last and last.watched and not processes.is_alive(last.watched)
        return bool(exited) and not looking.may_be_starting(live)

    def _may_go_on(self, turn: Turn) -> bool:
        """After a Stop the agent says `working` for a moment more, or on if a hook blocked it."""
        live = self._terminals.running.get(turn.tab_id)
        agent = present_agent(live) if live and live.tab.turn_count == turn.number else None
        working = agent and agent.terminal.state == "working" and not agent.terminal.stirred_at
        return bool(working) and turn.outcome == "done"

    def _wake(self, tab_id: str) -> None:
        if (changed := self._changed.pop(tab_id, None)) is not None:
            changed.set()

    def _on_closed(self, closed: events.TabClosed, host: str) -> None:
        if host == LOCAL:
            self._senders.pop(closed.tab_id, None)
            self._drafts.forget(closed.tab_id)
            self._receipts.forget(closed.tab_id)
            self._wake(closed.tab_id)
