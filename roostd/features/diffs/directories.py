"""Where each agent works, which need not be where its tab's shell is."""

import os

from roost_protocol.limits import MAX_PATH_CHARS
from roostd.core.agent import Agent
from roostd.core.model import TabState
from roostd.daemon.feature import Reactor


class Directories:
    def __init__(self, reactor: Reactor) -> None:
        self._agents = reactor.workspace.agents
        # By the agent's id. Bytes, since a path need not be UTF-8.
        self._known = reactor.table("agent_directory", bytes)

    def note(self, agent: Agent, directory: str) -> bool:
        """Whether that is news."""
        if not directory.startswith("/") or "\0" in directory or len(directory) > MAX_PATH_CHARS:
            return False
        try:
            path = os.fsencode(directory)
        except UnicodeEncodeError:
            return False
        if is_news := self._known.get(agent.id) != path:
            self._known.put(agent.id, path)
        return is_news

    def of_agent(self, agent: Agent) -> str:
        return os.fsdecode(self._known.get(agent.id, b""))

    def of_tab(self, tab: TabState) -> str:
        agent = self._agents.live.get(tab.agent_id)
        return (agent and self.of_agent(agent)) or tab.wire.cwd

    def drop_forgotten(self) -> None:
        for agent_id in self._known.keys() - self._agents.by_id.keys():
            self._known.drop(agent_id)
