"""Takes each hook from the spool through its steps: read it, place it, apply it, follow it up."""

import logging
import time
from collections import deque
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from roostd.brands import BRANDS, Brand, payload
from roostd.brands.base import Json
from roostd.core.agent import Agent
from roostd.core.hook import Hook, Moment, Origin
from roostd.core.model import Process, Seat, TabState
from roostd.core.signals import process
from roostd.core.signals.hook import footing, is_current, take_hook
from roostd.core.status import Status
from roostd.daemon.hooks.desk import Desk
from roostd.daemon.hooks.placing import place
from roostd.daemon.hooks.seating import Seated, Seating
from roostd.daemon.hooks.spool import Spool, Spooled
from roostd.daemon.hooks.transcripts import Transcripts
from roostd.daemon.tabs.live_tab import Terminals
from roostd.system import limits
from roostd.system.loop import Debounce
from roostd.terminal.origin import Misplaced
from roostd.wiring.tab_wiring import TAB_ROUTE

log = logging.getLogger(__name__)

MAX_UNPAIRED_HOOKS = 256
RETRY_SECONDS = 0.25
TOOL_MOMENTS = (Moment.TOOL_START, Moment.ACTIVITY)
# The kinds of record that every tool's hook touches, if only to say when it came.
ROUTINE_RECORDS = frozenset({"tab", "seat", "agent", "hook_tally"})


class HookTally(Struct):
    """What has come of one brand's hooks, for doctor."""

    last_fired_at: float = 0
    # The last server shared between tabs that hooks ran under, and how many did.
    misplaced: int = 0
    server: str = ""
    process: Process | None = None


