"""The UI's state, and the loop that keeps the screen in step with it."""

import os
import selectors
import signal
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import DecodeError, json

from roost_protocol import paths
from roost_protocol.client import Json
from roost_protocol.mirror import ref_of
from roost_protocol.ref import Ref
from roost_protocol.text import one_line
from roostd.system import config, state_files
from roostd.terminal import osc
from roostd.terminal.screen import InputModes, Screen
from roostd.ui import keys, model, onboarding
from roostd.ui.alerts import OuterAlerts
from roostd.ui.controls import Controls
from roostd.ui.daemon_link import DaemonLink
from roostd.ui.dialogs import Dialog
from roostd.ui.layout import Arrangement, Rect
from roostd.ui.outer import Outer
from roostd.ui.pane import Attachment, Pane
from roostd.ui.reactor import Reactor, Timer
from roostd.ui.scrollback import Scrollback
from roostd.ui.theme import Theme
from roostd.ui.view import View

DEFAULT_PREFIX = "ctrl-b"
# In a terminal this wide, a tab that nobody has typed in is fitted to its pane at once.
ROOMY_COLUMNS = 90
FRAME_SECONDS = 0.016
# An ESC with nothing after it for this long is the Esc key. A longer start gets longer.
ESCAPE_SECONDS, SEQUENCE_SECONDS = 0.01, 0.1
TOAST_SECONDS = 8.0
MAX_TOASTS = 4
FIRST_LISTING_SECONDS = 2.0
# How long a new tab may take to open, and then to appear in the listing.
OPEN_SECONDS, NEW_TAB_SECONDS = 15.0, 5.0
LEAVING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)


@dataclass
class Opening:
    """A tab that has been asked for. It has a ref once the daemon has answered."""

    ref: str = ""


