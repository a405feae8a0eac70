"""Keeps `Tab.ports` up to date.

No kernel tells of a new listener, and an idle daemon has no timers. So a tab's output or a hook
starts a few looks, ever further apart, and so does the exit of a process that was listening.
"""

from functools import partial
from time import monotonic

import trio

from roost_protocol import events
from roostd.core.advice import SILENCE, Advice
from roostd.core.model import Process
from roostd.daemon.feature import Adviser, Context, Occasion
from roostd.features.ports import survey
from roostd.terminal import processes

MIN_GAP_SECONDS = 0.5
MAX_GAP_SECONDS = 5.0
# The last look is the first that comes this long after any activity.
QUIET_SECONDS = 4.0
# The gap grows until looking takes no more of a core than this, however busy the tabs are.
MAX_CPU_SHARE = 0.002
MAX_WATCHED_PROCESSES = 256


class Watcher(Adviser):
    def __init__(self, context: Context) -> None:
        self._reactor, self._running = context.reactor, context.terminals.running
        self._last: survey.Survey | None = None
        self._watched: set[Process] = set()
        self._one_at_a_time = trio.Lock()
        self._following = False
        self._stirred_at = self._rested_at = 0.0
        context.terminals.on_settled.append(lambda _: self._stir())

    def advise(self, occasion: Occasion) -> Advice:
        self._stir()
        return SILENCE

    async def look(self, *, afresh: bool) -> None:
        async with self._one_at_a_time:
            lives = self._running.values()
            tabs = {live.tab.child.pid: live.id for live in lives if live.tab.child}
            last = None if afresh else self._last
            found, cost = await trio.to_thread.run_sync(survey.take, tabs, last)
            if not afresh:
                self._rested_at = monotonic() + min(cost / MAX_CPU_SHARE, MAX_GAP_SECONDS)
            if found is not last and not self._reactor.stopping:
                self._last = found
                self._show(found)

    def _stir(self) -> None:
        self._stirred_at = monotonic()
        if not self._following:
            self._following = True
            self._reactor.loop.spawn(self._follow)

    async def _follow(self) -> None:
        quiet = 0.0
        try:
            while quiet < QUIET_SECONDS:
                now = monotonic()
                due = min(max(now + quiet, self._rested_at), self._stirred_at + MAX_GAP_SECONDS)
                await trio.sleep(max(due - now, MIN_GAP_SECONDS))
                began = monotonic()
                await self.look(afresh=False)
                quiet = began - self._stirred_at
        finally:
            self._following = False

    def _show(self, found: survey.Survey) -> None:
        with self._reactor.apply(can_wait=True):
            for live in self._running.values():
                if (ports := found.ports.get(live.id) or None) != live.tab.wire.ports:
                    live.tab.wire.ports = ports
                    self._reactor.workspace.changes.emit(events.PortsChanged(live.id, ports))
        for holder in found.holders - self._watched:
            if len(self._watched) < MAX_WATCHED_PROCESSES:
                self._watched.add(holder)
                processes.watch_exit(self._reactor.loop, holder, partial(self._on_exit, holder))

    def _on_exit(self, holder: Process) -> None:
        self._watched.discard(holder)
        self._last = None  # Its socket may live on in another process.
        self._stir()
