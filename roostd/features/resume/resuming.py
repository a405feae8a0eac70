"""Types each reopened tab's resume command, or offers it."""

import os
from collections.abc import Callable
from functools import partial
from itertools import count

import trio

from roost_protocol.events import AgentReportChanged
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import ResumeOffer
from roost_protocol.text import plain
from roostd import settings
from roostd.brands import BRANDS
from roostd.core.agent import BY_HAND
from roostd.core.model import TabState
from roostd.daemon.feature import Context, LiveTab, Table, may_return
from roostd.features.resume import new_shell, offers
from roostd.features.resume.past import PastLaunches
from roostd.features.resume.plan import plan, plan_for_old_record
from roostd.features.resume.records import Recipe, Resume
from roostd.features.resume.syntax import quote
from roostd.terminal import processes

STAGGER_SECONDS = 1.0
# A shell with no prompt marks is taken to be ready after this long.
SHELL_START_SECONDS = 3.0
AGENT_START_SECONDS = 10.0
POLL_SECONDS = 0.05
IN_USE = "a free prompt: the tab was in use"
KILL_LINE = "\x15"


class Resumer:
    def __init__(self, context: Context, by_tab: Table[Resume], past: PastLaunches) -> None:
        self._reactor, self._running = context.reactor, context.terminals.running
        self._by_tab, self._past = by_tab, past
        # The title that each had, before its new shell could set one.
        self._reopened: dict[str, str] = {}
        context.terminals.on_reopening.append(self._on_reopening)
        context.reactor.listen(AgentReportChanged, self._on_agent)
        context.on_started(self._start)

    def _on_reopening(self, tab: TabState) -> None:
        self._reopened[tab.wire.id] = tab.wire.title
        resume = self._by_tab.get(tab.wire.id)
        if resume and os.path.isdir(resume.directory):
            tab.wire.cwd = resume.directory

    def _start(self) -> None:
        wanted, delays = settings.load().flag("resume-agents"), count(0, STAGGER_SECONDS)
        for tab_id in self._by_tab.keys() - self._running.keys():
            if not may_return(self._reactor, tab_id):
                self._by_tab.drop(tab_id)
        for live in (it for it in self._running.values() if it.id in self._reopened):
            resume = self._by_tab.get(live.id)
            if not wanted:
                offers.set_offer(self._reactor, live.tab, None)
            elif resume and _can_resume(resume):
                if (offer := _plan_unasked(resume)).missing:
                    offers.set_offer(self._reactor, live.tab, offer)
                else:
                    live.resuming = True
                    self._reactor.loop.spawn(partial(self._resume, live, resume, next(delays)))
                    continue
            self._by_tab.drop(live.id)
            self._reactor.loop.spawn(partial(self._show_offer, live))

    async def _resume(self, live: LiveTab, resume: Resume, delay: float) -> None:
        await trio.sleep(delay)
        await self.resume_in(live, resume, partial(is_untouched, live), self._reopened[live.id])

    async def resume_in(
        self, live: LiveTab, resume: Resume, is_free: Callable[[], bool], title: str
    ) -> ResumeOffer | None:
        """Type the command, or return the offer that was made. Set `live.resuming` first.

        `title` replaces the shell's, which would be the name of an agent that sets none.
        """
        try:
            await wait_prompt(live)
            if not _can_resume(resume):
                return None
            offer = await _plan_in(live, resume)
            with self._reactor.apply(live.id):
                if live.closed:
                    return None
                if not is_free():
                    offer.missing.append(IN_USE)
                if self._reactor.workspace.agents.live_in(live.id):
                    return offer  # The tab and its record are another agent's by now.
                if offer.missing:
                    self._by_tab.drop(live.id)
                    offers.set_offer(self._reactor, live.tab, offer)
                else:
                    self._reactor.workspace.set_title(live.tab, title, by_user=False)
            if offer.missing:
                offers.show(live, offer)
                return offer
            # Keys that the last agent never read have gone to the shell.
            live.enter(offer.command if live.typed_at is None else KILL_LINE + offer.command)
            await wait_until(AGENT_START_SECONDS, lambda: live.closed or not live.a_shell_reads())
            if resume.recipe and not live.closed:
                self._expect_agent(live, resume, resume.recipe)
            return None
        finally:
            live.resuming = False

    def _expect_agent(self, live: LiveTab, resume: Resume, recipe: Recipe) -> None:
        """Some agents say nothing until their next prompt, and would be listed as gone."""
        agents = self._reactor.workspace.agents
        with self._reactor.apply(live.id):
            job = None if live.a_shell_reads() else processes.identify(live.pump.foreground())
            if job and not agents.live_in(live.id):
                agent = self._reactor.status(live.tab).new_agent(recipe.source)
                agent.job = job
                agent.launch = recipe.as_launch(BRANDS[recipe.source].resume.command[0])
                self._reactor.watch(job)
            for agent in agents.live_in(live.id):
                if agent.source == recipe.source and not agent.session.id:
                    self._past.keep(agent, resume)

    async def _show_offer(self, live: LiveTab) -> None:
        if live.tab.wire.resume_offer:
            await wait_prompt(live)  # An rc file may clear the screen.
        if (offer := live.tab.wire.resume_offer) and not live.closed:
            offers.show(live, offer)

    def _on_agent(self, event: AgentReportChanged, host: str) -> None:
        live = self._running.get(event.tab_id) if host == LOCAL else None
        agent = live.agent if live and live.tab.wire.resume_offer else None
        if live and agent and not agent.end and agent.source not in BY_HAND:
            self._reactor.loop.call_later(0, partial(self._withdraw, live))

    def _withdraw(self, live: LiveTab) -> None:
        if not live.closed:
            with self._reactor.apply():
                offers.set_offer(self._reactor, live.tab, None)


