"""Ops about agents: their status and their hooks."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from roost_protocol import limits
from roost_protocol.ops.table import Body, Id, Name, Params, Title, op
from roost_protocol.shapes import (
    Agent,
    Attention,
    BehindSsh,
    Check,
    Lifecycle,
    OwnershipAction,
    Severity,
    Shape,
    State,
    Tab,
    Turn,
    UsageLimit,
    WiringError,
    WiringOutcome,
)

Metadata = Annotated[
    dict[Name, Annotated[str, Meta(max_length=limits.MAX_METADATA_VALUE_CHARS)]],
    Meta(max_length=limits.MAX_METADATA_KEYS),
]


class Reported(Shape):
    accepted: bool
    tab: Tab


@op("tab.agent_report", Reported)
class AgentReport(Params):
    """Claim a tab for an agent session, update its status, or release it."""

    tab_id: Id
    source: Annotated[str, Meta(min_length=1, max_length=limits.MAX_NAME_CHARS)]
    ownership_action: OwnershipAction
    session_id: Name = ""
    lifecycle: Lifecycle | None = None
    lifecycle_if: list[Lifecycle] | None = None
    attention: Attention = "preserve"
    severity: Severity = "info"
    title: Title = ""
    body: Body = ""
    detail: Title = ""
    metadata: Metadata | None = None


class Agents(Shape):
    agents: list[Agent]


@op("agent.list", Agents, read_only=True)
class AgentList(Params):
    """List the agents, ended ones too, oldest first. `all_hosts` adds each host that answers."""

    all_hosts: bool = False


class Remains(Shape):
    agent: Agent | None = None
    screen: str | None = None


@op("agent.get", Remains, read_only=True, about_agents=True)
class AgentGet(Params):
    """Describe an agent or a tab's newest, with the last screen of an ended agent or closed tab."""

    tab_id: Id


@op("tab.set_state")
class TabSetState(Params):
    """Claim a tab as `manual` and set its state. `none` claims, then releases."""

    tab_id: Id
    state: State


@op("tab.set_hook_active")
class TabSetHookActive(Params):
    """Claim or release a tab as `legacy`."""

    tab_id: Id
    active: bool


@op("session.set_agent_hooks", WiringOutcome)
class SessionSetAgentHooks(Params):
    """Add agents to this machine's `agent-hooks` key, even over `off`, and wire them."""

    agents: Annotated[list[Name], Meta(max_length=limits.MAX_METADATA_KEYS)]
    client: Name


@op("hook.answer")
class HookAnswer(Params):
    """Apply the spool, and return what the hook with this pid is to print."""

    pid: int


class HostRaised(Shape):
    host: str
    result: WiringOutcome | None = None
    error: str | None = None


class HooksSet(Shape):
    config_path: str
    local: WiringOutcome
    hosts: list[HostRaised]


@op("agent.set_hooks", HooksSet)
class AgentSetHooks(Params):
    """Replace this machine's `agent-hooks` key, wire and unwire to match, and raise each host."""

    agents: list[Name] | Literal["off"]


class Checks(Shape):
    checks: list[Check]


@op("doctor.check", Checks, read_only=True)
class DoctorCheck(Params):
    """Run the checks that need the daemon. `files` adds those of this machine's wiring."""

    tab_id: Id | None = None
    files: bool = False


class Announced(Shape):
    wired: list[str]
    errors: list[WiringError]


@op("agent.announce", Announced)
class AgentAnnounce(Params):
    """Name the wired agents that nobody has been told of, once, and those that cannot be wired."""


class Signal(Shape):
    at: float
    signal: str
    said: str
    lifecycle: Lifecycle
    note: str = ""


class Story(Shape):
    """It holds no prompt, reply or tool output."""

    lifecycle: Lifecycle
    channels: list[str]
    signals: list[Signal]
    turns: list[Turn]
    lifecycle_since: int | None = None
    source: str | None = None
    session_id: str | None = None
    pid: int | None = None
    presence: Literal["running", "suspended", "exited"] | None = None
    agent: str | None = None
    decided_by: str | None = None
    limit: UsageLimit | None = None
    behind_ssh: BehindSsh | None = None


@op("tab.why", Story, read_only=True)
class TabWhy(Params):
    """Explain a tab's state: its recent signals, dropped ones too, and its turns."""

    tab_id: Id


class WiringStatus(Shape):
    status: dict[str, Any]


@op("agent.status", WiringStatus, read_only=True)
class AgentStatusQuery(Params):
    """What `roostctl agent status --json` prints on this machine."""
