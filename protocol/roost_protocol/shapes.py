"""The objects that ops and events share. Readers ignore fields that they do not know."""

from typing import Any, Literal, TypeVar

from msgspec import Struct, field

T = TypeVar("T")

Lifecycle = Literal["inactive", "finished", "working", "waiting", "failed"]
ShellState = Literal["unknown", "at_prompt", "foreground_process"]
State = Literal["none", "running", "needs_input", "idle"]
OwnershipAction = Literal["claim", "preserve", "release"]
Attention = Literal["set", "clear", "preserve"]
Severity = Literal["info", "warn", "error"]
Outcome = Literal["done", "failed", "interrupted", "died"]
EndCause = Literal["exited", "died", "left", "closed"]
Unfinished = Literal["interrupted", "died"]
DialogKind = Literal["permission", "question", "plan", "start-up"]
ItemKind = Literal["dialog", "failed", "died", "limited", "resume", "done"]
# Why an owner is inactive.
Presence = Literal["idle", "suspended", "gone"]
HostState = Literal["disconnected", "connecting", "connected", "stopped", "needs-restart"]

RANK: dict[str, int] = {"inactive": 0, "finished": 1, "working": 2, "waiting": 3, "failed": 4}


def always(default: T) -> T:
    """A field that is always written, yet may be missing from an older peer's message."""
    return field(default_factory=lambda: default)


class Shape(Struct, omit_defaults=True, gc=False):
    """Unset optional fields are left out. Shapes form no cycles, so the collector skips them."""


class Ownership(Shape):
    """The agent session that a tab shows."""

    source: str
    session_id: str
    last_event_at: int
    detail: str
    metadata: dict[str, str]


class DroppedReport(Shape):
    source: str
    session_id: str
    ownership_action: OwnershipAction
    reason: str
    tab_had_owner: bool
    at: int


class DroppedReports(Shape):
    count: int
    last: DroppedReport


class Notification(Shape):
    """The alert that nobody has seen yet."""

    title: str
    body: str
    generation: int
    at: int
    # The row that raised it, if the tab only passes it on.
    agent: str | None = None


class ResumeOffer(Shape):
    """An agent was not resumed, since `command` lacks these parts of its launch."""

    command: str
    missing: list[str]


class UsageLimit(Shape):
    """The agent has used up its allowance. Its lifecycle is `failed`."""

    message: str
    # When it resets: in Unix seconds if that could be read, and in the agent's words.
    resets_at: int | None = None
    resets: str | None = None


class Checkout(Shape):
    """The git checkout that a tab is in, and how much it has changed since its base."""

    root: str
    # The main checkout's path: the same for all of a repository's worktrees.
    repository: str
    # "" on a detached HEAD.
    branch: str
    files: int = 0
    added: int = 0
    removed: int = 0
    # Why the counts could not be taken.
    unmeasured: str | None = None


class Listening(Shape):
    """A TCP port, and the first of a tab's processes that listens on it."""

    port: int
    addresses: list[str]
    pid: int
    program: str


class Tab(Shape):
    id: str
    project_id: str
    title: str
    cwd: str
    state: State
    has_notification: bool
    is_active: bool
    user_titled: bool
    position: int
    created_at: int
    last_active: int
    hook_active: bool
    shell_state: ShellState = always("unknown")
    agent_lifecycle: Lifecycle = always("inactive")
    ownership: Ownership | None = None
    password_input: bool = False
    dropped_reports: DroppedReports | None = None
    lifecycle_since: int | None = None
    waiting_for: str | None = None
    presence: Presence | None = None
    notification: Notification | None = None
    session_name: str | None = None
    # One line on the paths that this tab's agent shares with another.
    overlaps: str | None = None
    resume_offer: ResumeOffer | None = None
    limit: UsageLimit | None = None
    # Tells `finished` by an interrupt from done, and `gone` by a death from an exit.
    ending: Unfinished | None = None
    checkout: Checkout | None = None
    # The branches of the other worktrees that this one's work would conflict with.
    conflicts: list[str] | None = None
    ports: list[Listening] | None = None


class Row(Tab, kw_only=True):
    """An agent in a tmux pane or outside any tab, with a tab's fields. `id` is the agent's ref."""

    # The tab whose tmux client shows its session.
    tab: str | None = None
    pane: str | None = None
    # Its pane is on that tab's screen.
    in_view: bool = False


class Project(Shape):
    id: str
    name: str
    cwd: str
    position: int
    created_at: int
    tabs: list[Tab]


