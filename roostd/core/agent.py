"""The record of one agent: one run of a brand, from its launch to its end.

These Structs are also the store's records. A new field needs a default, and a renamed one needs
a migration.
"""

from enum import StrEnum, auto
from functools import cached_property
from typing import Literal

from msgspec import Struct

from roost_protocol.shapes import DialogKind, EndCause, Launch, Option, Unfinished, UsageLimit
from roostd.core import limits
from roostd.core.model import Process

ProgramState = Literal["idle", "working", "blocked", "done", "error", "clear"]
AT_REST: tuple[ProgramState, ...] = ("idle", "done", "error")
Seen = Literal["working", "waiting", "ready", "failed", "limited", "interrupted"]
# Sources that stand for the user's own hand. They may always claim, and never hold a tab.
BY_HAND = ("manual", "legacy")


class State(StrEnum):
    # We spawned it, and have yet to hear from it.
    STARTING = auto()
    IDLE = auto()
    WORKING = auto()
    WAITING = auto()
    FINISHED = auto()
    FAILED = auto()
    # It has met a usage limit.
    LIMITED = auto()
    # The shell has the terminal. Its turn stays open for when it comes back.
    SUSPENDED = auto()
    # Its process runs, but its session is over: it is leaving, or about to begin another.
    DETACHED = auto()
    ENDED = auto()


BUSY = (State.WORKING, State.WAITING)
PRESENT = (State.IDLE, *BUSY, State.FINISHED, State.FAILED, State.LIMITED)


class Session(Struct, omit_defaults=True):
    """One conversation. Its id is empty while only the terminal has told us of it."""

    id: str = ""
    heard_at: int = 0
    detail: str = ""
    metadata: dict[str, str] = {}
    cwd: str = ""
    transcript: str = ""
    last_turn: int = 0

    def hear(self, now: float, detail: str = "", metadata: dict[str, str] | None = None) -> None:
        self.heard_at, self.detail = int(now), detail or self.detail
        if metadata:  # A new dict, since events that are not yet sent point to the old one.
            self.metadata = self.metadata | metadata


class Call(Struct, frozen=True, array_like=True):
    """One use of a tool. Any part may be unknown. `subject` is a digest of what it acts on."""

    id: str = ""
    tool: str = ""
    subject: str = ""

    def may_be(self, other: "Call") -> bool:
        if self.id and other.id:
            return self.id == other.id
        parts = ((self.tool, other.tool), (self.subject, other.subject))
        return all(ours == theirs or not (ours and theirs) for ours, theirs in parts)


class Matter(Struct, frozen=True, omit_defaults=True):
    """What a dialog is about. It can be large, so it is a record of its own."""

    kind: DialogKind = "permission"
    tool: str = ""
    command: str = ""
    paths: tuple[str, ...] = ()
    edit: str = ""
    detail: str = ""

    @property
    def subject(self) -> str:
        return self.command or ", ".join(self.paths) or self.detail.partition("\n")[0]


NO_MATTER = Matter()


class Drawn(Struct, frozen=True, array_like=True):
    """A menu as a screen of this size showed it."""

    digest: str
    size: tuple[int, int]


class Dialog(Struct, omit_defaults=True, dict=True):
    id: int
    text: str
    # Empty for the agent itself, else a subagent.
    asker: str = ""
    # The calls that it may be about. It is over when they all are.
    calls: list[Call] = []
    # Its hook named no tool, so any new one shows that it was answered.
    vague: bool = True
    # What the screen has shown of it, or why that gives no options.
    options: list[Option] = []
    unreadable: str = ""
    drawn: Drawn | None = None
    # It has left the screen, or had a key that may answer it. What is there now is another.
    was_left: bool = False

    @cached_property
    def matter(self) -> Matter:
        """Not a field, so that it is not saved with its agent. `Agents.keep_matter` sets it."""
        return NO_MATTER


class HookWord(Struct, omit_defaults=True, dict=True):
    """What the session's hooks have said."""

    # Of the newest turn: that it had a prompt, or that a Stop left it open for work that goes on.
    turn: Literal["", "prompted", "held"] = ""
    # The last turn whose prompt hook has come. A Stop can overtake it.
    prompted: int = 0
    dialogs: int = 0
    # The agent's own names for its recent turns, with our numbers.
    turn_keys: dict[str, int] = {}
    # The tools that have started and not ended, each with its asker.
    running: list[tuple[str, Call]] = []

    @cached_property
    def matters(self) -> dict[Call, Matter]:
        """Of those tools, for a brand whose dialogs do not say. These are never stored."""
        return {}

    def name_turn(self, key: str, number: int) -> None:
        if key:
            self.turn_keys.setdefault(key, number)
        if len(self.turn_keys) > limits.MAX_TURN_KEYS:
            del self.turn_keys[next(iter(self.turn_keys))]


