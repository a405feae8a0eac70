"""Takes hooks from the spool to the core."""

import logging
import os
import time
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING

from msgspec import Struct

from roost_protocol.ops.agents import AgentReport
from roostd.brands import BRANDS, payload
from roostd.core import hook_rules, shell_rules
from roostd.core.hook import Hook, Moment, Origin
from roostd.core.model import Session
from roostd.daemon.live_tab import LiveTab
from roostd.daemon.spool import Spool, Spooled
from roostd.daemon.store import Records
from roostd.daemon.transcripts import LateReplies
from roostd.system import limits
from roostd.terminal import origin
from roostd.wiring.tab_wiring import TAB_ROUTE

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

CLAIMING = (Moment.START, Moment.RESTART, Moment.PROMPT)


MAX_UNPAIRED_HOOKS = 256
# How much of its thread's id Codex puts in the title, when configured to.
THREAD_ID_IN_TITLE = 29


class HookTally(Struct):
    """What has come of one agent's hooks, for doctor."""

    last_fired_at: float = 0
    # Hooks that ran under a server shared between tabs, and the last such server.
    misplaced: int = 0
    server: str = ""


HOOK_RECORDS: dict[str, type] = {"hook_tally": HookTally}


class Intake:
    def __init__(self, daemon: "Daemon", records: Records) -> None:
        self._daemon = daemon
        self.tallies: dict[str, HookTally] = records["hook_tally"]
        self.overflowed_at: float | None = None
        self._unpaired: deque[tuple[int, bool]] = deque(maxlen=MAX_UNPAIRED_HOOKS)
        self.spool = Spool(daemon.state_dir, daemon.run_dir, daemon.socket_path)
        self._departed: list[Session] = []
        self.replies = LateReplies(daemon)
        self._draining = False

    def start(self) -> None:
        self._daemon.loop.when_readable(self.spool.bell, self.drain)
        self.drain()

    def drain(self) -> None:
        daemon = self._daemon
        if daemon.stopping:
            daemon.loop.forget(self.spool.bell)  # The next daemon will read them.
        if self._draining or daemon.stopping:
            return
        self._draining = True
        try:
            taken = []
            for entry in self.spool.unread():
                taken.append(entry.path)
                try:
                    self._take(entry)
                except Exception:
                    log.exception("cannot apply a %s hook", entry.agent)
                daemon.commit()
            while self._departed:  # They began, and went, while there was no daemon.
                shell_rules.take_departure(daemon.workspace, self._departed.pop(), time.time())
                daemon.commit()
            daemon.saver.promptly()  # First, so that a crash repeats a hook and never loses one.
            for path in taken:
                self.spool.done(path)
            if len(taken) >= limits.MAX_SPOOLED_TOOL_HOOKS and self.spool.overflowed():
                self.overflowed_at = time.time()
                log.warning("the hook spool was full, and some events were dropped")
        finally:
            self._draining = False

    def _take(self, entry: Spooled) -> None:
        daemon = self._daemon
        agent = BRANDS.get(entry.agent)
        was_cut = len(entry.payload) >= limits.MAX_HOOK_PAYLOAD_BYTES - 1024
        fields = payload.decode(entry.payload, was_cut=was_cut)
        hook = payload.read_hook(agent, fields, entry.argument) if agent and fields else None
        if agent is None or fields is None or hook is None or self._is_twin(entry):
            return
        tally = self.tallies.setdefault(agent.name, HookTally())
        tally.last_fired_at = time.time()
        daemon.changes.unsaved["hook_tally", agent.name] = tally
        live, source = self._place(entry, hook, tally)
        if live is None:
            return
        live.pump.drain()  # Or a prompt mark from before the agent began would wipe its claim.
        if hook.moment not in CLAIMING and entry.fresh:
            live.follow_foreground()  # After `fg`, an agent may stop before it prints anything.
        live.hooked_in_gap = True
        status = daemon.status(live.tab)
        owner = status.session
        if owner and hook.moment is Moment.STOP and hook_rules.is_current(owner, hook):
            if daemon.desk.consult(entry, agent, hook, fields, live.tab, owner).keep_going:
                hook = replace(hook, moment=Moment.CONTINUE)
        if (session := hook_rules.take_hook(status, hook, source)) is None:
            return
        if hook.moment is not Moment.STOP and not (
            hook.moment is Moment.CONTINUE and agent.answers.keep_going
        ):
            daemon.desk.consult(entry, agent, hook, fields, live.tab, session)
        if source.gone and not entry.fresh and session.process is None:
            self._departed.append(session)
        if source.command:
            # An agent can resume only a conversation that has something in it.
            has_past = hook.moment is Moment.PROMPT or os.path.isfile(hook.transcript)
            live.note_resume(
                agent.resume.line(hook.session_id, hook.command or source.command) * has_past,
                session.cwd,
            )
        if hook.moment is Moment.STOP and agent.reply_in:
            self.replies.fetch(session, agent.reply_in, fields)

    def _place(self, entry: Spooled, hook: Hook, tally: HookTally) -> tuple[LiveTab | None, Origin]:
        """Find the hook's tab from what is known, never from timing or likeness."""
        daemon = self._daemon
        named = daemon.tabs.running.get(entry.tab_id)
        session = daemon.workspace.sessions.find(hook.source, hook.session_id)
        if session and not session.ended and hook.moment not in CLAIMING:
            if session.tab_id == entry.tab_id or session.process is None:
                return daemon.tabs.running.get(session.tab_id), Origin()
        if session and session.present and session.process and hook.moment is Moment.PROMPT:
            # The same process as before, and nothing more to learn of it.
            if (
                named
                and named.tab.resume
                and (session.process.pid, session.key) == (entry.agent_pid, named.tab.session_key)
            ):
                return named, Origin()
        source = origin.trace(
            entry.pid if entry.fresh else None,
            entry.agent_pid,
            named.tab.child if named else None,
            named.pump.foreground() if named else 0,
        )
        if isinstance(source, Origin):
            return named, source
        if hook.source == "codex" and len(hook.session_id) >= THREAD_ID_IN_TITLE:
            for live in daemon.tabs.running.values():
                live.pump.drain()
            thread = hook.session_id[:THREAD_ID_IN_TITLE]
            titled = [live for live in daemon.tabs.running.values() if thread in live.program_title]
            if len(titled) == 1:
                return titled[0], Origin()
        tally.misplaced, tally.server = tally.misplaced + 1, source.server
        if named:
            report = AgentReport(entry.tab_id, hook.source, "claim", hook.session_id)
            daemon.status(named.tab).drop("hook", report, "outside_tab")
        return None, Origin()

    def _is_twin(self, entry: Spooled) -> bool:
        """An agent that is wired by its settings and by its tab sends each payload both ways."""
        digest, by_tab = hash((entry.tab_id, entry.payload)), entry.argument == TAB_ROUTE
        if (digest, not by_tab) in self._unpaired:
            self._unpaired.remove((digest, not by_tab))
            return True
        self._unpaired.append((digest, by_tab))
        return False
