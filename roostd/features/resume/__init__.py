"""Starts each tab's agent again after a reboot or a stop, in the session that it had."""

import os
from functools import partial
from itertools import count

import trio
from msgspec import Struct

from roost_protocol.events import TabClosed
from roost_protocol.ref import Ref
from roostd import settings
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.core.model import TabState
from roostd.daemon.feature import SHUTDOWN_SECONDS, Adviser, Context, LiveTab, Occasion

STAGGER_SECONDS = 1.0
# A shell with no prompt marks is taken to be ready after this long.
SHELL_START_SECONDS = 3.0
POLL_SECONDS = 0.05


class Resume(Struct):
    """What to type, and where, to get a tab's agent back."""

    line: str
    cwd: str


def install(context: Context) -> None:
    context.advise(Resumes(context))


class Resumes(Adviser):
    def __init__(self, context: Context) -> None:
        self._reactor, self._running = context.reactor, context.terminals.running
        self._by_tab = context.reactor.table("resume", Resume)
        self._resuming: set[str] = set()
        self._lapsing: dict[str, Resume] = {}
        context.terminals.on_reopening.append(self._on_reopening)
        context.terminals.on_settled.append(self._on_settled)
        context.reactor.listen(TabClosed, lambda it, host: self._lapse(str(Ref(host, it.tab_id))))
        context.on_started(self._start)

    def advise(self, occasion: Occasion) -> Advice:
        hook, tab_id = occasion.hook, occasion.tab.wire.id
        if command := occasion.origin.command:
            line = occasion.brand.resume.line(hook.session_id, hook.command or command)
            # An agent can resume only a conversation that has something in it.
            if line and (hook.moment is Moment.PROMPT or os.path.isfile(hook.transcript)):
                self._by_tab.put(tab_id, Resume(line, occasion.agent.session.cwd))
            else:
                self._by_tab.drop(tab_id)
        return SILENCE

    def _on_reopening(self, tab: TabState) -> None:
        if resume := self._by_tab.get(tab.wire.id):
            self._resuming.add(tab.wire.id)
            if os.path.isdir(resume.cwd):
                tab.wire.cwd = resume.cwd

    def _start(self) -> None:
        wanted, delays = settings.load().flag("resume-agents"), count(0, STAGGER_SECONDS)
        for tab_id, resume in list(self._by_tab.items()):
            if tab_id not in self._running or (tab_id in self._resuming and not wanted):
                self._by_tab.drop(tab_id)
                self._resuming.discard(tab_id)
            elif tab_id in self._resuming:
                live = self._running[tab_id]
                self._reactor.loop.spawn(partial(self._type, live, resume, next(delays)))

    async def _type(self, live: LiveTab, resume: Resume, delay: float) -> None:
        await trio.sleep(delay)
        with trio.move_on_after(SHELL_START_SECONDS):
            while live.tab.wire.shell_state != "at_prompt":
                await trio.sleep(POLL_SECONDS)
        if not live.closed and live.typed_at is None:  # Else the user got there first.
            live.pump.write(resume.line.encode() + b"\r")
            await trio.sleep(SHELL_START_SECONDS)
        self._resuming.discard(live.id)

    def _on_settled(self, live: LiveTab) -> None:
        if live.id in self._by_tab and live.id not in self._resuming and live.shell_has_terminal():
            if live.just_typed_in():
                self._by_tab.drop(live.id)
            else:
                self._lapse(live.id)

    def _lapse(self, tab_id: str) -> None:
        """The agent went without the user's hand. If the daemon lives on, it was no shutdown."""

        def forget() -> None:
            with self._reactor.apply():
                if self._lapsing.get(tab_id) is resume:
                    del self._lapsing[tab_id]
                if self._by_tab.get(tab_id) is resume:
                    self._by_tab.drop(tab_id)

        if (resume := self._by_tab.get(tab_id)) and self._lapsing.get(tab_id) is not resume:
            self._lapsing[tab_id] = resume
            self._reactor.loop.call_later(SHUTDOWN_SECONDS, forget)
