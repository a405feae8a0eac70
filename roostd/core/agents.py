"""The agents that have been seen, in tabs that may since have closed."""

from roost_protocol.errors import RoostError
from roostd.core import limits
from roostd.core.agent import BY_HAND, NO_MATTER, Agent, Dialog, Matter, Session, State
from roostd.core.changes import Changes
from roostd.core.model import TabState


class Agents:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self.by_id: dict[str, Agent] = {}  # Oldest first.
        self.live: dict[str, Agent] = {}
        self.screens: dict[str, str] = {}
        self._by_session: dict[tuple[str, str], Agent] = {}

    def get(self, agent_id: str) -> Agent:
        if agent_id not in self.by_id:
            raise RoostError("not-found", f"there is no agent @{agent_id}; see `roost ls --json`")
        return self.by_id[agent_id]

    def that_had(self, source: str, session_id: str) -> Agent | None:
        return self._by_session.get((source, session_id))

    def in_session(self, source: str, session_id: str) -> Agent | None:
        agent = self.that_had(source, session_id)
        return agent if agent and agent.is_in(source, session_id) else None

    def live_in(self, tab_id: str) -> list[Agent]:
        return [agent for agent in self.live.values() if agent.tab_id == tab_id]

    def newest_in(self, tab_id: str) -> Agent | None:
        """The newest that is a program."""
        programs = (agent for agent in reversed(self.by_id.values()) if agent.source not in BY_HAND)
        return next((agent for agent in programs if agent.tab_id == tab_id), None)

    def add(self, agent: Agent) -> None:
        self.by_id[agent.id] = agent
        if agent.state is not State.ENDED:
            self.live[agent.id] = agent
        for session_id in filter(None, (*agent.past_sessions, agent.session.id)):
            self._by_session[agent.source, session_id] = agent

    def begin_session(self, agent: Agent, session_id: str) -> None:
        if agent.session.id:
            agent.past_sessions.append(agent.session.id)
        if len(agent.past_sessions) > limits.MAX_PAST_SESSIONS:
            self._forget_session(agent, agent.past_sessions.pop(0))
        agent.session, agent.hooks = Session(session_id), None
        if session_id:
            self._by_session[agent.source, session_id] = agent

    def save(self, agent: Agent) -> None:
        self._changes.unsaved["agent", agent.id] = agent

    def keep_matter(self, agent: Agent, dialog: Dialog, matter: Matter) -> None:
        if matter != dialog.matter:
            dialog.matter = self._changes.unsaved["matter", agent.name_of(dialog)] = matter

    def keep_dialogs(self, agent: Agent, dialogs: list[Dialog]) -> None:
        """Close the others, and forget what they were about."""
        kept = {dialog.id for dialog in dialogs}
        for dialog in agent.dialogs:
            if dialog.id not in kept and dialog.matter != NO_MATTER:
                self._changes.unsaved["matter", agent.name_of(dialog)] = None
        agent.dialogs = dialogs

    def keep_screen(self, agent: Agent, screen: str, tab: TabState) -> None:
        """A screen may show prompts, so only that of a program that failed to start is stored."""
        self.screens[agent.id] = screen = screen.rstrip()[-limits.MAX_SCREEN_CHARS :]
        if len(self.screens) > limits.MAX_SCREENS_IN_MEMORY:
            del self.screens[next(iter(self.screens))]
        if agent.exit_status and not (tab.had_input or tab.turn_count):
            self._changes.unsaved["screen", agent.id] = screen

    def make_room(self, shown: set[str]) -> None:
        """Forget the oldest that has ended, unless a tab still shows it."""
        ended = (a for a in self.by_id.values() if a.id not in self.live and a.id not in shown)
        if oldest := next(ended, None):
            self.forget(oldest)

    def forget(self, agent: Agent) -> None:
        """Only one that has ended."""
        del self.by_id[agent.id]
        for session_id in (*agent.past_sessions, agent.session.id):
            self._forget_session(agent, session_id)
        self._changes.unsaved["agent", agent.id] = None
        self.forget_screen(agent)

    def forget_screen(self, agent: Agent) -> None:
        self.screens.pop(agent.id, None)
        self._changes.unsaved["screen", agent.id] = None

    def _forget_session(self, agent: Agent, session_id: str) -> None:
        if self.that_had(agent.source, session_id) is agent:
            del self._by_session[agent.source, session_id]
