"""Look at a tab's screen a moment after it has changed, and tell the core what is there."""

from functools import partial
from time import monotonic

from roost_protocol import events
from roost_protocol.ref import LOCAL
from roostd.core.agent import State
from roostd.core.signals.screen import take_screen
from roostd.daemon.feature import Context, LiveTab
from roostd.terminal import processes

# After another signal has moved an agent, its screen may still have the last word.
SECOND_LOOK_SECONDS = 0.25


class Watcher:
    def __init__(self, context: Context) -> None:
        self._reactor, self._running = context.reactor, context.terminals.running
        self._due: set[str] = set()
        context.terminals.on_settled.append(self._look)
        context.terminals.on_typed.append(self._on_typed)
        context.reactor.listen(events.AgentReportChanged, self._on_report)

    def _look(self, live: LiveTab) -> None:
        if not ((brand := live.brand()) and brand.screen) or live.a_shell_reads():
            return
        reading = live.reading()
        seen, found = reading.sighting(), reading.best()
        if found and monotonic() - live.settled_at < found.rule.quiet_seconds:
            seen = None
            self._look_in(live, SECOND_LOOK_SECONDS)
        status, job = live.status(), processes.identify(live.pump.foreground())
        if wait := take_screen(status, brand.name, seen, job, brand.moments):
            self._look_in(live, wait)

    def _on_typed(self, live: LiveTab, keys: bytes) -> None:
        """They may close a dialog before the next look, and then none would see it go."""
        agent = live.agent
        was_seen = agent and agent.screen and agent.screen.saw_dialog
        if agent and agent.state is State.WAITING and not was_seen:
            self._look(live)

    def _on_report(self, changed: events.AgentReportChanged, host: str) -> None:
        live = self._running.get(changed.tab_id) if host == LOCAL else None
        if live and (agent := live.agent) and agent.screen and agent.present:
            self._look_in(live, SECOND_LOOK_SECONDS)

    def _look_in(self, live: LiveTab, seconds: float) -> None:
        if live.id not in self._due:
            self._due.add(live.id)
            self._reactor.loop.call_later(seconds, partial(self._look_again, live))

    def _look_again(self, live: LiveTab) -> None:
        self._due.remove(live.id)
        with self._reactor.apply(live.id, can_wait=True):
            if not (live.closed or self._reactor.stopping):
                self._look(live)