class App:
    def __init__(self, socket_path: str, selected: str) -> None:
        settings = config.load()
        self.reactor = Reactor()
        self.outer = Outer(self.reactor, self.request_draw)
        self.theme = Theme()
        self.view: View = View(self)
        self.controls: Controls = Controls(self)
        self._saved_path = Path(paths.state_dir()) / "ui.json"
        self.arrangement: Arrangement = _load(self._saved_path) or Arrangement(
            selected or None, selected
        )
        self.panes: dict[str, Pane] = {}
        self.sizes: dict[str, tuple[int, int]] = {}
        self.dialog: Dialog | None = None
        self.scrollback: Scrollback | None = None
        # The tab under the cursor, while the list has the keyboard.
        self.listing = ""
        self.armed = False
        self.window_focused = True

        self._running, self._greeted = True, False
        self._alerts = OuterAlerts(self.outer, settings)
        self._toasts: deque[tuple[str, str, float]] = deque(maxlen=MAX_TOASTS)
        self._toast_timer = Timer(self.reactor, self._next_toast)
        self._draw_timer = Timer(self.reactor, self._draw)
        self._next_frame = 0.0
        self._splitter = keys.InputSplitter()
        self._escape_timer = Timer(self.reactor, lambda: self._take(b"", final=True))
        self._inputs: deque[keys.Input] = deque()
        self._holding = Timer(self.reactor, self._release_keys)
        self._is_holding = False
        self._opening: Opening | None = None
        self._opening_timer = Timer(self.reactor, self._give_up_on_tab)
        self._expected: dict[str, float] = {}
        self._has_keyboard: Pane | None = None
        self._saved = json.encode(self.arrangement)
        self._order: list[str] = []

        wanted = settings.get("prefix", DEFAULT_PREFIX)
        self.prefix = keys.parse_prefix(wanted) or "ctrl b"
        self.prefix_label = (
            self.prefix.replace("  ", " space").replace("meta", "alt").replace(" ", "-")
        )
        if not keys.parse_prefix(wanted):
            self.say(
                f"prefix = {wanted} is not a key like ctrl-a or alt-x; using {DEFAULT_PREFIX}",
                "failed",
            )
        self.link = DaemonLink(self.reactor, socket_path, self)

    @property
    def fleet(self) -> model.Fleet:
        return self.link.fleet

    @property
    def tab(self) -> Json | None:
        return self.fleet.tabs.get(self.arrangement.focus)

    @property
    def pane(self) -> Pane | None:
        return self.panes.get(self.arrangement.focus)

    @property
    def toast(self) -> tuple[str, str] | None:
        return self._toasts[0][:2] if self._toasts else None

    def run(self) -> None:
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        for number in (*LEAVING_SIGNALS, signal.SIGWINCH, signal.SIGTSTP):
            signal.signal(number, lambda *_: None)
        self.reactor.watch(
            signals, selectors.EVENT_READ, lambda _: self._on_signals(os.read(signals, 64))
        )
        self.reactor.watch(0, selectors.EVENT_READ, self._on_keyboard)
        try:
            self.outer.post_guard()
            self.outer.enter()
            self._is_holding = True  # What is typed before the first listing waits for it.
            self._holding.set(FIRST_LISTING_SECONDS)
            self._arrange()
            while self._running:
                self.reactor.turn()
        finally:
            self.outer.leave()
            self.outer.dismiss_guard()

    def quit(self) -> None:
        self._running = False

    def show(self, ref: str) -> None:
        self.arrangement.show(ref)
        self.listing, self.scrollback = "", None
        if not self.fleet.trouble_of(ref) and Ref.parse(ref).is_local:
            self.link.call("tab.focus", tab_id=ref, quiet=True)
        self._arrange()

    def expect(self, ref: str) -> None:
        """Keep a pane for a tab that is too new to be listed."""
        self._expected = {ref: time.monotonic() + NEW_TAB_SECONDS}

    def hold_keys_for_tab(self) -> Opening:
        """What is typed while a tab opens goes to that tab, once it is listed, or nowhere."""
        self._opening = Opening()
        self._opening_timer.set(OPEN_SECONDS)
        return self._opening

    def tab_opened(self, opening: Opening, ref: str) -> None:
        if opening is self._opening:
            opening.ref = ref
            self._opening_timer.cancel()
            self._opening_timer.set(NEW_TAB_SECONDS)
            self._release_if_listed()

    def tab_failed(self, opening: Opening) -> None:
        if opening is self._opening:
            self._give_up_on_tab()

    def open_dialog(self, dialog: Dialog) -> None:
        self.dialog = dialog
        self.request_draw()

    def open_list(self) -> None:
        self.listing = self.arrangement.focus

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

        whole = Attachment(
            self.reactor, self.link.path, pane.ref, history=True, on_change=arrived, on_lost=lost
        )
        return back

    def say(self, message: str, tone: str = "accent", seconds: float = TOAST_SECONDS) -> None:
        """Show a line in the status bar. A short-lived one does not wait its turn."""
        toast = (tone, one_line(message, 300), seconds)
        if self._toasts and self._toasts[0][2] < TOAST_SECONDS:
            self._toasts.popleft()
            self._toast_timer.cancel()
        if toast not in self._toasts:
            self._toasts.appendleft(toast) if seconds < TOAST_SECONDS else self._toasts.append(
                toast
            )
        self._toast_timer.set(self._toasts[0][2])
        self.request_draw()

    def is_roomy(self) -> bool:
        return self.outer.cols >= ROOMY_COLUMNS

    def request_draw(self, seconds: float = 0) -> None:
        self._draw_timer.set(max(seconds, self._next_frame - time.monotonic()))

    def on_connected(self) -> None:
        self.on_colors()
        self.link.call("identify", self._on_identity)
        if not self._greeted:
            self._greeted = True
            self._holding.set(0)
            onboarding.announce(self)
            onboarding.ask_consent(self)

    def _on_identity(self, identity: Json) -> None:
        if "persist_error" in identity:
            self.say(identity["persist_error"], "failed")

    def on_colors(self) -> None:
        if len(colors := self.outer.colors) == 2:
            self.theme.match(colors["background"])
            self.link.call("session.set_theme", osc_colors=colors)
            self.request_draw()

    def on_fleet(self) -> None:
        arrangement, tabs = self.arrangement, self.fleet.tabs
        away = {
            machine.label
            for machine in self.fleet.machines.values()
            if machine.trouble and machine.trouble != "disconnected"
        }
        for ref in arrangement.refs() if self.link.listed else []:
            coming = self._expected.get(ref, 0) > time.monotonic() and ref not in self._order
            if ref not in tabs and not coming and Ref.parse(ref).host not in away:
                arrangement.remove(ref)
                place = self._order.index(ref) if ref in self._order else 0
                nearest = [
                    other
                    for other in self._order[place:] + self._order[:place][::-1]
                    if other in tabs
                ]
                if not arrangement.root and nearest:
                    self.show(nearest[0])
        if tabs and not arrangement.root:
            self.show(next(iter(tabs)))
        self._order, self.listing = list(tabs), self.listing if self.listing in tabs else ""
        self._arrange()
        self._release_if_listed()

    def on_event(self, event: Json) -> None:
        ref, data = ref_of(event), event["data"]
        if event["event"] == "notification.fired" and not (
            ref in self.panes and self.window_focused
        ):
            name = model.name_of(self.fleet.tabs[ref]) if ref in self.fleet.tabs else ref
            self._alerts.send(ref, name, data)
            self.say(f"● {name}: {data['body'] or data['title']}", "waiting", seconds=4)
        elif event["event"] == "tab.shown":
            self.expect(data["ref"])
            self.show(data["ref"])
        elif event["event"] == "host.changed" and data["host"]["state"] == "connected":
            onboarding.tell(self, data["host"].get("agent_hooks", {}), f" on {event['host']}")
        elif event["event"] == "workspace.durability_changed" and data["error"]:
            self.say(data["error"], "failed")

    def on_pane_effect(self, pane: Pane, effect: osc.Clipboard | None) -> None:
        if pane is self.pane:
            self.outer.copy(effect.data) if effect else self.outer.write("\a")

    def _on_signals(self, numbers: bytes) -> None:
        if signal.SIGTSTP in numbers:
            self.outer.leave()
            os.kill(os.getpid(), signal.SIGSTOP)
            self.outer.enter()
        if any(number in LEAVING_SIGNALS for number in numbers):
            self.quit()
        else:
            self.outer.measure()
            self._arrange()

    def _on_keyboard(self, events: int) -> None:
        try:
            data = os.read(0, 65536)
        except OSError:
            data = b""
        self._take(data) if data else self.quit()

    def _take(self, data: bytes, *, final: bool = False) -> None:
        self._inputs += self._splitter.feed(data, final=final)
        self._escape_timer.cancel()
        if self._splitter.pending and not self._splitter.pasting:
            self._escape_timer.set(
                ESCAPE_SECONDS if self._splitter.pending == b"\x1b" else SEQUENCE_SECONDS
            )
        self._next_frame = 0  # The echo of a key is drawn at once.
        while self._inputs and not self._is_holding and not self._opening:
            if isinstance(self._inputs[0], keys.Mouse):
                self._arrange(redraw=False)  # A key just before it may have changed the layout.
            self.controls.take(self._inputs.popleft())
            if self.dialog and self.dialog.closed:
                self.dialog = None
        self._arrange(redraw=False)

    def _release_keys(self) -> None:
        self._is_holding = False
        self._take(b"")

    def _release_if_listed(self) -> None:
        if self._opening and self._opening.ref in self.fleet.tabs:
            if self._opening.ref == self.arrangement.focus:
                self._stop_opening()
            else:
                self._give_up_on_tab()

    def _give_up_on_tab(self) -> None:
        """The pane that has the keyboard may be at a dialog, which any key could answer."""
        typed = any(
            isinstance(held, keys.Paste) or (isinstance(held, keys.Key) and not held.released)
            for held in self._inputs
        )
        self._inputs = deque(
            held for held in self._inputs if isinstance(held, keys.Focus | keys.Answer)
        )
        if typed:
            self.say("The new tab is not ready: what you typed was dropped.", "failed", seconds=4)
        self._stop_opening()

    def _stop_opening(self) -> None:
        self._opening = None
        self._opening_timer.cancel()
        self._take(b"")

    def _arrange(self, *, redraw: bool = True) -> None:
        """Attach what is now visible, and let go of the rest."""
        places = self.view.places()
        for ref in self.panes.keys() - places.keys():
            self.panes.pop(ref).close()
        for ref, (x, y, width, height) in places.items():
            inner = Rect(x, y + 1, width, height - 1)
            if ref not in self.panes:
                self.panes[ref] = Pane(self, self.link.path, ref, inner)
            self.panes[ref].move_to(inner)
        if (back := self.scrollback) and (
            self.pane is None or (back.ref, back.rect) != (self.pane.ref, self.pane.rect)
        ):
            self.scrollback = None
        self.link.view(list(places) if self.window_focused else [])
        self._move_keyboard(self.pane if self.window_focused else None)
        if (saved := json.encode(self.arrangement)) != self._saved:
            self._saved = saved
            with suppress(OSError):
                state_files.replace_file(self._saved_path, saved)
        if redraw:
            self.request_draw()

    def _move_keyboard(self, pane: Pane | None) -> None:
        if pane is not self._has_keyboard:
            for other, focused in ((self._has_keyboard, False), (pane, True)):
                if other:
                    other.set_focus(focused)
            self._has_keyboard = pane

    def _next_toast(self) -> None:
        self._toasts.popleft()
        if self._toasts:
            self._toast_timer.set(self._toasts[0][2])
        self.request_draw()

    def _draw(self) -> None:
        if self.outer.busy:
            return  # A slow terminal skips frames. It asks for the next when it has caught up.
        began, pane, tab = time.monotonic(), self.pane, self.tab
        frame, cursor = self.view.compose()
        plain = self.dialog or self.scrollback or pane is None
        self.outer.mirror(pane.modes() if pane else InputModes())
        self.outer.draw(
            frame,
            cursor,
            0 if plain or pane is None else pane.cursor_shape,
            covered=bool(self.dialog),
        )
        needy = len(self.fleet.needy())
        self.outer.set_title(
            f"{f'({needy}) ' * bool(needy)}roost{f' · {model.name_of(tab)}' if tab else ''}"
        )
        # Drawing gets at most half of the time, so that a flood leaves the rest for keys.
        self._next_frame = began + max(FRAME_SECONDS, 2 * (time.monotonic() - began))
        if times := [
            tab["lifecycle_since"] for tab in self.fleet.tabs.values() if "lifecycle_since" in tab
        ]:
            self.request_draw(1 if time.time() - max(times) < 60 else 15)


def _load(path: Path) -> Arrangement | None:
    with suppress(OSError, DecodeError, RecursionError):
        saved = json.decode(path.read_bytes(), type=Arrangement)
        refs = saved.refs()
        if saved.focus in refs and len(set(refs)) == len(refs):
            return saved
    return None
