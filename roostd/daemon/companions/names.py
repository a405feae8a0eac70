"""Drafts a name for each session, tells the agent, and puts it on the tab and in the title."""

import logging
import random
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import trio

from roost_protocol import events
from roost_protocol.ops.names import NamedSession, NameTally
from roost_protocol.text import fold
from roostd.brands.base import text
from roostd.companions import names as rules
from roostd.companions.names import Holding
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.core.model import Process, Session
from roostd.daemon.companions import names_titles as titles
from roostd.daemon.companions.base import Companion, Occasion
from roostd.daemon.companions.names_library import Book, Library, project_at
from roostd.daemon.companions.names_sharing import Sharing
from roostd.daemon.store import Records
from roostd.system import config
from roostd.system.loop import Debounce
from roostd.terminal.processes import watch_exit

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

MAX_HOLDINGS = 2000
CODEX_TITLE_SECONDS = 30
# Beyond the wait for Codex's title: for its app-server to start and to answer.
CODEX_SERVER_SECONDS = 30
# These come while nobody is working, so they neither end a rest nor keep a name alive.
IDLE_MOMENTS = (Moment.IDLE_REMINDER, Moment.NOTICE, Moment.REMARK)


@dataclass
class Titling:
    """Never stored, since it holds the start of a prompt."""

    opening: str = ""
    sent: str = ""
    turn_to_rename: trio.Lock = field(default_factory=trio.Lock)


