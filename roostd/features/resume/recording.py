"""Keeps each tab's record in step with the agent that runs there."""

import os
import secrets

from roost_protocol.events import TabClosed
from roost_protocol.ref import Ref
from roost_protocol.shapes import Launch
from roost_protocol.text import plain
from roostd.core.advice import SILENCE, Advice
from roostd.core.hook import Moment
from roostd.daemon.feature import SHUTDOWN_SECONDS, Adviser, Context, LiveTab, Occasion, Table
from roostd.features.resume.launch import recipe_for
from roostd.features.resume.records import Resume
from roostd.features.resume.sighting import sight

SALT_BYTES = 8


class Recorder(Adviser):
    def __init__(self, context: Context, by_tab: Table[Resume]) -> None:
        self._reactor, self._running = context.reactor, context.terminals.running
        self._by_tab = by_tab
        self._lapsing: dict[str, Resume] = {}
        context.terminals.on_settled.append(self._on_settled)
        context.reactor.listen(TabClosed, lambda it, host: self._lapse(str(Ref(host, it.tab_id))))

    def advise(self, occasion: Occasion) -> Advice:
        hook, origin, tab_id = occasion.hook, occasion.origin, occasion.tab.wire.id
        if not origin.command or tab_id not in self._running:
            return SILENCE
        old = self._by_tab.get(tab_id) or Resume()
        recipe = old.recipe if old.process == origin.agent else None
        if recipe is None:
            seen = sight(occasion, self._running[tab_id])
            recipe = recipe_for(occasion.brand, seen, secrets.token_hex(SALT_BYTES))
            if recipe and os.path.isdir(recipe.cwd):  # A shell says so only at its next prompt.
                self._reactor.workspace.set_cwd(occasion.tab, plain(recipe.cwd))
        resume = occasion.brand.resume
        if recipe:
            command = [(resume.command or occasion.brand.programs)[0], *recipe.flags]
            occasion.agent.launch = Launch(command, recipe.cwd, recipe.variables)
        if recipe is None or not resume.can_resume(hook.session_id):
            self._by_tab.drop(tab_id)
            return SILENCE
        was_resumed = old.has_content and hook.session_id in (old.session_id, *old.line.split())
        has_content = was_resumed or hook.moment is Moment.PROMPT or os.path.isfile(hook.transcript)
        self._by_tab.put(tab_id, Resume(recipe, origin.agent, hook.session_id, has_content))
        return SILENCE

    def _on_settled(self, live: LiveTab) -> None:
        if live.id in self._by_tab and not live.resuming and live.shell_has_terminal():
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
