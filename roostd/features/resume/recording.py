"""Keeps each tab's record in step with the agent that runs there."""

import os
import secrets
from functools import partial

from roost_protocol.events import AgentReportChanged, TabClosed
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.text import plain
from roostd.brands import BRANDS, Brand
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.core.model import Process
from roostd.daemon.feature import (
    ENDING_STATUSES,
    SHUTDOWN_SECONDS,
    Adviser,
    Context,
    LiveTab,
    Occasion,
    Table,
    may_return,
)
from roostd.features.resume.launch import Sighting, recipe_for
from roostd.features.resume.past import PastLaunches
from roostd.features.resume.plan import latest
from roostd.features.resume.records import Recipe, Resume
from roostd.features.resume.sighting import sight, sight_job

SALT_BYTES = 8
MAX_REMEMBERED_LAUNCHES = 256


class Recorder(Adviser):
    def __init__(self, context: Context, by_tab: Table[Resume], past: PastLaunches) -> None:
        self._reactor, self._running = context.reactor, context.terminals.running
        self._by_tab, self._past = by_tab, past
        # Ctrl-Z takes a tab's record away, and `fg` brings the same launch back. The key says
        # whether a hook showed it, since a hook knows more.
        self._recipes: dict[tuple[Process | None, bool], Recipe | None] = {}
        self._lapsing: dict[str, Resume] = {}
        context.terminals.on_settled.append(self._on_settled)
        context.reactor.listen(AgentReportChanged, self._on_agent)
        context.reactor.listen(TabClosed, lambda it, host: self._lapse(str(Ref(host, it.tab_id))))

    def advise(self, occasion: Occasion) -> Advice:
        hook, origin, tab_id = occasion.hook, occasion.origin, occasion.tab.wire.id
        old = self._by_tab.get(tab_id) or Resume()
        is_known = hook.session_id in (old.session_id, *old.line.split())
        was_prompted = hook.moment is Moment.PROMPT or hook.is_lone_stop
        is_unseen = was_prompted and not (is_known and old.has_content)
        if not (origin.command or is_unseen) or tab_id not in self._running:
            return SILENCE
        recipe, resume = self._recipe_of(occasion, old), occasion.brand.resume
        if recipe and origin.command:
            occasion.agent.launch = recipe.as_launch((resume.command or occasion.brand.programs)[0])
        if recipe is None or not resume.can_resume(hook.session_id):
            self._by_tab.drop(tab_id)
            return SILENCE
        was_resumed = old.has_content and is_known
        has_content = was_resumed or was_prompted or os.path.isfile(hook.transcript)
        record = Resume(recipe, origin.agent, hook.session_id, has_content)
        self._past.keep(occasion.agent, self._by_tab.put(tab_id, record))
        return SILENCE

    def _recipe_of(self, occasion: Occasion, old: Resume) -> Recipe | None:
        """A launch is looked at once, while its command line is still the shell's last."""
        process = occasion.origin.agent
        if process and process == old.process and old.session_id:
            return old.recipe
        if (process, True) in self._recipes:
            return self._recipes[process, True]
        live = self._running[occasion.tab.wire.id]
        return self._learn(live, occasion.brand, sight(occasion, live), process, by_hook=True)

    def _on_agent(self, event: AgentReportChanged, host: str) -> None:
        live = self._running.get(event.tab_id) if host == LOCAL else None
        agent = live.agent if live else None
        if live and agent and not agent.hooks and agent.source in BRANDS and agent.present:
            self._reactor.loop.call_later(0, partial(self._record_without_session, live))

    def _record_without_session(self, live: LiveTab) -> None:
        agent, old = live.agent, self._by_tab.get(live.id)
        if live.closed or not agent or agent.hooks or not (brand := BRANDS.get(agent.source)):
            return
        job = agent.job or live.tab.child
        if not (job and agent.present) or (brand.is_wirable and not brand.resume.latest):
            return
        # A resumed agent may show on the screen before its first hook.
        if old and (old.session_id or old.process == job) and self._lapsing.get(live.id) is not old:
            return
        with self._reactor.apply():
            if (job, False) not in self._recipes and (seen := sight_job(brand, job, live)):
                self._learn(live, brand, seen, job, by_hook=False)
            if recipe := self._recipes.get((job, False)):
                agent.launch = recipe.as_launch(latest(brand, recipe)[0])
                self._past.keep(agent, self._by_tab.put(live.id, Resume(recipe, job)))

    def _learn(
        self, live: LiveTab, brand: Brand, seen: Sighting, process: Process | None, *, by_hook: bool
    ) -> Recipe | None:
        recipe = recipe_for(brand, seen, secrets.token_hex(SALT_BYTES))
        live.command_lines.may_have_changed_shell = False  # The recipe has all that came before.
        if process:
            self._recipes[process, by_hook] = recipe
            if len(self._recipes) > MAX_REMEMBERED_LAUNCHES:
                del self._recipes[next(iter(self._recipes))]
            if os.path.isdir(seen.cwd):  # A shell says so only at its next prompt.
                self._reactor.workspace.set_cwd(live.tab, plain(seen.cwd))
        return recipe

    def _on_settled(self, live: LiveTab) -> None:
        if live.id in self._by_tab and not live.resuming and live.shell_has_terminal():
            was_killed = live.agent and live.agent.exit_status in ENDING_STATUSES
            if live.just_typed_in() and not was_killed:
                self._by_tab.drop(live.id)
            else:
                self._lapse(live.id)

    def _lapse(self, tab_id: str) -> None:
        """The agent went without the user's hand. If the daemon lives on, it was no shutdown."""

        def forget() -> None:
            with self._reactor.apply():
                if self._lapsing.get(tab_id) is resume:
                    del self._lapsing[tab_id]
                if self._by_tab.get(tab_id) is resume and not may_return(self._reactor, tab_id):
                    self._by_tab.drop(tab_id)

        if (resume := self._by_tab.get(tab_id)) and self._lapsing.get(tab_id) is not resume:
            self._lapsing[tab_id] = resume
            self._reactor.loop.call_later(SHUTDOWN_SECONDS, forget)
