"""Puts each hook before the features, and holds their one merged answer until it is fetched."""

import logging
import time

import psutil
import trio
from msgspec import Struct

from roost_protocol.ops.agents import HookAnswer
from roostd import settings
from roostd.brands import Brand
from roostd.brands.base import Json, text
from roostd.core.advice import DEAF, SILENCE, Advice, Hearing, merge
from roostd.core.agent import Agent
from roostd.core.hook import Hook, Origin
from roostd.core.model import TabState
from roostd.core.workspace import Workspace, is_seat
from roostd.daemon.hooks.spool import SEATS, Spool, Spooled
from roostd.daemon.server.ops import handler
from roostd.settings import Settings

log = logging.getLogger(__name__)

# Well inside the quarter of a second that a hook waits.
SETTLE_SECONDS = 0.12
MAX_HELD_ANSWERS = 64


class Occasion(Struct, frozen=True):
    """A hook from a tab's or a seat's owner.

    A Stop comes before it is applied, unless it is what names the session. The rest come after.
    """

    hook: Hook
    payload: Json
    origin: Origin
    brand: Brand
    tab: TabState
    agent: Agent
    hearing: Hearing
    settings: Settings
    now: float

    @property
    def directory(self) -> str:
        return self.hook.cwd or self.agent.session.cwd or self.tab.wire.cwd


class Adviser:
    def advise(self, occasion: Occasion) -> Advice:
        """The agent is waiting: use what is cached, and leave anything slow to a task."""
        return SILENCE

    def tabs_to_ask(self, chosen: Settings) -> set[str]:
        """The tabs whose tool hooks should leave the fast path, to wait for an answer."""
        return set()

    async def wait_settled(self) -> None:
        """A hook's answer waits a moment for this, so that the next finds the cache fresh."""


class Desk:
    def __init__(self, workspace: Workspace, spool: Spool) -> None:
        self._workspace, self._spool = workspace, spool
        self.advisers: list[Adviser] = []
        # By the hook's pid: its answer, its session's id, and the context in that answer.
        self._answers: dict[int, tuple[dict[str, object], str, str]] = {}
        self._asking: set[str] | None = None

    def consult(
        self, entry: Spooled, brand: Brand, hook: Hook, payload: Json, origin: Origin, agent: Agent
    ) -> Advice:
        event, chosen = text(payload, "hook_event_name"), settings.load()
        waits = "tool_name" not in payload or entry.asker in (self._asking or ())
        listens = waits and entry.fresh and psutil.pid_exists(entry.pid)
        hearing = brand.answers.hearing(event) if listens and hook.subagent is None else DEAF
        tab = self._workspace.place(agent.tab_id)
        occasion = Occasion(hook, payload, origin, brand, tab, agent, hearing, chosen, time.time())
        pieces = self._unheard(hook.session_id) if hearing.context else []
        for adviser in self.advisers:
            try:
                pieces.append(adviser.advise(occasion))
            except Exception:
                log.exception("%s failed on a hook", type(adviser).__name__)
        advice = merge(pieces)
        if listens and (answer := brand.answers.encode(event, advice)):
            self._answers[entry.pid] = (answer, hook.session_id, advice.context)
            if len(self._answers) > MAX_HELD_ANSWERS:
                del self._answers[next(iter(self._answers))]
        self.update_fast_path(chosen)
        return advice

    @handler
    async def answer(self, params: HookAnswer) -> dict[str, object]:
        if params.pid in self._answers:
            return self._answers.pop(params.pid)[0]
        with trio.move_on_after(SETTLE_SECONDS):
            for adviser in self.advisers:
                await adviser.wait_settled()
        return {}

    def update_fast_path(self, chosen: Settings | None = None) -> None:
        """An adviser calls this when its `tabs_to_ask` changes between hooks."""
        chosen = chosen or settings.load()
        asking = {
            SEATS if is_seat(tab_id) else tab_id
            for adviser in self.advisers
            for tab_id in adviser.tabs_to_ask(chosen)
        }
        if asking != self._asking:
            self._asking = asking
            self._spool.answer_tool_hooks(asking)

    def mend(self) -> None:
        self._asking = None
        self.update_fast_path()

    def _unheard(self, session_id: str) -> list[Advice]:
        """Context for hooks that left without it goes into the session's next answer."""
        left = [
            pid
            for pid, held in self._answers.items()
            if held[1] == session_id and not psutil.pid_exists(pid)
        ]
        return [Advice(self._answers.pop(pid)[2]) for pid in left]