class TerminalWord(Struct, omit_defaults=True):
    """What OSC 7501 has said."""

    state: ProgramState | None = None
    dialogs: int = 0
    blocked_part: str = ""
    # The last state that it gave for itself as a whole. `state` also follows a blocked part.
    own_state: ProgramState | None = None
    # When it said `working`, while that may still turn out to be no turn.
    stirred_at: float | None = None
    # It said that the turn was over, and a hook has until then to say how.
    grace_until: float | None = None
    # That grace follows an `error` with no words, which the screen may show to be a usage limit.
    failing: bool = False


class Sighting(Struct, frozen=True):
    """The screen rule that counts on one screen."""

    state: Seen
    rule: str
    # The question, or the error.
    text: str = ""
    kind: DialogKind = "permission"
    # The rows of text below it. An earlier turn's error has been pushed up.
    depth: int = 0
    # Beside an ending: the `ready` rule, if the agent's input also has the keyboard.
    ready: str = ""


class ScreenWord(Struct, omit_defaults=True):
    """What its screen has shown."""

    # The state and the rule, the agent's state beside them, and since when both have been so.
    said: tuple[str, str] = ("", "")
    context: tuple[State, int, int, int] | None = None
    since: float = 0.0
    # The last turn that it showed at work, and whether it has shown the dialog that is open.
    busy_turn: int = 0
    saw_dialog: bool = False
    # The last error or interrupt, which stays in view.
    ending: Sighting | None = None


class Agent(Struct, omit_defaults=True):
    id: str
    source: str
    tab_id: str
    started_at: float
    session: Session
    terminal: TerminalWord
    hooks: HookWord | None = None
    screen: ScreenWord | None = None
    # Its process, which only a hook makes known, and the leader of the terminal job that it runs
    # in. Over ssh, that is the ssh client.
    process: Process | None = None
    job: Process | None = None

    state: State = State.STARTING
    decided_by: str = ""
    # What it is waiting for, or why it failed.
    reason: str | None = None
    # What to go back to when a false start, or a suspension, is over.
    resting: State = State.IDLE
    # The last usage limit that it met, until some work succeeds.
    limit: UsageLimit | None = None

    launch: Launch | None = None
    past_sessions: list[str] = []
    open_turn: int = 0
    dialogs: list[Dialog] = []
    dialog_count: int = 0
    end: tuple[EndCause, float] | None = None
    # Of the command line that ran it. A shell may report this before or after we see the exit.
    exit_status: int | None = None
    # Its last turn was interrupted; and it has died, which the user has yet to dismiss.
    interrupted: bool = False
    died: bool = False
    # What the user had named its tab, when that closed.
    tab_name: str = ""
    # Its tmux pane's id.
    pane: str = ""

    @property
    def ref(self) -> str:
        return f"@{self.id}"

    @property
    def present(self) -> bool:
        """It has the terminal."""
        return self.state in PRESENT

    @property
    def watched(self) -> Process | None:
        """The process whose exit is its end."""
        return self.process or self.job

    @property
    def shown_limit(self) -> UsageLimit | None:
        return self.limit if self.state is State.LIMITED else None

    @property
    def ending(self) -> Unfinished | None:
        if self.died and self.state is State.ENDED:
            return "died"
        return "interrupted" if self.interrupted and self.state is State.FINISHED else None

    @property
    def is_told(self) -> bool:
        """A stronger signal than its screen speaks for it."""
        return bool(self.hooks or self.terminal.state or self.decided_by == "report")

    @property
    def held(self) -> bool:
        return self.hooks is not None and self.hooks.turn == "held"

    def name_of(self, dialog: Dialog) -> str:
        """Its id on the wire."""
        return f"{self.id}.{dialog.id}"

    def is_in(self, source: str, session_id: str) -> bool:
        """Whether that session is its own, and not over."""
        goes_on = self.present or self.state is State.SUSPENDED
        return goes_on and (self.source, self.session.id) == (source, session_id)
