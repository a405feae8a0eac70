"""What is on the screen and where: the panes, and the list, scrollback or dialog over them."""

from collections.abc import Callable
from pathlib import Path

from roost_protocol import paths
from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.terminal.screen import Screen
from roostd.ui.clipboard.copying import Clipboard
from roostd.ui.daemon_link import DaemonLink
from roostd.ui.dialog import Dialog, FullScreen
from roostd.ui.layout import Arrangement, Rect
from roostd.ui.outer import Outer
from roostd.ui.pane import Attachment, Pane
from roostd.ui.scrollback import Scrollback
from roostd.ui.tasks.following import Follower
from roostd.ui.tasks.saving import SavedTasks

# Below this, the list and the terminal are two screens.
NARROW_COLUMNS = 70
# In a terminal this wide, a tab that nobody has typed in is fitted to its pane at once.
ROOMY_COLUMNS = 90


class Stage:
    def __init__(
        self, link: DaemonLink, outer: Outer, request_draw: Callable[..., None], selected: str
    ) -> None:
        self.link, self.outer, self.request_draw = link, outer, request_draw
        self.saved = SavedTasks(Path(paths.state_dir()))
        self.tasks = self.saved.load()
        if selected and not self.arrangement.focus:
            self.tasks.show(selected)
        self.saved.watch(link.loop, self.arrange)
        self.follower = Follower(self.tasks)
        self.panes: dict[str, Pane] = {}
        self.sizes: dict[str, tuple[int, int]] = {}
        self.clipboard = Clipboard(link, outer)
        self.held_keys: dict[str, Callable[[bytes], None]] = {}
        self.dialog: Dialog | None = None
        self.scrollback: Scrollback | None = None
        # The tab under the cursor, while the list has the keyboard.
        self.listing = ""
        # The tab or row that was last asked for.
        self.jumped_to = ""
        # The prefix has been pressed.
        self.armed = False
        self.window_focused = True

    @property
    def arrangement(self) -> Arrangement:
        """Of the task on the screen. It is another object after each switch."""
        return self.tasks.current

    @property
    def tab(self) -> Json | None:
        return self.link.fleet.tabs.get(self.arrangement.focus)

    @property
    def pane(self) -> Pane | None:
        return self.panes.get(self.arrangement.focus)

    @property
    def narrow(self) -> bool:
        return self.outer.cols < NARROW_COLUMNS

    @property
    def covered(self) -> bool:
        return isinstance(self.dialog, FullScreen) and not self.dialog.closed

    def is_roomy(self) -> bool:
        return self.outer.cols >= ROOMY_COLUMNS

    def sidebar_rect(self) -> Rect:
        shown = self.listing or (self.tasks.sidebar and not self.narrow)
        width = self.outer.cols if self.narrow else min(max(self.outer.cols // 4, 24), 42)
        return Rect(0, 0, width if shown else 0, self.outer.rows - 1)

    def main_rect(self) -> Rect:
        used = 0 if self.narrow else self.sidebar_rect().width
        return Rect(used + bool(used), 0, self.outer.cols - used - bool(used), self.outer.rows - 1)

    def places(self) -> dict[str, Rect]:
        """Each visible pane, with its heading's row."""
        if self.covered:
            return {}
        if self.narrow and self.arrangement.focus:
            return {} if self.listing else {self.arrangement.focus: self.main_rect()}
        return self.arrangement.place(self.main_rect(), self.follower.hidden)

    def show(self, ref: str) -> None:
        self.jumped_to = ref
        if row := self.link.fleet.rows.get(ref):
            # The daemon selects its pane, or says where an agent with no tab is.
            self.link.call("tab.focus", tab_id=ref, quiet=True)
            if not (ref := row["tab_ref"]):
                return
        self.tasks.show(ref)
        self.listing, self.scrollback = "", None
        if Ref.parse(ref).is_local:
            self.link.call("tab.focus", tab_id=ref, quiet=True)
        self.arrange()

    def open_scrollback(self) -> Scrollback | None:
        pane = self.pane
        if self.scrollback or pane is None or pane.screen is None:
            return self.scrollback
        back = self.scrollback = Scrollback(pane.ref, pane.screen, pane.rect, pane.top)

        def arrived(_: bytes | None) -> None:
            if whole.screen and not whole.stream.closed:
                whole.stream.close()
                back.take_history(Screen.load(whole.screen.save()))
                back.search(upwards=True)
                self.request_draw()

        def lost() -> None:
            back.complete = True

        whole = Attachment(self.link, pane.ref, arrived, lost, history=True)
        return back

    def follow_fleet(self) -> None:
        fleet = self.link.fleet
        if self.link.listed and (ref := self.follower.follow(fleet)):
            self.show(ref)
        self.listing = self.listing if self.listing in fleet.listed() else ""
        if self.dialog:
            self.dialog.on_fleet()
        self.arrange()
        self.follower.tell_closings(fleet)

    def arrange(self, *, redraw: bool = True) -> None:
        """Attach what is now visible, and let go of the rest."""
        redraw |= self.saved.sync(self.tasks)
        if trouble := self.saved.take_trouble():
            self.link.say_now(trouble)
        self.follower.mark_tasks(self.link.fleet)
        places = self.places()
        for ref in self.panes.keys() - places.keys():
            self.panes.pop(ref).close()
        for ref, (x, y, width, height) in places.items():
            inner = Rect(x, y + 1, width, height - 1)
            if ref not in self.panes:
                self.panes[ref] = Pane(self, ref, inner)
            self.panes[ref].move_to(inner)
            self.panes[ref].set_focus(self.window_focused and ref == self.arrangement.focus)
        back, pane = self.scrollback, self.pane
        if back and (pane is None or (back.ref, back.rect) != (pane.ref, pane.rect)):
            self.scrollback = None
        self.link.view(list(places) if self.window_focused else [])
        if redraw:
            self.request_draw()
