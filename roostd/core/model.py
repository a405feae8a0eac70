"""What the core keeps about tabs. These Structs are also the store's records."""

from msgspec import Struct

from roost_protocol.shapes import Lifecycle, Tab


class Process(Struct, frozen=True, array_like=True):
    """A pid with its start time, so that a reused pid is another process."""

    pid: int
    started: float


class Pane(Struct, frozen=True):
    """A tmux pane. A new server on the same socket uses the same ids again."""

    socket: str
    server: Process
    id: str


class Seat(Struct, omit_defaults=True):
    """Where an agent is that has no tab to itself: see `seats.py`."""

    process: Process
    pane: Pane | None = None
    # The tab whose tmux client shows the pane's session, and whether the pane is on its screen.
    tab_id: str = ""
    in_view: bool = False


class TabState(Struct, omit_defaults=True):
    """`wire` is the tab as clients see it. The rest is ours."""

    wire: Tab
    cols: int
    rows: int
    child: Process | None = None
    runs_shell: bool = True
    # A person has typed in it; and anyone has, or we have.
    typed_in: bool = False
    had_input: bool = False
    # Only as 0.1.0 stored it, for the driving feature to take over.
    has_draft: bool = False
    spawned: bool = False
    generation: int = 0
    # The generation of its last alert that told of no agent's state.
    last_notice: int = 0
    turn_count: int = 0
    # The agent that it shows, and the one whose exit status its shell will report next.
    agent_id: str = ""
    foreground_agent_id: str = ""
    # Set if this is no tab, but one agent's seat.
    seat: Seat | None = None


class Selection(Struct):
    """The counters and the selected tab. Ids are never reused."""

    last_tab: int = 0
    last_project: int = 0
    last_agent: int = 0
    project_id: str = "0"
    tab_id: str = "0"


# When, which signal, what it said, what became of it, and the lifecycle afterwards.
Evidence = tuple[float, str, str, str, Lifecycle]
