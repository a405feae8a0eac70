"""Puts each hook before the companions, and holds their one merged answer until it is fetched."""

import logging
import time
from typing import TYPE_CHECKING

import psutil
import trio

from roostd.brands.base import Brand, Json, text
from roostd.core.advice import DEAF, Advice, merge
from roostd.core.hook import Hook
from roostd.core.model import Session, TabState
from roostd.daemon.companions.base import Companion, Occasion
from roostd.daemon.companions.names import Names
from roostd.daemon.companions.peers import Peers
from roostd.daemon.companions.reminders import Reminders
from roostd.daemon.spool import Spooled
from roostd.daemon.store import Records
from roostd.system import config

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

COMPANION_RECORDS = Names.RECORDS | Reminders.RECORDS | Peers.RECORDS
# Well inside the quarter of a second that a hook waits.
SETTLE_SECONDS = 0.12
MAX_HELD_ANSWERS = 64


class Desk:
    def __init__(self, daemon: "Daemon", records: Records) -> None:
        self._daemon = daemon
        self.names = Names(daemon, records)
        self.reminders = Reminders(daemon, records)
        self.peers = Peers(daemon, records)
        self._all: list[Companion] = [self.names, self.reminders, self.peers]
        # By the hook's pid: its answer, its session's key, and the context in that answer.
        self._answers: dict[int, tuple[dict[str, object], str, str]] = {}
        self._asking: set[str] = set()

    def start(self) -> None:
        self._daemon.intake.spool.answer_tool_hooks(set())
        for companion in self._all:
            companion.start()
        self.update_fast_path()

    def consult(
        self,
        entry: Spooled,
        agent: Brand,
        hook: Hook,
        payload: Json,
        tab: TabState,
        session: Session,
    ) -> Advice:
        event, settings = text(payload, "hook_event_name"), config.load()
        waits = "tool_name" not in payload or entry.tab_id in self._asking
        listens = waits and entry.fresh and psutil.pid_exists(entry.pid)
        hearing = agent.answers.hearing(event) if listens and hook.subagent is None else DEAF
        occasion = Occasion(hook, payload, tab, session, hearing, settings, time.time())
        pieces = self._unheard(session) if hearing.context else []
        for companion in self._all:
            try:
                pieces.append(companion.advise(occasion))
            except Exception:
                log.exception("%s failed on a hook", type(companion).__name__)
        advice = merge(pieces)
        if listens and (answer := agent.answers.encode(event, advice)):
            self._answers[entry.pid] = (answer, session.key, advice.context)
            if len(self._answers) > MAX_HELD_ANSWERS:
                del self._answers[next(iter(self._answers))]
        self.update_fast_path(settings)
        return advice

    async def answer_for(self, pid: int) -> dict[str, object]:
        if pid in self._answers:
            return self._answers.pop(pid)[0]
        with trio.move_on_after(SETTLE_SECONDS):
            for companion in self._all:
                await companion.wait_settled()
        return {}

    def update_fast_path(self, settings: config.Config | None = None) -> None:
        """A companion calls this when its `tabs_to_ask` changes between hooks."""
        settings = settings or config.load()
        asking = set().union(*(companion.tabs_to_ask(settings) for companion in self._all))
        if asking != self._asking:
            self._asking = asking
            self._daemon.intake.spool.answer_tool_hooks(asking)

    def _unheard(self, session: Session) -> list[Advice]:
        """Context for hooks that left without it goes into the session's next answer."""
        left = [
            pid
            for pid, held in self._answers.items()
            if held[1] == session.key and not psutil.pid_exists(pid)
        ]
        return [Advice(self._answers.pop(pid)[2]) for pid in left]
