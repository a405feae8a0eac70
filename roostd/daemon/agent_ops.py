"""Ops on agents' records: report to one, list them, and explain one."""

from contextlib import suppress

import trio

from roost_protocol import RoostError, shapes
from roost_protocol.events import NotificationChanged
from roost_protocol.ops import agents as ops
from roost_protocol.ops.table import Empty
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.shapes import Lifecycle
from roost_protocol.text import plain
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd.core.agent import Agent, State
from roostd.core.projection import describe, most_urgent
from roostd.core.signals.process import take_seen
from roostd.core.signals.report import take_report
from roostd.daemon.behind_ssh import behind_ssh
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.server.ops import DONE, handler
from roostd.daemon.tabs.live_tab import Terminals
from roostd.terminal import tmux

HOST_SECONDS = 2
MAX_STORY_TURNS = 50
LIFECYCLE_OF: dict[str, Lifecycle] = {
    "running": "working",
    "needs_input": "waiting",
    "idle": "finished",
    "none": "inactive",
}


class AgentOps:
    def __init__(self, terminals: Terminals, fleet: Fleet) -> None:
        reactor, self._running = terminals.reactor, terminals.running
        self._reactor, self._workspace, self._fleet = reactor, reactor.workspace, fleet
        reactor.listen(NotificationChanged, self._on_notification)

    def _on_notification(self, changed: NotificationChanged, host: str) -> None:
        if host == LOCAL and not changed.has_pending and changed.tab_id in self._workspace.tabs:
            take_seen(self._reactor.status(self._workspace.tab(changed.tab_id)))

    def _describe(self, agent: Agent) -> shapes.Agent:
        return describe(agent, self._workspace.tab_showing(agent))

    @handler
    def report(self, params: ops.AgentReport) -> ops.Reported:
        tab = self._workspace.tab(params.tab_id)
        return ops.Reported(take_report(self._reactor.status(tab), params), tab.wire)

    @handler
    def set_state(self, params: ops.TabSetState) -> Empty:
        lifecycle = LIFECYCLE_OF[params.state]
        self.report(ops.AgentReport(params.tab_id, "manual", "claim", lifecycle=lifecycle))
        if params.state == "none":
            self.report(ops.AgentReport(params.tab_id, "manual", "release"))
        return DONE

    @handler
    def set_hook_active(self, params: ops.TabSetHookActive) -> Empty:
        self.report(
            ops.AgentReport(params.tab_id, "legacy", "claim" if params.active else "release")
        )
        return DONE

    @handler
    async def list_agents(self, params: ops.AgentList) -> ops.Agents:
        links = [link for link in self._fleet.links.values() if link.connected and params.all_hosts]
        heard: dict[Link, list[shapes.Agent]] = {link: [] for link in links}

        async def ask(link: Link) -> None:
            label = link.host.label
            with suppress(LinkFailure, RoostError):  # A host that is too old for it has none.
                for it in (await link.call("agent.list", ops.Agents)).agents:
                    it.ref, it.tab = str(Ref(label, it.ref)), it.tab and str(Ref(label, it.tab))
                    heard[link].append(it)

        with trio.move_on_after(HOST_SECONDS):
            async with trio.open_nursery() as nursery:
                for link in links:
                    nursery.start_soon(ask, link)
        here = map(self._describe, self._workspace.agents.by_id.values())
        return ops.Agents([*here, *(agent for theirs in heard.values() for agent in theirs)])

    @handler
    async def get(self, params: ops.AgentGet) -> ops.Remains:
        if (agent := self._workspace.agent_named(params.tab_id)) is None:
            return ops.Remains()
        if (place := self._workspace.seats.get(agent.tab_id)) and place.seat and place.seat.pane:
            shown = await tmux.run(place.seat.pane, ["capture-pane", "-p", "-t", agent.pane])
            return ops.Remains(self._describe(agent), shown and plain(shown).rstrip())
        if params.tab_id in self._workspace.tabs:  # Its own screen has moved on, and says more.
            return ops.Remains(self._describe(agent))
        screen = self._workspace.agents.screens.get(agent.id)
        return ops.Remains(
            self._describe(agent), self._reactor.stored_text("screen", agent.id) or screen
        )

    @handler
    async def why(self, params: ops.TabWhy) -> ops.Story:
        story = self._story(params)
        story.behind_ssh = await behind_ssh(self._running.get(params.tab_id), self._fleet)
        return story

    def _story(self, params: ops.TabWhy) -> ops.Story:
        workspace = self._workspace
        tab = workspace.place(params.tab_id)
        wire, agent = tab.wire, workspace.agents.by_id.get(tab.agent_id)
        if guests := workspace.guests_of(wire.id):
            agent = most_urgent([agent, *guests] if agent else guests)
        heard = {
            "hooks": agent and agent.hooks,
            "OSC 7501": agent and agent.terminal.state,
            "direct reports": agent and not (agent.hooks or agent.terminal.state or agent.screen),
            "screen rules": agent and agent.screen,
            "prompt marks": wire.shell_state != "unknown",
        }
        story = ops.Story(
            wire.agent_lifecycle,
            [channel for channel, live in heard.items() if live],
            [
                ops.Signal(at, signal, said, after, note)
                for at, signal, said, note, after in workspace.evidence[wire.id]
            ],
            workspace.turns.of(wire.id)[-MAX_STORY_TURNS:],
            wire.lifecycle_since,
        )
        if agent:
            story.source, story.session_id = agent.source, agent.session.id
            story.agent, story.decided_by = agent.ref, agent.decided_by
            story.limit = agent.shown_limit
            story.pid = agent.process.pid if agent.process else None
            gone = agent.state is State.ENDED
            story.presence = "exited" if gone else "running" if agent.present else "suspended"
        return story
