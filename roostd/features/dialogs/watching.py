"""Keep the core told of each waiting agent's menu, and of keys that may have answered it."""

from dataclasses import dataclass
from functools import partial
from time import monotonic

from roost_protocol import events
from roost_protocol.ref import LOCAL
from roostd.core.agent import State
from roostd.core.signals.menu import take_menu
from roostd.daemon.feature import Context, LiveTab
from roostd.features.dialogs import rules, sight

# A menu that is still there this long after such a key is offered again, with a new id.
AFTER_KEY_SECONDS = 1.0


@dataclass
class Recent:
    """What is known of a tab only while this daemon runs."""

    # The dialog on its screen, and since when.
    shown: str = ""
    shown_at: float = 0.0
    # How often a client has typed in it, and when a key last came that may answer.
    keys: int = 0
    touched_at: float = 0.0
    # The dialog that we are pressing keys for.
    answering: str = ""
    look_is_due: bool = False


class Watcher:
    def __init__(self, context: Context) -> None:
        self._reactor, self._running = context.reactor, context.terminals.running
        self._recent: dict[str, Recent] = {}
        context.terminals.on_settled.append(self.look)
        context.terminals.on_typed.append(self._on_typed)
        context.reactor.listen(events.AgentReportChanged, self._on_report)
        context.reactor.listen(events.TabClosed, self._on_closed)

    def recent(self, live: LiveTab) -> Recent:
        return self._recent.setdefault(live.id, Recent())

    def look(self, live: LiveTab) -> None:
        agent = live.agent
        if not (agent and agent.state is State.WAITING and agent.dialogs):
            return
        recent, first = self.recent(live), agent.dialogs[0]
        if recent.answering:
            return
        wait = recent.touched_at + AFTER_KEY_SECONDS - monotonic()
        if first.was_left and wait > 0:
            self._look_in(live, wait)
            return
        found = sight.look(live)
        take_menu(live.status(), agent, found.seen if found else None)
        shown = agent.name_of(agent.dialogs[0]) if agent.dialogs[0].options else ""
        if shown != recent.shown:
            recent.shown, recent.shown_at = shown, monotonic()

    def note_touched(self, live: LiveTab) -> None:
        agent = live.agent
        if agent and agent.dialogs and agent.dialogs[0].drawn:
            agent.dialogs[0].was_left, self.recent(live).touched_at = True, monotonic()
            self._reactor.workspace.agents.save(agent)

    def _on_typed(self, live: LiveTab, keys: bytes) -> None:
        if live.tab.wire.agent_lifecycle == "waiting":
            self.recent(live).keys += keys not in (b"\x1b[I", b"\x1b[O")
            if rules.may_answer(keys):
                self.note_touched(live)

    def _on_report(self, changed: events.AgentReportChanged, host: str) -> None:
        """A hook may come after its dialog was drawn."""
        live = self._running.get(changed.tab_id) if host == LOCAL else None
        if live and changed.agent_lifecycle == "waiting":
            live.settle_soon()

    def _on_closed(self, closed: events.TabClosed, host: str) -> None:
        if host == LOCAL:
            self._recent.pop(closed.tab_id, None)

    def _look_in(self, live: LiveTab, seconds: float) -> None:
        if not (recent := self.recent(live)).look_is_due:
            recent.look_is_due = True
            self._reactor.loop.call_later(seconds, partial(self._look_again, live, recent))

    def _look_again(self, live: LiveTab, recent: Recent) -> None:
        recent.look_is_due = False
        with self._reactor.apply(live.id, can_wait=True):
            if not (live.closed or self._reactor.stopping):
                self.look(live)
