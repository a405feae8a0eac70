"""Drafts a name for each session, tells the agent, and puts it on the tab and in the title."""

import logging
import random
import time
from collections import defaultdict
from dataclasses import dataclass, field

import trio

from roost_protocol import events
from roost_protocol.ops.names import NamedSession, NameTally
from roost_protocol.text import fold
from roostd.brands import BRANDS
from roostd.brands.base import text
from roostd.core.advice import SILENCE, Advice
from roostd.core.agent import Agent
from roostd.core.hook import Moment
from roostd.daemon.feature import Adviser, Context, Occasion
from roostd.features.names import rules, titles
from roostd.features.names.library import Book, Library, project_at
from roostd.features.names.rules import Holding
from roostd.features.names.sharing import Sharing
from roostd.settings import Settings, load

log = logging.getLogger(__name__)

MAX_HOLDINGS = 2000
# Beyond the wait for an agent's own title: for its server to start and to answer.
TITLE_SERVER_SECONDS = 30
# These come while nobody is working, so they neither end a rest nor keep a name alive.
IDLE_MOMENTS = (Moment.IDLE_REMINDER, Moment.NOTICE, Moment.REMARK)


@dataclass
class Titling:
    """Never stored, since it holds the start of a prompt."""

    opening: str = ""
    sent: str = ""
    turn_to_rename: trio.Lock = field(default_factory=trio.Lock)


