"""A workspace with one tab, for testing the core with no daemon."""

from roostd.agents import AGENTS, payload
from roostd.core import hook_rules
from roostd.core.hook import Origin
from roostd.core.model import Process
from roostd.core.status import Status
from roostd.core.workspace import Workspace

SHELL = Process(100, 1.0)
UNKNOWN = Origin()


def new_tab():
    workspace = Workspace()
    project = workspace.create_project("", "/", 0)
    tab = workspace.open_tab(workspace.next_tab_id(), project, "/", "", (80, 24), 0)
    tab.child = SHELL
    workspace.changes.events.clear()
    return workspace, tab


class Bench:
    """Feeds one tab its signals, and keeps the alerts that they raise."""

    def __init__(self):
        self.workspace, self.tab = new_tab()
        self.wire = self.tab.wire
        self.now = 0.0

    @property
    def status(self):
        return Status(self.workspace, self.tab, self.wire, self.now)

    @property
    def alerts(self):
        events = self.workspace.changes.events
        return [event.data.body for event in events if event.event == "notification.fired"]

    def turns(self):
        return self.workspace.turns.of(self.wire.id)

    def outcomes(self):
        return [turn.outcome for turn in self.turns()]

    def hook(self, agent, fields, argument="", origin=UNKNOWN):
        if hook := payload.read_hook(AGENTS[agent], fields, argument):
            hook_rules.take_hook(self.status, hook, origin)
        return self.wire.agent_lifecycle
