"""Each key is written in the same `apply` as the look that allows it, which no client could do."""

from time import monotonic

import trio

from roost_protocol import RoostError
from roost_protocol.ops.keys import AgentInterrupt, AgentPress, Key
from roost_protocol.ops.table import Empty
from roost_protocol.ref import Ref
from roostd.core.agent import BY_HAND, State
from roostd.core.workspace import is_seat
from roostd.daemon.feature import DONE, Context, LiveTab, handler
from roostd.features.keys.rules import bytes_of

APPLICATION_ARROWS = 1
# Two Escs that arrive together are read as one key.
BETWEEN_KEYS_SECONDS = 0.3
# Until its state follows, a second interrupt would quit some agents, and rewind others.
SETTLE_SECONDS = 2.5


class Keys:
    def __init__(self, context: Context) -> None:
        self._reactor, self._terminals = context.reactor, context.terminals
        self._workspace = context.reactor.workspace
        # By tab and turn.
        self._interrupted_at: dict[tuple[str, int], float] = {}

    @handler
    def press(self, params: AgentPress) -> Empty:
        live = self._tab_of(params.tab_id)
        agent = live.agent
        asks = agent and agent.state is State.WAITING and agent.dialogs
        if params.dialog_id != (agent.name_of(agent.dialogs[0]) if agent and asks else None):
            raise RoostError("dialog-gone", "its dialog has changed; no key was pressed")
        _press(live, params.key)
        return DONE

    @handler
    async def interrupt(self, params: AgentInterrupt) -> Empty:
        with self._reactor.apply():
            live = self._tab_of(params.tab_id)
        with self._reactor.apply(live.id):
            if not _works(live):
                raise RoostError("not-working", "the agent is not working; no key was pressed")
            if not ((brand := live.brand()) and brand.interrupt):
                raise RoostError("not-supported", "the keys that interrupt this agent are unknown")
            turn = live.tab.turn_count
            if not self._note_interrupt(live.id, turn):
                return DONE
            _press(live, brand.interrupt[0])
        for key in brand.interrupt[1:]:
            await trio.sleep(BETWEEN_KEYS_SECONDS)
            with self._reactor.apply(live.id):
                if self._reactor.stopping or not _works(live) or live.tab.turn_count != turn:
                    break
                _press(live, key)
        return DONE

    def _note_interrupt(self, tab_id: str, turn: int) -> bool:
        """False if one is under way."""
        now, known = monotonic(), self._interrupted_at.items()
        self._interrupted_at = {it: at for it, at in known if now - at < SETTLE_SECONDS}
        return self._interrupted_at.setdefault((tab_id, turn), now) is now

    def _tab_of(self, name: str) -> LiveTab:
        named = self._workspace.agent_named(name) if Ref.parse(name).agent_id else None
        tab_id = named.tab_id if named else name
        if is_seat(tab_id) or self._workspace.guests_of(tab_id):
            raise RoostError("not-supported", "keys cannot go to an agent in tmux or outside a tab")
        live = self._terminals.live(tab_id)
        agent = live.agent if live.agent and live.agent.present else None
        has_agent = live.brand() or (agent and agent.source not in BY_HAND)
        if not has_agent or (named and named is not agent):
            raise RoostError("no-agent", f"no agent has tab {tab_id}; no key was pressed")
        if live.pasting is not None:
            raise RoostError("busy", "a prompt is being typed in that tab; no key was pressed")
        return live


def _works(live: LiveTab) -> bool:
    return not live.closed and live.tab.wire.agent_lifecycle == "working"


def _press(live: LiveTab, key: Key) -> None:
    modes = live.pump.screen.input_modes()
    arrows = APPLICATION_ARROWS in modes.dec
    live.type(bytes_of(key, application_arrows=arrows, kitty_flags=modes.kitty_flags))