class Names(Adviser):
    def __init__(self, context: Context) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self.holdings = context.reactor.table("name_holding", Holding)
        self.tallies = context.reactor.table("name_tally", NameTally)
        self.library = Library(context.reactor.table("name_book", Book))
        self.sharing = Sharing(context, self.library, lambda: {it.name for it in self.held()})
        self._titlings: defaultdict[str, Titling] = defaultdict(Titling)
        for event in (events.TabClosed, events.HookActiveChanged):
            context.reactor.listen(event, lambda it, host: self._on_departure())
        # An agent that is killed sends no hook.
        context.reactor.on_exit.append(lambda process: self._on_departure())
        context.on_started(self._on_departure)

    def advise(self, occasion: Occasion) -> Advice:
        hook = occasion.hook
        holding = self.holdings.get(f"{hook.source}:{hook.session_id}")
        if hook.moment is Moment.END or not occasion.settings.flag("names"):
            if holding and not holding.benched:
                self.bench(holding)
            return SILENCE
        if hook.subagent is not None or hook.moment in IDLE_MOMENTS:
            return SILENCE
        if hook.moment is Moment.START:
            self._on_departure()  # It may have taken the tab from a session that had a name.
        prompted = hook.moment is Moment.PROMPT and text(occasion.payload, "source") != "sdk"
        if holding is None and prompted:
            holding = self._enrol(occasion)
        if holding is None:
            return SILENCE
        holding.seen_at = occasion.now
        if prompted or hook.moment is Moment.START:
            self._seat(holding, occasion, may_draft=prompted)
        elif hook.moment is Moment.RESTART:
            holding.told = ""
        if holding.benched:
            return SILENCE
        context = ""
        if occasion.hearing.context and holding.told != holding.name:
            context, holding.told = rules.identity(holding), holding.name
        self._save(holding)
        return Advice(context, self._title(holding, occasion) if prompted else "")

    def held(self) -> list[Holding]:
        return [holding for holding in self.holdings.values() if not holding.benched]

    def describe(self, holding: Holding, settings: Settings) -> NamedSession:
        rests = self._is_resting(holding, settings)
        return NamedSession(
            holding.name,
            "benched" if holding.benched else "resting" if rests else "drafted",
            holding.source,
            holding.session_id,
            holding.tab_id,
            holding.roster,
            holding.project,
            holding.task,
            holding.seen_at,
        )

    def sweep(self, settings: Settings) -> None:
        """Bench the names of sessions that have ended or expired."""
        hours = settings.number("names-expiry-hours")
        for holding in self.held():
            over = self._agent_of(holding) is None
            if over or (hours and time.time() - holding.seen_at > hours * 3600):
                self.bench(holding)

    def bench(self, holding: Holding) -> None:
        holding.benched = True
        self._save(holding)
        self._relabel(holding.tab_id)

    def set_task(self, holding: Holding, task: str) -> None:
        holding.task = rules.as_task(task)
        self._save(holding)
        self._rename_thread(holding, load())

    def _enrol(self, occasion: Occasion) -> Holding:
        hook = occasion.hook
        project = project_at(occasion.directory)
        holding = Holding(hook.source, hook.session_id, self.library.roster_for(project), project)
        if len(self.holdings) >= MAX_HOLDINGS:
            oldest = min(self.holdings.values(), key=lambda h: (not h.benched, h.seen_at))
            self.holdings.drop(_key(oldest))
            self._titlings.pop(_key(oldest), None)
        self.holdings[_key(holding)] = holding
        if occasion.brand.titles.summary and occasion.settings.flag("names-summary"):
            self._reactor.loop.spawn(lambda: self._summarize(holding, occasion.agent, hook.prompt))
        return holding

    def _seat(self, holding: Holding, occasion: Occasion, *, may_draft: bool) -> None:
        """Give the session its old name if that is free, and else a new one."""
        self.sweep(occasion.settings)
        if holding.benched:
            here = {fold(other.name): other for other in self.held()}
            away = {fold(name) for name in self.sharing.elsewhere()}
            if not holding.name or fold(holding.name) in here.keys() | away:
                if not may_draft:
                    return
                holding.name = self._draft(holding.roster, here, away, occasion)
        left, holding.tab_id, holding.benched = holding.tab_id, occasion.tab.wire.id, False
        self._relabel(left)
        self._relabel(holding.tab_id)

    def _draft(
        self, roster: str, here: dict[str, Holding], away: set[str], occasion: Occasion
    ) -> str:
        resting = {
            name: other.seen_at
            for name, other in here.items()
            if name not in away and self._is_resting(other, occasion.settings)
        }
        drafted_at = {member: tally.last_drafted_at for member, tally in self.tallies.items()}
        # Ties go by chance, so that machines that cannot hear each other seldom pick alike.
        name, member = rules.draft(
            self.library.members(roster), drafted_at, here.keys() | away, resting, random.choice
        )
        if rester := here.get(fold(name)):
            self.bench(rester)
        tally = self.tallies.put(fold(member), self.tallies.get(fold(member)) or NameTally(member))
        tally.drafts, tally.last_drafted_at = tally.drafts + 1, occasion.now
        return name

    def _relabel(self, tab_id: str) -> None:
        if tab := self._workspace.find_place(tab_id):
            shown = tab.wire.ownership
            owner = self.holdings.get(f"{shown.source}:{shown.session_id}") if shown else None
            name = owner.name if owner and not owner.benched and owner.tab_id == tab_id else None
            if tab.wire.session_name == name:
                return
            tab.wire.session_name = name
            self._workspace.save(tab)
            self._workspace.changes.emit(events.SessionNameChanged(tab_id, name))
        self.sharing.push()

    def _title(self, holding: Holding, occasion: Occasion) -> str:
        titling = self._titlings[_key(holding)]
        if holding.titled != holding.name and not (titling.opening or occasion.hook.steers):
            titling.opening = rules.opening(occasion.hook.prompt)
        task = holding.task or titling.opening
        if not task:  # A restart lost the opening, and the title that it made still stands.
            return ""
        self._rename_thread(holding, occasion.settings)
        shown = text(occasion.payload, "session_title")
        title = rules.title(holding.name, task)
        if not occasion.hearing.title or (shown and not self._is_ours(shown)):
            return ""
        if title == (shown or titling.sent):
            return ""
        titling.sent, holding.titled = title, holding.name
        return title

    def _is_ours(self, title: str) -> bool:
        """Any session's will do, since a fork begins with its parent's title."""
        return any(other.titled == rules.name_in(title) for other in self.holdings.values())

    async def _summarize(self, holding: Holding, agent: Agent, prompt: str) -> None:
        try:
            summary = await titles.summarize(agent, prompt)
        except titles.FAILURES as error:
            log.warning("no summary for %s: %s", holding.name, error)
            return
        with self._reactor.apply():
            if summary and not holding.task:
                self.set_task(holding, summary)

    def _rename_thread(self, holding: Holding, settings: Settings) -> None:
        if not (holding.source in BRANDS and BRANDS[holding.source].titles.server):
            return
        titling, agent = self._titlings[_key(holding)], self._agent_of(holding)
        wait = settings.number("names-BRAND-title-seconds", holding.source)

        def wanted() -> str:
            return rules.title(holding.name, holding.task or titling.opening)

        async def rename(thread: titles.Thread) -> None:
            if holding.titled:
                if (shown := await thread.name()) and not self._is_ours(shown):
                    return  # The user has renamed it.
            elif not holding.task and (own := await thread.own_title(titling.opening, wait)):
                own = own.partition(rules.SEPARATOR)[2] if self._is_ours(own) else own
                holding.task = holding.task or rules.as_task(own)
            name, titling.sent = holding.name, wanted()
            if await thread.rename(titling.sent):
                holding.titled = name

        async def run(agent: Agent) -> None:
            async with titling.turn_to_rename:
                if titling.sent == wanted() or holding.benched:
                    return
                # Even if it fails, or every prompt would start another server.
                titling.sent = wanted()
                try:
                    with trio.move_on_after(wait + TITLE_SERVER_SECONDS):
                        async with titles.thread_of(agent) as thread:
                            await rename(thread)
                except titles.FAILURES as error:
                    log.warning("cannot title the thread of %s: %s", holding.name, error)
                with self._reactor.apply():
                    if _key(holding) in self.holdings:
                        self._save(holding)

        if agent and titling.sent != wanted():
            self._reactor.loop.spawn(lambda: run(agent))

    def _is_resting(self, holding: Holding, settings: Settings) -> bool:
        minutes, agent = settings.number("names-rest-minutes"), self._agent_of(holding)
        return not (agent and agent.open_turn) and time.time() - holding.seen_at >= minutes * 60

    def _agent_of(self, holding: Holding) -> Agent | None:
        return self._workspace.agents.in_session(holding.source, holding.session_id)

    def _on_departure(self) -> None:
        if self.held() and not self._reactor.stopping:
            with self._reactor.apply():
                self.sweep(load())

    def _save(self, holding: Holding) -> None:
        self.holdings.put(_key(holding), holding)


def _key(holding: Holding) -> str:
    return f"{holding.source}:{holding.session_id}"
