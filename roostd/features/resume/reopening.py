"""`agent.resume`: finds an ended agent's session, and a tab to reopen it in."""

import os
import shlex
from functools import partial

from roost_protocol import RoostError
from roost_protocol.ops.history import AgentResume, Resumed
from roost_protocol.ops.tabs import TabOpen
from roost_protocol.ref import Ref
from roost_protocol.shapes import ResumeOffer
from roostd.brands import BRANDS
from roostd.core.agent import Agent, State
from roostd.daemon.feature import Context, LiveTab, Table, handler
from roostd.features.resume import offers
from roostd.features.resume.past import PastLaunches
from roostd.features.resume.records import Resume
from roostd.features.resume.resuming import IN_USE, Resumer, is_untouched, wait_prompt, wait_until
from roostd.terminal import processes

# The agent of a tab that was just closed may still be writing its conversation.
EXIT_SECONDS = 5.0


class Reopener:
    def __init__(
        self, context: Context, by_tab: Table[Resume], past: PastLaunches, resumer: Resumer
    ) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._running, self._open_tab = context.terminals.running, context.open_tab
        self._by_tab, self._past, self._resumer = by_tab, past, resumer
        # The brand and the session of each call that is under way.
        self._under_way: set[tuple[str, str]] = set()

    @handler
    async def resume(self, params: AgentResume) -> Resumed:
        with self._reactor.apply(params.tab_id):
            agent = self._agent_named(params.tab_id)
            session_id = params.session_id or self._last_session_of(agent)
            resume = self._resume_of(agent, session_id)
            self._refuse_if_live(agent, session_id)
        if (key := (agent.source, session_id or agent.ref)) in self._under_way:
            raise RoostError("busy", f"the session of {agent.ref} is already being resumed")
        self._under_way.add(key)
        try:
            await self._wait_gone(agent)
            return await self._reopen(agent, resume)
        finally:
            self._under_way.discard(key)

    def _agent_named(self, name: str) -> Agent:
        agent = self._workspace.agent_named(name)
        if not Ref.parse(name).agent_id and self._offering(name):
            agent = self._past.offered_in(name) or agent
        if agent is None:
            raise RoostError("not-found", f"no agent of tab {name} is on record; see `roost ls`")
        return agent

    def _last_session_of(self, agent: Agent) -> str:
        """The last with something in it: `/clear` leaves an empty one, which cannot be resumed."""
        last, known = self._past.session_of(agent), self._past.of(agent).resume
        used = {turn.session_id for turn in self._workspace.turns.of(agent.tab_id)}
        if not agent.end or last in used or last != known.session_id or known.has_content:
            return last
        if earlier := [it for it in agent.past_sessions if it in used]:
            return earlier[-1]
        again = f"; it was started as `{shlex.join(agent.launch.command)}`" if agent.launch else ""
        raise RoostError("not-found", f"{agent.ref} had no prompt, so has nothing to resume{again}")

    def _resume_of(self, agent: Agent, session_id: str) -> Resume:
        if session_id not in (self._past.session_of(agent), *agent.past_sessions):
            raise RoostError("not-found", f"{agent.ref} had no session {session_id!r}")
        if (brand := BRANDS.get(agent.source)) is None:
            problem = f"{agent.ref} is {agent.source}, which has no manifest to say how it resumes"
            raise RoostError("not-supported", problem)
        usable = session_id if brand.resume.can_resume(session_id) else ""
        return Resume(self._past.of(agent).resume.recipe, session_id=usable)

    def _refuse_if_live(self, agent: Agent, session_id: str, but_for: str = "") -> None:
        for other in self._workspace.agents.live.values():
            is_same = other.source == agent.source and self._past.session_of(other) == session_id
            if is_same and (session_id or other is agent):
                tab_id = self._workspace.tab_showing(other)
                where = f" in tab {tab_id}" if tab_id else ""
                how = "; `fg` brings it back" if other.state is State.SUSPENDED else ""
                raise RoostError("busy", f"that session is live: {other.ref} has it{where}{how}")
        for tab_id, resume in self._by_tab.items():
            live = self._running.get(tab_id) if session_id and tab_id != but_for else None
            if live and live.resuming and session_id in (resume.session_id, *resume.line.split()):
                raise RoostError("busy", f"that session is already being resumed, in tab {tab_id}")

    async def _wait_gone(self, agent: Agent) -> None:
        if agent.end and (process := agent.process):
            await wait_until(EXIT_SECONDS, lambda: not processes.is_alive(process))
            if processes.is_alive(process):
                raise RoostError("busy", f"{agent.ref} still runs, as process {process.pid}")

    async def _reopen(self, agent: Agent, resume: Resume) -> Resumed:
        offering = self._offering(self._past.of(agent).offered_in or agent.tab_id)
        live = offering or self._running.get(agent.tab_id)
        if live and live.shell_has_terminal() and live.tab.wire.shell_state != "unknown":
            await wait_prompt(live)  # Its agent may have ended only this moment.
        if live and self._is_free(live, agent, resume) and not live.resuming:
            is_free = partial(self._is_free, live, agent, resume)
        elif offering and (offer := self._standing_offer(offering, resume)):
            offers.show(offering, offer)
            return Resumed(offering.id, offer)
        else:
            live = await self._new_tab(agent, resume)
            is_free = partial(is_untouched, live)
        with self._reactor.apply():
            for stale in filter(None, (offering, live)):
                if not stale.closed:
                    offers.set_offer(self._reactor, stale.tab, None)
            self._by_tab.put(live.id, resume)
            live.resuming = True

        def may_type() -> bool:
            # The user may have resumed it by hand meanwhile.
            self._refuse_if_live(agent, resume.session_id, but_for=live.id)
            return is_free()

        offer = await self._resumer.resume_in(live, resume, may_type, live.tab.wire.title)
        if live.closed:
            raise RoostError("not-found", f"tab {live.id} closed before its agent was resumed")
        if offer:
            with self._reactor.apply():
                self._past.note_offer(agent, live.id)
        return Resumed(live.id, offer)

    def _offering(self, tab_id: str) -> LiveTab | None:
        live = self._running.get(tab_id)
        return live if live and live.tab.wire.resume_offer else None

    def _standing_offer(self, live: LiveTab, resume: Resume) -> ResumeOffer | None:
        """The tab's offer, if it is for this session and another tab would do no better."""
        offer = live.tab.wire.resume_offer
        is_same = offer and resume.session_id in offer.command and offer.missing != [IN_USE]
        return offer if is_same else None

    def _is_free(self, live: LiveTab, agent: Agent, resume: Resume) -> bool:
        """Its shell waits with an empty line, and is as it was for this launch.

        A shell's exports cannot be read, so one that may have changed them is not used.
        """
        agents, lines = self._workspace.agents, live.command_lines
        if live.closed or agents.live_in(live.id) or not live.shell_has_terminal():
            return False
        last = agents.newest_in(live.id)
        was_its = last in (None, agent) or last is agents.that_had(agent.source, resume.session_id)
        is_waiting = live.tab.wire.shell_state == "at_prompt" and lines.is_blank
        return was_its and is_waiting and not lines.may_have_changed_shell

    async def _new_tab(self, agent: Agent, resume: Resume) -> LiveTab:
        workspace, launch = self._workspace, self._past.of(agent)
        own = workspace.tabs.get(agent.tab_id)
        project_id = own.wire.project_id if own else launch.project_id
        is_there = project_id in workspace.projects
        last = workspace.agents.newest_in(agent.tab_id) or agent  # It has the closed tab's name.
        taken = {tab.wire.title for tab in workspace.tabs.values() if tab.wire.user_titled}
        request = TabOpen(
            project_id if is_there else "0",
            resume.directory if os.path.isdir(resume.directory) else "",
            title="" if last.tab_name in taken else last.tab_name,
            activate=False,
        )
        return await self._open_tab(request, None if is_there else launch.project_name or None)
