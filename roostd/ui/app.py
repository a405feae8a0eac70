"""Join the UI's parts, and run the loop that keeps the screen in step with them."""

import os
import selectors
import signal
import time
from functools import partial

from roost_protocol.client import Json
from roost_protocol.mirror import ref_of
from roostd import settings
from roostd.ui import keys, model
from roostd.ui.alerts import OuterAlerts
from roostd.ui.commands import Commands
from roostd.ui.controls import Controls
from roostd.ui.daemon_link import DaemonLink
from roostd.ui.keyboard import Keyboard
from roostd.ui.onboarding import Onboarding
from roostd.ui.outer import Outer
from roostd.ui.reactor import Reactor, Timer
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts
from roostd.ui.view import View

FRAME_SECONDS = 0.016
FIRST_LISTING_SECONDS = 2.0
LEAVING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)


class App:
    def __init__(self, socket_path: str, selected: str) -> None:
        self._reactor = reactor = Reactor()
        self._draw_timer, self._next_frame = Timer(reactor, self._draw), 0.0
        toasts, chosen = Toasts(reactor, self._request_draw), settings.load()
        self.say = toasts.say
        if not (prefix := keys.parse_prefix(wanted := chosen.text("prefix"))):
            prefix = "ctrl b"
            self.say(f"prefix = {wanted} is not a key like ctrl-a or alt-x; using ctrl-b", "failed")
        self._outer = Outer(reactor, self._request_draw)
        self._alerts = OuterAlerts(self._outer, chosen)
        self._link = DaemonLink(reactor, socket_path, self)
        self._keyboard = Keyboard(reactor, toasts, self._take_input)
        self._stage = stage = Stage(self._link, self._outer, self._request_draw, selected)
        self._view = View(stage, toasts, prefix)
        self._onboarding = Onboarding(stage, toasts)
        commands = Commands(stage, toasts, self._keyboard, prefix)
        self._controls = Controls(stage, toasts, self._view, commands)
        # What is typed before the first listing waits for it.
        self._release_keys = partial(self._keyboard.release, self._keyboard.hold())
        self._greeted = False

    def run(self) -> None:
        signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        for number in (*LEAVING_SIGNALS, signal.SIGWINCH, signal.SIGTSTP):
            signal.signal(number, lambda *_: None)
        self._reactor.watch(signals, selectors.EVENT_READ, lambda _: self._on_signals(signals))
        self._reactor.watch(0, selectors.EVENT_READ, self._on_keyboard)
        try:
            self._outer.post_guard()
            self._outer.enter()
            self._reactor.call_later(FIRST_LISTING_SECONDS, self._release_keys)
            self._stage.arrange()
            self._reactor.run()
        finally:
            self._outer.leave()
            self._outer.dismiss_guard()

    def on_connected(self) -> None:
        self._share_colors()
        self._link.call("identify", lambda identity: self._warn(identity.get("persist_error")))
        if not self._greeted:
            self._greeted = True
            self._reactor.call_later(0, self._release_keys)
            self._onboarding.announce()
            self._onboarding.ask_consent()

    def on_fleet(self) -> None:
        self._stage.follow_fleet()

    def on_event(self, event: Json) -> None:
        stage, ref, data = self._stage, ref_of(event), event["data"]
        match event["event"]:
            case "notification.fired" if not (ref in stage.panes and stage.window_focused):
                name = model.name_of(tab) if (tab := self._link.fleet.tabs.get(ref)) else ref
                self._alerts.send(ref, name, data)
                self.say(f"● {name}: {data['body'] or data['title']}", "waiting", seconds=4)
            case "tab.closed":
                self._alerts.forget(ref)
            case "tab.shown":
                self._link.when_listed(data["ref"], stage.show)
            case "host.changed" if data["host"]["state"] == "connected":
                self._onboarding.tell(data["host"].get("agent_hooks", {}), f" on {event['host']}")
            case "workspace.durability_changed":
                self._warn(data["error"])

    def _warn(self, error: str | None) -> None:
        if error:
            self.say(error, "failed")

    def _share_colors(self) -> None:
        if len(colors := self._outer.colors) == 2:
            self._view.theme.match(colors["background"])
            self._link.call("session.set_theme", osc_colors=colors)
            self._request_draw()

    def _on_signals(self, pipe: int) -> None:
        if signal.SIGTSTP in (numbers := os.read(pipe, 64)):
            self._outer.leave()
            os.kill(os.getpid(), signal.SIGSTOP)
            self._outer.enter()
        if any(number in LEAVING_SIGNALS for number in numbers):
            self._reactor.stop()
        else:
            self._outer.measure()
            self._stage.arrange()

    def _on_keyboard(self, events: int) -> None:
        try:
            data = os.read(0, 65536)
        except OSError:
            data = b""
        self._keyboard.feed(data) if data else self._reactor.stop()

    def _take_input(self) -> None:
        self._next_frame = 0  # The echo of a key is drawn at once.
        while event := self._keyboard.next_input():
            if isinstance(event, keys.Answer) and self._outer.take_answer(event.raw):
                self._share_colors()
            self._controls.take(event)
        self._stage.arrange(redraw=False)

    def _request_draw(self, seconds: float = 0) -> None:
        self._draw_timer.set(max(seconds, self._next_frame - time.monotonic()))

    def _draw(self) -> None:
        if self._outer.busy:
            return  # A slow terminal skips frames. It asks for the next when it has caught up.
        began = time.monotonic()
        self._view.draw()
        # Drawing gets at most half of the time, so that a flood leaves the rest for keys.
        self._next_frame = began + max(FRAME_SECONDS, 2 * (time.monotonic() - began))
        tabs = self._link.fleet.tabs.values()
        if latest := max((tab.get("lifecycle_since", 0) for tab in tabs), default=0):
            self._request_draw(1 if time.time() - latest < 60 else 15)
