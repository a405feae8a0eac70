"""Ops on tabs and their terminals."""

from typing import Annotated

from msgspec import Meta

from roost_protocol import limits
from roost_protocol.ops.table import Body, Count, Id, Params, PathText, Title, op
from roost_protocol.shapes import InboxItem, Project, Row, Shape, Tab, always

Columns = Annotated[int, Meta(ge=0, le=limits.MAX_COLUMNS)]
Rows = Annotated[int, Meta(ge=0, le=limits.MAX_ROWS)]


class TabResult(Shape):
    tab: Tab


@op("tab.open", TabResult)
class TabOpen(Params):
    """Start `argv` (default: the user's shell) in a new tab."""

    project_id: Id = "0"
    cwd: PathText = ""
    argv: list[str] = []
    cols: Columns = 0
    rows: Rows = 0
    title: Title = ""
    activate: bool | None = None
    cwd_from_tab: Id | None = None


@op("tab.close")
class TabClose(Params):
    """Hang a tab up. A project's last tab takes the project with it."""

    tab_id: Id


class Running(Shape):
    """`programs` has command lines, cut short, with the foreground's first."""

    programs: list[str]
    cwd: str


@op("tab.running", Running, read_only=True)
class TabRunning(Params):
    """Name what closing a tab would end, apart from a shell at its prompt."""

    tab_id: Id


class Listing(Shape):
    projects: list[Project]
    revision: int = always(0)
    rows: list[Row] = []
    inbox: list[InboxItem] = []


@op("tab.list", Listing, read_only=True)
class TabList(Params):
    """List this machine's projects and tabs."""


@op("tab.write")
class TabWrite(Params):
    """Type bytes into a tab."""

    tab_id: Id
    data: bytes


@op("tab.resize")
class TabResize(Params):
    """Set a tab's size."""

    tab_id: Id
    cols: Annotated[int, Meta(ge=1, le=limits.MAX_COLUMNS)]
    rows: Annotated[int, Meta(ge=1, le=limits.MAX_ROWS)]


class Cursor(Shape):
    row: int
    col: int
    visible: bool


class Dump(Shape):
    cols: int
    rows: int
    rows_text: list[str]
    scrollback_rows: int
    cursor: Cursor | None = None
    scrollback_text: list[str] | None = None


@op("tab.dump", Dump, read_only=True)
class TabDump(Params):
    """Read a tab's screen as text, with up to `scrollback` earlier rows."""

    tab_id: Id
    scrollback: Count | None = None


class Cell(Shape):
    row: int
    col: int
    text: str
    fg: str
    bg: str
    has_explicit_bg: bool
    bold: bool
    italic: bool
    inverse: bool


class ResolvedDump(Shape):
    cols: int
    rows: int
    cells: list[Cell]


@op("tab.dump_resolved", ResolvedDump, read_only=True)
class TabDumpResolved(Params):
    """Read each cell that has text or a background, with its colours resolved."""

    tab_id: Id


class PreviousFocus(Shape):
    previous_project_id: str
    previous_tab_id: str


@op("tab.focus", PreviousFocus)
class TabFocus(Params):
    """Select a tab and clear its notification. Unless `quiet`, attached UIs move to it."""

    tab_id: Id
    quiet: bool = False


@op("ui.show")
class UiShow(Params):
    """Move attached UIs to a tab, which may be a HOST:ID."""

    ref: Id


@op("tab.set_title")
class TabSetTitle(Params):
    """Name a tab. Programs can no longer change its title, until an empty one is set."""

    tab_id: Id
    title: Title


@op("tab.reorder")
class TabReorder(Params):
    """Put these tabs first. The others follow in their old order."""

    project_id: Id
    tab_ids: list[Id]


class Cleared(Shape):
    cleared: bool


@op("tab.clear_notification", Cleared)
class TabClearNotification(Params):
    """Mark a notification as seen. A stale `generation` clears nothing."""

    tab_id: Id
    generation: Count | None = None


@op("notification.create")
class NotificationCreate(Params):
    """Raise a notification on a tab."""

    tab_id: Id
    title: Title
    body: Body = ""


@op("tab.feed_pty_bytes", test_only=True)
class TabFeedPtyBytes(Params):
    """Act as if the tab's program had printed these bytes."""

    tab_id: Id
    data: bytes


class Captured(Shape):
    data: bytes


@op("tab.capture_pty_input", Captured, test_only=True)
class TabCapturePtyInput(Params):
    """Read what was sent to the tab's program. `drain` forgets it afterwards."""

    tab_id: Id
    drain: bool = False


class AttachRequest(Shape):
    """A connection's first line, in place of a request. Unknown keys are tolerated."""

    attach: Id
    protocol_version: int = limits.SESSION_PROTOCOL
    session_id: str | None = None
    kinds: list[str] = always(["vt"])
    cols: Columns = 0
    rows: Rows = 0
    focus: bool = False
    # The client takes RESIZED frames, and a fresh snapshot in place of output that it is slow for.
    repaints: bool = False
    # Without it, snapshots are quick, and with `repaints` one follows every RESIZED.
    history: bool = True
    # The client would send TIMED_INPUT frames, and takes a BEAT for each.
    beats: bool = False
    # With `repaints`: the client takes a program's copies in COPY frames.
    copies: bool = False


class AttachReply(Shape):
    ok: bool
    kind: str
    mode: str
    seq: int
    server_epoch: int
    tab_generation: int
    snapshot_cols: int
    snapshot_rows: int
    # Somebody has typed in the tab through an attach, so its size is theirs.
    typed_in: bool = False
    # The daemon's clock, for a client that asked for beats.
    beat: float | None = None
    copies: bool = False


@op("client.view")
class ClientView(Params):
    """Name the tabs that the user is looking at, until this connection closes or says otherwise.

    Their notifications are cleared as they come, and raise no banner.
    """

    tab_ids: Annotated[list[Id], Meta(max_length=64)]