class Turn(Shape):
    """One prompt and the work on it. Numbers count up for a tab, across its sessions."""

    tab_id: str
    number: int
    source: str
    session_id: str
    started_at: float
    ended_at: float | None = None
    outcome: Outcome | None = None
    reason: str | None = None
    reply: str | None = None
    # The ref of the agent that took it.
    agent: str | None = None
    # Only the start of the reply was kept. Its last line says so too.
    reply_cut: bool | None = None
    limit: UsageLimit | None = None


class Launch(Shape):
    """How an agent was started, less any prompt or secret."""

    command: list[str]
    cwd: str
    # Those that choose its account and config.
    variables: dict[str, str] = {}


class Option(Shape):
    number: int
    label: str
    takes_text: bool = False


class Dialog(Shape):
    """A question that an agent has open. The same question asked again has a new id."""

    id: str
    text: str
    kind: DialogKind = always("permission")
    # As the screen shows them. If they cannot be read, `unreadable` says why.
    options: list[Option] = field(default_factory=list[Option])  # Written even when empty.
    unreadable: str | None = None
    # What it is about, whole, as the hook gave it. `edit` is a diff, and `detail` any other text.
    tool: str | None = None
    command: str | None = None
    paths: list[str] = []
    edit: str | None = None
    detail: str | None = None


class InboxItem(Shape):
    """Something that needs the user. It stays until it is seen or settled."""

    # Unique on its host. Lists of all hosts give `id`, `ref` and `agent` as HOST:ID.
    id: str
    # The tab, or the agent if it has a row of its own or its tab has closed.
    ref: str
    kind: ItemKind
    text: str
    at: float
    # The name of its session or tab, and of its project.
    title: str = ""
    project: str = ""
    source: str = ""
    agent: str | None = None
    turn: int | None = None
    dialog_id: str | None = None
    limit: UsageLimit | None = None
    resume_offer: ResumeOffer | None = None
    # Only in the history.
    closed: Literal["seen", "settled"] | None = None
    closed_at: float | None = None
    # Only from `inbox.list` and `inbox.get`.
    dialog: Dialog | None = None
    reply: str | None = None
    # Its host is not connected.
    stale: bool = False


class Ending(Shape):
    """It exited, died mid-turn, left the tab with no process to watch, or its tab was closed."""

    cause: EndCause
    at: float
    exit_status: int | None = None


class Agent(Shape):
    """One run of a brand, from its launch to its end. `decided_by` is a kind of signal."""

    ref: str
    # Null while no tab shows it.
    tab: str | None
    source: str
    session_id: str
    lifecycle: Lifecycle
    state: str
    decided_by: str
    started_at: float
    reason: str | None = None
    pid: int | None = None
    launch: Launch | None = None
    dialogs: list[Dialog] = []
    ended: Ending | None = None
    # In tmux, such as "%3".
    pane: str | None = None
    limit: UsageLimit | None = None


class Skipped(Shape):
    agent: str
    reason: str


class WiringError(Shape):
    agent: str
    error: str


class WiringOutcome(Struct):
    """What a change of hooks did. `wired` names agents that were never announced before."""

    wired: list[str] = []
    refreshed: list[str] = []
    removed: list[str] = []
    skipped: list[Skipped] = []
    errors: list[WiringError] = []


class Host(Shape):
    id: str
    label: str
    target: str
    last_connected: str | None = None
    transport: str | None = None


class Retry(Shape):
    delay_ms: int
    attempt: int | None = None
    armed_at: str | None = None
    reason: str | None = None


class HostConnection(Shape):
    session_id: str
    reduced_fidelity: bool
    resumed: bool
    from_revision: int | None = None


class HostStatus(Host, kw_only=True):
    generation: int
    state: HostState
    tabs: int = always(0)
    reason: str | None = None
    detail: str | None = None
    rollup: str | None = None
    payload_kind: str | None = None
    retry: Retry | None = None
    connect: HostConnection | None = None
    app_version: str | None = None
    agent_hooks: WiringOutcome | None = None
    # What in the user's ssh config made us choose the openssh transport.
    openssh_for: str | None = None


class BehindSsh(Shape):
    """A tab's login to `target`. `host` is its label if it is saved. `fix` quotes `command`."""

    target: str
    problem: str
    fix: str
    command: str | None = None
    host: str | None = None


class Error(Shape):
    code: str
    message: str


class Reply(Shape):
    id: str
    ok: bool
    result: Any = None
    error: Error | None = None


class Check(Shape):
    """A line of doctor's report. An observation has no status, and a warning has a `fix`."""

    id: str
    kind: Literal["check", "observation"]
    status: Literal["ok", "warn", "fail", "skipped"] | None
    detail: str
    fix: str | None = None