class Intake:
    def __init__(
        self, terminals: Terminals, spool: Spool, desk: Desk, transcripts: Transcripts
    ) -> None:
        self._terminals, self._reactor = terminals, terminals.reactor
        self.spool, self._desk, self._transcripts = spool, desk, transcripts
        self.seating = Seating(self._reactor)
        self.tallies = self._reactor.table("hook_tally", HookTally)
        self.overflowed_at: float | None = None
        self._unpaired: deque[tuple[int, bool]] = deque(maxlen=MAX_UNPAIRED_HOOKS)
        # Agents that began, and went, while there was no daemon.
        self._departed: list[Agent] = []
        self._read_at = 0.0
        self._reading = False
        # A hook that is still in the spool has changed what must outlast a crash.
        self._must_save = False

    def start(self) -> None:
        # Clients can use up the descriptors that reading a hook takes.
        self.spool.on_starved = Debounce(self._reactor.loop, RETRY_SECONDS, self._take_all).request
        self._reactor.take_hooks = self._take_all
        self.mend()

    def mend(self) -> None:
        self._reactor.loop.forget(self.spool.bell)
        try:
            self.spool.make()
        finally:
            self._reactor.loop.when_readable(self.spool.bell, self._take_all)
        self._take_all()

    def _take_all(self, arrived: float = inf) -> None:
        reactor = self._reactor
        if reactor.stopping:
            reactor.loop.forget(self.spool.bell)  # The next daemon will read them.
        if self._reading or reactor.stopping or arrived < self._read_at:
            return
        self._reading, self._read_at, taken = True, time.monotonic(), []
        try:
            for entry in self.spool.unread():
                taken.append(entry.path)
                try:
                    self._take(entry)
                except Exception:
                    log.exception("cannot apply a %s hook", entry.agent)
            while self._departed:
                with reactor.apply():
                    agent = self._departed.pop()
                    if agent.id in reactor.workspace.agents.live:
                        process.take_exit(
                            reactor.status(reactor.workspace.place(agent.tab_id)), agent
                        )
        finally:
            self._reading = False
        if self._must_save:
            self._must_save = False
            reactor.saver.save()
        for path in taken:  # Last, so that a crash repeats a hook and never loses one.
            self.spool.done(path)
        if len(taken) >= limits.MAX_SPOOLED_TOOL_HOOKS // 2 and self.spool.overflowed():
            self.overflowed_at = time.time()
            log.warning("the hook spool was full, and some events were dropped")

    def _take(self, entry: Spooled) -> None:
        brand = BRANDS.get(entry.agent)
        was_cut = len(entry.payload) >= limits.MAX_HOOK_PAYLOAD_BYTES - 1024
        fields = payload.decode(entry.payload, was_cut=was_cut)
        hook = payload.read_hook(brand, fields, entry.argument) if brand and fields else None
        if brand is None or fields is None or hook is None or self._is_twin(entry):
            return
        self._must_save |= hook.moment not in TOOL_MOMENTS
        if seated := self.seating.find(entry, brand, hook):
            self._take_seated(seated, entry, brand, hook, fields)
            return
        placed = place(self._terminals, entry, brand, hook)
        if isinstance(placed, Misplaced) and placed.server:
            if seated := self.seating.find(entry, brand, hook, strayed=True):
                self._take_seated(seated, entry, brand, hook, fields)
                return
        live, origin = (None, Origin()) if isinstance(placed, Misplaced) else placed
        # The tab's output comes first, or a prompt mark from before the agent would wipe its claim.
        with self._reactor.apply(live.id if live else "", can_wait=True):
            tally = self._count(brand)
            if live:
                if not hook.may_claim and entry.fresh:
                    live.follow_foreground()  # After `fg`, an agent may stop before it prints.
                live.hooked_in_gap = True
                self._apply(live.tab, entry, brand, hook, fields, origin)
            elif isinstance(placed, Misplaced):
                if placed.server:
                    tally.misplaced = 1 + tally.misplaced * (tally.process == placed.server)
                    tally.process, tally.server = placed.server, placed.name
                if named := self._reactor.workspace.tabs.get(entry.tab_id):
                    status = self._reactor.status(named, "hook")
                    status.drop(hook.source, hook.session_id, "claim", "outside_tab")

    def _take_seated(
        self, seated: Seated, entry: Spooled, brand: Brand, hook: Hook, fields: Json
    ) -> None:
        seat, origin = seated
        with self._reactor.apply(can_wait=True):
            self._count(brand)
            if seat:
                place = self.seating.open(seat, hook) if isinstance(seat, Seat) else seat
                self._apply(place, entry, brand, hook, fields, origin)
                self._transcripts.follow_row(place)

    def _count(self, brand: Brand) -> HookTally:
        tally = self.tallies.put(brand.name, self.tallies.get(brand.name) or HookTally())
        tally.last_fired_at = time.time()
        return tally

    def _apply(
        self, tab: TabState, entry: Spooled, brand: Brand, hook: Hook, fields: Json, origin: Origin
    ) -> None:
        status = self._reactor.status(tab)
        before, unsaved = footing(status), status.workspace.changes.unsaved
        self._put_to_use(status, entry, brand, hook, fields, origin)
        if footing(status) != before or any(kind not in ROUTINE_RECORDS for kind, _ in unsaved):
            self._must_save = True

    def _put_to_use(
        self, status: Status, entry: Spooled, brand: Brand, hook: Hook, fields: Json, origin: Origin
    ) -> None:
        owner, is_stop = status.agent, hook.moment is Moment.STOP
        is_owners_stop = is_stop and owner and is_current(owner, hook, origin)
        if owner and is_owners_stop:
            # A feature may send it back to work.
            if self._desk.consult(entry, brand, hook, fields, origin, owner).keep_going:
                hook = replace(hook, moment=Moment.CONTINUE)
        if (agent := take_hook(status, hook, origin)) is None:
            return
        if origin.gone and not entry.fresh and agent.process is None:
            self._departed.append(agent)
        if hook.moment is Moment.STOP:
            self._transcripts.fetch_reply(brand, agent, fields)
        if not is_stop or (hook.is_lone_stop and not is_owners_stop):
            self._desk.consult(entry, brand, hook, fields, origin, agent)

    def _is_twin(self, entry: Spooled) -> bool:
        """An agent that is wired by its settings and by its tab sends each payload both ways."""
        digest, by_tab = hash((entry.tab_id, entry.payload)), entry.argument == TAB_ROUTE
        if (digest, not by_tab) in self._unpaired:
            self._unpaired.remove((digest, not by_tab))
            return True
        self._unpaired.append((digest, by_tab))
        return False