def is_untouched(live: LiveTab) -> bool:
    return live.typed_at is None and live.shell_has_terminal()


def _can_resume(resume: Resume) -> bool:
    """Its brand's manifest may have changed since."""
    if resume.recipe is None:
        return bool(resume.line)
    brand = BRANDS.get(resume.recipe.source)
    if brand and not resume.session_id:
        return True
    return bool(brand and brand.resume.can_resume(resume.session_id) and resume.has_content)


def _plan_unasked(resume: Resume) -> ResumeOffer:
    if resume.recipe:
        offer = plan(BRANDS[resume.recipe.source], resume.recipe, resume.session_id)
    else:
        offer = plan_for_old_record(resume.line)
    if resume.directory and not os.path.isdir(resume.directory):
        offer.missing.append(f"the directory {plain(resume.directory)}, which is gone")
    return offer


async def _plan_in(live: LiveTab, resume: Resume) -> ResumeOffer:
    offer, recipe, child = _plan_unasked(resume), resume.recipe, live.tab.child
    if offer.missing and os.path.isdir(resume.directory) and resume.directory != live.tab.wire.cwd:
        offer.command = f"cd {plain(quote(resume.directory))} && {offer.command}"
    if recipe is None or child is None or offer.missing:
        return offer
    brand = BRANDS[recipe.source]
    ask = partial(new_shell.ask, child.pid, brand.resume.command[0], recipe.cwd)
    if (shell := await ask()) is None:
        offer.missing.append("its variables, which the new shell did not show")
        return offer
    offer = plan(brand, recipe, resume.session_id, shell)
    if offer.missing and (second := await ask()):
        fleeting = {name for name, value in shell.env.items() if second.env.get(name) != value}
        offer = plan(brand, recipe, resume.session_id, shell, fleeting)
    return offer


async def wait_prompt(live: LiveTab) -> None:
    await wait_until(SHELL_START_SECONDS, lambda: live.tab.wire.shell_state == "at_prompt")


async def wait_until(seconds: float, condition: Callable[[], bool]) -> None:
    with trio.move_on_after(seconds):
        while not condition():
            await trio.sleep(POLL_SECONDS)