class Names(Companion):
    RECORDS = {"name_holding": Holding, "name_tally": NameTally, "name_book": Book}

    def __init__(self, daemon: "Daemon", records: Records) -> None:
        super().__init__(daemon, records)
        self.holdings: dict[str, Holding] = records["name_holding"]
        self.tallies: dict[str, NameTally] = records["name_tally"]
        self.library = Library(daemon.changes, records["name_book"])
        self.sharing = Sharing(daemon)
        self._titlings: defaultdict[str, Titling] = defaultdict(Titling)
        self._watched: set[Process] = set()
        self._sweep_soon = Debounce(daemon.loop, 0, self._sweep_and_commit)

    def start(self) -> None:
        for event in (events.TabClosed, events.HookActiveChanged):
            self.daemon.bus.listen(event.NAME, self._on_departure)
        self.daemon.fleet.on_news.append(lambda link: self.sharing.push())
        self._on_departure(None)
        for holding in self.held():
            self._watch(holding)

    def advise(self, occasion: Occasion) -> Advice:
        hook, session = occasion.hook, occasion.session
        holding = self.holdings.get(f"{session.source}:{session.id}")
        if hook.moment is Moment.END or not occasion.settings.flag("names", False):
            if holding and not holding.benched:
                self.bench(holding)
            return SILENCE
        if hook.subagent is not None or hook.moment in IDLE_MOMENTS or not session.id:
            return SILENCE
        if hook.moment is Moment.START:
            self._on_departure(None)  # It may have taken the tab from a session that had a name.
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

    def describe(self, holding: Holding, settings: config.Config) -> NamedSession:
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

    def sweep(self, settings: config.Config) -> None:
        """Bench the names of sessions that have ended or expired."""
        hours = rules.amount(settings.get("names-expiry-hours"), rules.EXPIRY_HOURS)
        for holding in self.held():
            session = self._session_of(holding)
            over = session is None or session.ended or session.exited
            if over or (hours and time.time() - holding.seen_at > hours * 3600):
                self.bench(holding)

    def bench(self, holding: Holding) -> None:
        holding.benched = True
        self._save(holding)
        self._relabel(holding.tab_id)

    def set_task(self, holding: Holding, task: str) -> None:
        holding.task = rules.as_task(task)
        self._save(holding)
        if holding.source == "codex":
            self._rename_thread(holding, config.load())

    def _enrol(self, occasion: Occasion) -> Holding:
        session, prompt = occasion.session, occasion.hook.prompt
        project = project_at(occasion.directory)
        holding = Holding(session.source, session.id, self.library.roster_for(project), project)
        if len(self.holdings) >= MAX_HOLDINGS:
            oldest = min(self.holdings.values(), key=lambda h: (not h.benched, h.seen_at))
            del self.holdings[_key(oldest)]
            self._titlings.pop(_key(oldest), None)
            self.daemon.changes.unsaved["name_holding", _key(oldest)] = None
        self.holdings[_key(holding)] = holding
        if session.source == "claude" and occasion.settings.flag("names-summary", False):
            self.daemon.loop.spawn(lambda: self._summarize(holding, session, prompt))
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
        self._watch(holding)

    def _watch(self, holding: Holding) -> None:
        """An agent that is killed sends no hook."""

        def on_exit(process: Process) -> None:
            self._watched.discard(process)
            self._sweep_soon.request()

        session = self._session_of(holding)
        if session and (process := session.process or session.job) and process not in self._watched:
            self._watched.add(process)
            watch_exit(self.daemon.loop, process, lambda: on_exit(process))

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
        tally = self.tallies.setdefault(fold(member), NameTally(member))
        tally.drafts, tally.last_drafted_at = tally.drafts + 1, occasion.now
        self.daemon.changes.unsaved["name_tally", fold(member)] = tally
        return name

    def _relabel(self, tab_id: str) -> None:
        if tab := self.daemon.workspace.tabs.get(tab_id):
            session = self.daemon.workspace.sessions.by_key.get(tab.session_key)
            owner = self.holdings.get(f"{session.source}:{session.id}") if session else None
            name = owner.name if owner and not owner.benched else None
            if tab.wire.session_name == name:
                return
            tab.wire.session_name = name
            self.daemon.workspace.save(tab)
            self.daemon.changes.emit(events.SessionNameChanged(tab_id, name))
        self.sharing.push()

    def _title(self, holding: Holding, occasion: Occasion) -> str:
        titling = self._titlings[_key(holding)]
        if holding.titled != holding.name and not (titling.opening or occasion.hook.steers):
            titling.opening = rules.opening(occasion.hook.prompt)
        task = holding.task or titling.opening
        if not task:  # A restart lost the opening, and the title that it made still stands.
            return ""
        if holding.source == "codex":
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

    async def _summarize(self, holding: Holding, session: Session, prompt: str) -> None:
        try:
            summary = await titles.summarize(session, prompt)
        except titles.FAILURES as error:
            log.warning("no summary for %s: %s", holding.name, error)
            return
        if summary and not holding.task:
            self.set_task(holding, summary)
            self.daemon.commit()

    def _rename_thread(self, holding: Holding, settings: config.Config) -> None:
        titling, session = self._titlings[_key(holding)], self._session_of(holding)
        wait = rules.amount(settings.get("names-codex-title-seconds"), CODEX_TITLE_SECONDS)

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

        async def run(session: Session) -> None:
            async with titling.turn_to_rename:
                if titling.sent == wanted() or holding.benched:
                    return
                # Even if it fails, or every prompt would start another app-server.
                titling.sent = wanted()
                try:
                    with trio.move_on_after(wait + CODEX_SERVER_SECONDS):
                        async with titles.codex_thread(session) as thread:
                            await rename(thread)
                except titles.FAILURES as error:
                    log.warning("cannot title the Codex thread of %s: %s", holding.name, error)
                if _key(holding) in self.holdings:
                    self._save(holding)
                self.daemon.commit()

        if session and titling.sent != wanted():
            self.daemon.loop.spawn(lambda: run(session))

    def _is_resting(self, holding: Holding, settings: config.Config) -> bool:
        minutes = rules.amount(settings.get("names-rest-minutes"), rules.REST_MINUTES)
        session = self._session_of(holding)
        return not (session and session.open_turn) and time.time() - holding.seen_at >= minutes * 60

    def _session_of(self, holding: Holding) -> Session | None:
        return self.daemon.workspace.sessions.find(holding.source, holding.session_id)

    def _on_departure(self, event: object) -> None:
        if self.holdings:
            self._sweep_soon.request()  # Not now, in the middle of a commit.

    def _sweep_and_commit(self) -> None:
        if not self.daemon.stopping:
            self.sweep(config.load())
            self.daemon.commit()

    def _save(self, holding: Holding) -> None:
        self.daemon.changes.unsaved["name_holding", _key(holding)] = holding


def _key(holding: Holding) -> str:
    return f"{holding.source}:{holding.session_id}"
