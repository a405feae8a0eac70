"""What the core keeps about tabs and agent sessions.

These Structs are also the store's records. A new field needs a default, and a renamed one needs
a migration.
"""

from typing import Literal

from msgspec import Struct

from roost_protocol.shapes import Lifecycle, Tab

ProgramState = Literal["idle", "working", "blocked", "done", "error", "clear"]


class Process(Struct, frozen=True, array_like=True):
    """A pid with its start time, so that a reused pid is another process."""

    pid: int
    started: float


class Session(Struct, omit_defaults=True):
    """One conversation of one agent. It outlives its tab."""

    key: str
    source: str
    id: str
    tab_id: str
    seen_at: float
    # The agent's process, which only a hook makes known.
    process: Process | None = None
    # The leader of the terminal job that it runs in. Over ssh, that is the ssh client.
    job: Process | None = None
    # False while the shell has the terminal: the agent is suspended or gone.
    present: bool = True
    ended: bool = False
    exited: bool = False
    hooked: bool = False
    # It has said that it can take a prompt.
    ready: bool = False
    # What the user had named its tab, when that closed.
    tab_name: str = ""
    cwd: str = ""
    transcript: str = ""

    open_turn: int = 0
    last_turn: int = 0
    # The agent's own names for its recent turns, with our numbers.
    turn_keys: dict[str, int] = {}
    prompted: bool = False
    # A Stop kept the turn open, for background work or a subagent's dialog.
    held: bool = False
    # Who opened the dialog on screen: "" for the agent itself, else a subagent.
    dialog_by: str = ""
    hook_dialogs: int = 0

    program_state: ProgramState | None = None
    program_dialogs: int = 0
    blocked_part: str = ""
    # When the program said `working`, while that may still turn out to be no turn.
    stirred_at: float | None = None
    # The program said `done`, and its Stop hook has until then.
    grace_until: float | None = None
    # What to show again when a false start, or a suspension, is over.
    resting: Lifecycle = "inactive"


class TabState(Struct, omit_defaults=True):
    """`wire` is the tab as clients see it. The rest is ours."""

    wire: Tab
    cols: int
    rows: int
    child: Process | None = None
    runs_shell: bool = True
    # A person has typed in it: ever, and since its last turn began.
    typed_in: bool = False
    has_draft: bool = False
    # What to type, and where, to get its agent back after a reboot.
    resume: str = ""
    resume_cwd: str = ""
    spawned: bool = False
    prompt_count: int = 0
    # For each recent `tab.prompt`: 0 while its text is going in, then minus the turn that it is
    # to begin, then that turn.
    prompt_tokens: dict[str, int] = {}
    generation: int = 0
    turn_count: int = 0
    session_key: str = ""


class Selection(Struct):
    """The counters and the selected tab. Ids are never reused."""

    last_tab: int = 0
    last_project: int = 0
    last_session: int = 0
    project_id: str = "0"
    tab_id: str = "0"


# When, which signal, what it said, what became of it, and the lifecycle afterwards.
Evidence = tuple[float, str, str, str, Lifecycle]
