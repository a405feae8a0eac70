"""What `events.subscribe` pushes. Each event is one Struct, registered by name."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, TypeVar

from msgspec import Struct

from roost_protocol.shapes import (
    Checkout,
    HostStatus,
    InboxItem,
    Lifecycle,
    Listening,
    Ownership,
    Presence,
    Project,
    ResumeOffer,
    Row,
    Shape,
    ShellState,
    State,
    Tab,
    Turn,
    Unfinished,
    UsageLimit,
)


class EventData(Shape):
    NAME: ClassVar[str]


class Event(Struct, gc=False):
    event: str
    data: Any


class Batch(Shape):
    """One commit. `host` is set only in a stream of all hosts."""

    revision: int
    events: list[Event]
    host: str | None = None


D = TypeVar("D", bound=type[EventData])
EVENTS: dict[str, type[EventData]] = {}
# These matter only as they happen, so a replay leaves them out.
TRANSIENT: set[str] = set()


def event(name: str, *, transient: bool = False) -> Callable[[D], D]:
    def register(data: D) -> D:
        data.NAME = name
        EVENTS[name] = data
        if transient:
            TRANSIENT.add(name)
        return data

    return register


@event("tab.opened")
class TabOpened(EventData):
    tab: Tab


@event("tab.closed")
class TabClosed(EventData):
    tab_id: str


@event("tab.moved")
class TabMoved(EventData):
    """It went to another project. The rest of the batch says so in the older events."""

    tab_id: str
    project_id: str
    from_project_id: str


@event("tab.state_changed")
class StateChanged(EventData):
    tab_id: str
    state: State


@event("tab.title_changed")
class TitleChanged(EventData):
    tab_id: str
    title: str
    user_titled: bool = False


@event("tab.session_name_changed")
class SessionNameChanged(EventData):
    tab_id: str
    session_name: str | None


@event("tab.overlaps_changed")
class OverlapsChanged(EventData):
    tab_id: str
    overlaps: str | None


@event("tab.checkout_changed")
class CheckoutChanged(EventData):
    tab_id: str
    checkout: Checkout | None


@event("repository.changed", transient=True)
class RepositoryChanged(EventData):
    """The daemon itself has moved or removed a branch or a worktree, as by a merge."""

    repository: str


@event("tab.conflicts_changed")
class ConflictsChanged(EventData):
    tab_id: str
    conflicts: list[str] | None


@event("tab.ports_changed")
class PortsChanged(EventData):
    tab_id: str
    ports: list[Listening] | None


@event("tab.resume_offer_changed")
class ResumeOfferChanged(EventData):
    tab_id: str
    resume_offer: ResumeOffer | None


@event("tab.cwd_changed")
class CwdChanged(EventData):
    tab_id: str
    cwd: str


@event("tab.notification")
class NotificationChanged(EventData):
    tab_id: str
    has_pending: bool


@event("tab.password_input")
class PasswordInput(EventData):
    tab_id: str
    password_input: bool


@event("tab.effect", transient=True)
class TabEffect(EventData):
    tab_id: str
    effect: Literal["bell", "clipboard-write"]
    data: bytes | None = None
    target: Literal["system", "selection"] | None = None


@event("tabs.reordered")
class TabsReordered(EventData):
    project_id: str
    tab_ids: list[str]


@event("project.created")
class ProjectCreated(EventData):
    project: Project


@event("project.renamed")
class ProjectRenamed(EventData):
    project_id: str
    name: str


@event("project.deleted")
class ProjectDeleted(EventData):
    project_id: str


@event("projects.reordered")
class ProjectsReordered(EventData):
    project_ids: list[str]


@event("active.changed")
class ActiveChanged(EventData):
    project_id: str
    tab_id: str


@event("hook_active.changed")
class HookActiveChanged(EventData):
    tab_id: str
    active: bool


@event("agent_report.changed")
class AgentReportChanged(EventData):
    tab_id: str
    shell_state: ShellState
    agent_lifecycle: Lifecycle
    state: State
    hook_active: bool
    ownership: Ownership | None = None
    lifecycle_since: int | None = None
    waiting_for: str | None = None
    presence: Presence | None = None
    limit: UsageLimit | None = None
    ending: Unfinished | None = None


@event("notification.fired", transient=True)
class NotificationFired(EventData):
    tab_id: str
    title: str
    body: str
    generation: int
    # The row that raised it, if the tab only passes it on.
    agent: str | None = None


@event("turn.changed")
class TurnChanged(EventData):
    """A turn began or ended. Its reply is left out: ask `tab.turns`."""

    turn: Turn


@event("row.changed")
class RowChanged(EventData):
    """An agent in a tmux pane or outside any tab has come, or changed."""

    row: Row


@event("row.removed")
class RowRemoved(EventData):
    row_id: str


@event("row.alerted", transient=True)
class RowAlerted(EventData):
    """It follows the `row.changed` that has the notification."""

    row_id: str


@event("inbox.changed")
class InboxChanged(EventData):
    """An item has come or changed. With `closed`, it has left the inbox."""

    item: InboxItem


@event("inbox.alerted", transient=True)
class InboxAlerted(EventData):
    """The alert of an item that has no tab or row left to raise it."""

    item: InboxItem
    title: str


@event("replies.forgotten", transient=True)
class Forgotten(EventData):
    """The user has erased what these agents said. Drop any copy."""

    agents: list[str]


@event("host.changed", transient=True)
class HostChanged(EventData):
    """Only in a stream of all hosts: a link changed, and its tabs may have been listed afresh."""

    host: HostStatus
    removed: bool = False


@event("tab.shown", transient=True)
class TabShown(EventData):
    """Only in a stream of all hosts: a UI is to move to this tab."""

    ref: str


@event("workspace.durability_changed", transient=True)
class DurabilityChanged(EventData):
    error: str | None


@event("session.stopping", transient=True)
class SessionStopping(EventData):
    """The stream's last line, outside any batch."""

    reason: Literal["stop", "restart"]
