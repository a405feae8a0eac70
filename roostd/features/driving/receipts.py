"""Learn from an agent's signals which turn a prompt became, and when its box was emptied."""

from collections.abc import Mapping

from msgspec import Struct

from roost_protocol import events
from roost_protocol.ref import LOCAL
from roostd.brands import BRANDS
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.daemon.feature import Adviser, LiveTab, Occasion, Reactor
from roostd.features.driving import rules
from roostd.features.driving.drafts import Drafts

MAX_TOKENS = 32


class Receipt(Struct, omit_defaults=True):
    """Of a tab's newest prompt. It is saved, so that the next daemon can finish the job."""

    token: str
    digest: str
    is_command: bool = False
    # The tab's count of turns at our last Enter.
    entered_after: int | None = None
    # Once the agent has taken it: its turn, or 0 if it began none.
    turn: int | None = None
    # A session began after our Enter.
    restarted: bool = False


class Receipts(Adviser):
    def __init__(self, reactor: Reactor, running: Mapping[str, LiveTab], drafts: Drafts) -> None:
        self._running, self._drafts = running, drafts
        self.newest = reactor.table("prompt_receipt", Receipt)
        # For each tab's recent prompts: 0 while the text is going in, then minus the next turn's
        # number, then the turn that it began.
        self.tokens = reactor.table("prompt_tokens", dict[str, int])
        # By tab: the text that is being typed, and the agent whose hooks have carried a prompt.
        self.texts: dict[str, str] = {}
        self._quoting_agents: dict[str, str] = {}
        reactor.listen(events.TurnChanged, self._on_turn)

    def advise(self, occasion: Occasion) -> Advice:
        hook, live = occasion.hook, self._running.get(occasion.tab.wire.id)
        if live is None or hook.subagent is not None:
            return SILENCE
        if said := hook.prompt or hook.reply:
            self._drafts.note_said(live.id, said)
        receipt = self._awaited(live.id)
        if hook.moment in (Moment.START, Moment.RESTART):
            if hook.moment is Moment.START:
                self._drafts.note_taken(live)
            if receipt and receipt.entered_after is not None:
                self.newest.put(live.id, receipt).restarted = True
        elif hook.moment is Moment.PROMPT:
            if hook.prompt:
                self._quoting_agents[live.id] = occasion.agent.id
            if not rules.is_agents_own(hook.prompt):
                self._drafts.note_taken(live)
            if receipt and self._is_carried(live.id, receipt, hook.prompt):
                self.settle(live, occasion.agent.open_turn or live.tab.turn_count)
        return SILENCE

    def turn_of(self, live: LiveTab, receipt: Receipt) -> int | None:
        """Where no hook announces it, a prompt's turn is the first to begin after its Enter."""
        after = receipt.entered_after
        if receipt.turn is None and after is not None and live.tab.turn_count > after:
            if not self._announces(live):
                self.settle(live, after + 1)
        return receipt.turn

    def settle(self, live: LiveTab, turn: int) -> None:
        receipt = self.newest.put(live.id, self.newest[live.id])
        receipt.turn = turn
        self.remember(live.id, receipt.token, turn)
        self._drafts.note_taken(live)

    def remember(self, tab_id: str, token: str, turn: int) -> None:
        if token:
            tokens = self.tokens.put(tab_id, self.tokens.get(tab_id, {}))
            tokens[token] = turn
            if len(tokens) > MAX_TOKENS:
                del tokens[next(iter(tokens))]

    def forget(self, tab_id: str) -> None:
        self.newest.drop(tab_id)
        self.tokens.drop(tab_id)
        self._quoting_agents.pop(tab_id, None)

    def _awaited(self, tab_id: str) -> Receipt | None:
        return receipt if (receipt := self.newest.get(tab_id)) and receipt.turn is None else None

    def _announces(self, live: LiveTab) -> bool:
        """Whether a hook comes with each prompt. One that has left is taken to be as it was."""
        agent = live.agent
        if agent and agent.hooks and _has_prompt_event(agent.source):
            return True
        known = self._quoting_agents.get(live.id)
        return known is not None and live.tab.agent_id in (known, "")

    def _is_carried(self, tab_id: str, receipt: Receipt, prompt: str) -> bool:
        if rules.digest(prompt) == receipt.digest:
            return True
        if receipt.entered_after is None:
            return False
        return not prompt or rules.may_be_rewriting(prompt, self.texts.get(tab_id, ""))

    def _on_turn(self, changed: events.TurnChanged, host: str) -> None:
        live = self._running.get(changed.turn.tab_id) if host == LOCAL else None
        if live and not changed.turn.outcome and not self._announces(live):
            self._drafts.note_taken(live)


def _has_prompt_event(source: str) -> bool:
    return source in BRANDS and Moment.PROMPT in BRANDS[source].moments
