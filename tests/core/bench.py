"""A workspace with one tab, for testing the core with no daemon."""

from msgspec import structs

from roostd.brands import BRANDS, payload
from roostd.core import reconcile
from roostd.core.changes import WakeAt
from roostd.core.hook import Origin
from roostd.core.model import Process
from roostd.core.signals import process
from roostd.core.signals.hook import take_hook
from roostd.core.signals.terminal import take_program_status
from roostd.core.status import Status
from roostd.core.turns import key_of
from roostd.core.workspace import Workspace
from roostd.terminal import program_status

SHELL = Process(100, 1.0)
UNKNOWN = Origin()


def new_tab():
    workspace = Workspace()
    for name, brand in BRANDS.items():
        workspace.traits[name] = brand.traits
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
        self.now = 1000.0

    @property
    def status(self):
        return Status(self.workspace, self.tab, self.wire, self.now)

    @property
    def alerts(self):
        events = self.workspace.changes.events
        return [event.data.body for event in events if event.event == "notification.fired"]

    def turns(self):
        """With their replies, which the core leaves for the store."""
        unsaved = self.workspace.changes.unsaved
        return [
            structs.replace(turn, reply=unsaved.get(("reply", key_of(turn.tab_id, turn.number))))
            for turn in self.workspace.turns.of(self.wire.id)
        ]

    def exit(self, exited):
        for agent in list(self.workspace.agents.live.values()):
            if agent.watched == exited:
                process.take_exit(self.status, agent)

    def outcomes(self):
        return [turn.outcome for turn in self.turns()]

    def hook(self, agent, fields, argument="", origin=UNKNOWN):
        if hook := payload.read_hook(BRANDS[agent], fields, argument):
            take_hook(self.status, hook, origin)
        return self.wire.agent_lifecycle

    def claude(self, event, origin=UNKNOWN, **fields):
        return self.hook(
            "claude", {"session_id": "s", "hook_event_name": event, **fields}, "", origin
        )

    def osc(self, body, job=None):
        if record := program_status.parse(body):
            take_program_status(self.status, record, job)
        return self.wire.agent_lifecycle

    def advance_to(self, now):
        effects = self.workspace.changes.effects
        for wake in [e for e in effects if isinstance(e, WakeAt) and e.when <= now]:
            effects.remove(wake)
            self.now = wake.when
            reconcile.wake(self.status)
        self.now = now
