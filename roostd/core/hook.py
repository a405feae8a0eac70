"""What an adapter makes of a hook's payload, and what is known of the process that sent it."""

from enum import Enum, auto

from msgspec import Struct

from roostd.core.agent import NO_MATTER, Call, Matter
from roostd.core.model import Process


class Moment(Enum):
    """The things that happen to an agent, whatever its hooks call them."""

    START = auto()
    # The same conversation goes on, as after compaction.
    RESTART = auto()
    PROMPT = auto()
    TOOL_START = auto()
    # Any other sign that the turn is moving, which also means that a dialog has closed.
    ACTIVITY = auto()
    DIALOG = auto()
    # A late second word of a dialog, which counts only if the first was missed.
    DIALOG_REMINDER = auto()
    # A late word that the agent is idle, which counts only if its Stop was missed.
    IDLE_REMINDER = auto()
    STOP = auto()
    # It stopped answering, but work goes on in the background.
    PAUSE = auto()
    # It stopped, but another hook sent it back to work.
    CONTINUE = auto()
    FAILURE = auto()
    # An attempt failed, and it will try again. This counts only at a usage limit.
    RETRY = auto()
    INTERRUPT = auto()
    # Something for the user to read, with no change of state.
    NOTICE = auto()
    # Only details and metadata.
    REMARK = auto()
    END = auto()


STARTS = (Moment.START, Moment.RESTART)
CLAIMING = (*STARTS, Moment.PROMPT)


class Hook(Struct, frozen=True):
    moment: Moment
    source: str
    session_id: str
    # The title and body of the alert, if the moment raises one.
    title: str
    body: str = ""
    detail: str = ""
    metadata: dict[str, str] = {}
    # The agent's own name for the turn.
    turn_key: str = ""
    # A prompt that, in an open turn, adds to it.
    steers: bool = False
    # It shows that the failure before it was one attempt, and the turn went on.
    recovers: bool = False
    # A Stop of a brand that tells of no start and no prompt: the first that is heard of a session.
    is_lone_stop: bool = False
    # The agent's words, if its failure is a usage limit.
    usage_limit: str = ""
    subagent: str | None = None
    call: Call = Call()
    # What a dialog is about, or a tool that one may follow.
    matter: Matter = NO_MATTER
    # For the features only. It is never stored or logged.
    prompt: str = ""
    reply: str | None = None
    transcript: str = ""
    cwd: str = ""
    # The agent's command line, where the process table does not have it.
    command: tuple[str, ...] = ()

    @property
    def may_claim(self) -> bool:
        return self.moment in CLAIMING or self.is_lone_stop


class Origin(Struct, frozen=True):
    """The agent process behind a hook. Everything is unknown for a hook from outside the tab."""

    agent: Process | None = None
    ancestors: tuple[Process, ...] = ()
    job: Process | None = None
    in_foreground: bool = False
    # It had exited by the time that we looked.
    gone: bool = False
    # It is known not to be the process that has the hook's session.
    stranger: bool = False
    command: tuple[str, ...] = ()
    # Those that choose its account and config.
    variables: dict[str, str] = {}
