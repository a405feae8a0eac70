"""Each agent's launch, kept for as long as the agent's record is."""

from msgspec import Struct, structs

from roost_protocol.events import Forgotten
from roostd.core.agent import Agent
from roostd.daemon.feature import Reactor
from roostd.features.resume.records import Recipe, Resume

NOT_RECORDED = "its launch, which was not recorded"


class PastLaunch(Struct, omit_defaults=True):
    resume: Resume
    # A project goes with its last tab, and is then made again by its name.
    project_id: str = ""
    project_name: str = ""
    # The tab in which it was last offered.
    offered_in: str = ""


class PastLaunches:
    """Use it inside an `apply`."""

    def __init__(self, reactor: Reactor) -> None:
        self._workspace, self._table = reactor.workspace, reactor.table("past_launch", PastLaunch)
        reactor.listen(Forgotten, lambda forgotten, host: self.prune())
        self.prune()

    def of(self, agent: Agent) -> PastLaunch:
        """One that ran in tmux, outside any tab or under 0.1.0 gets a guess, fit for an offer."""
        if known := self._table.get(agent.id):
            return known
        recipe = Recipe(agent.source, agent.session.cwd, missing=[NOT_RECORDED])
        if launch := agent.launch:
            recipe.cwd, recipe.flags = launch.cwd, launch.command[1:]
            recipe.variables = launch.variables
        return PastLaunch(Resume(recipe, session_id=agent.session.id))

    def session_of(self, agent: Agent) -> str:
        """An agent that we resumed may not name its session until its next prompt."""
        return agent.session.id or self.of(agent).resume.session_id

    def offered_in(self, tab_id: str) -> Agent | None:
        ids = (key for key, it in reversed(self._table.items()) if it.offered_in == tab_id)
        return self._workspace.agents.by_id.get(next(ids, ""))

    def keep(self, agent: Agent, resume: Resume) -> None:
        project = self._workspace.project(self._workspace.tab(agent.tab_id).wire.project_id)
        launch = PastLaunch(resume, project.id, project.name)
        if agent.id not in self._table:
            self.prune()
        if self._table.get(agent.id) != launch:
            self._table.put(agent.id, launch)

    def note_offer(self, agent: Agent, tab_id: str) -> None:
        if (other := self.offered_in(tab_id)) and other is not agent:
            self._table.put(other.id, structs.replace(self.of(other), offered_in=""))
        self._table.put(agent.id, structs.replace(self.of(agent), offered_in=tab_id))

    def prune(self) -> None:
        for agent_id in self._table.keys() - self._workspace.agents.by_id.keys():
            self._table.drop(agent_id)
