"""Join the UI's parts, and run the loop that keeps the screen in step with them."""

import asyncio
import os
import selectors
import signal
import sys
import time
from functools import partial

from roost_protocol.client import Json
from roost_protocol.mirror import ref_of
from roost_protocol.ref import Ref
from roostd import settings
from roostd.ui import ages, keys, model, preferences
from roostd.ui.alerts import OuterAlerts
from roostd.ui.commands import Commands
from roostd.ui.controls import Controls
from roostd.ui.daemon_link import DaemonLink
from roostd.ui.keyboard import Keyboard
from roostd.ui.onboarding import Onboarding
from roostd.ui.outer import ASK_COLORS, Outer
from roostd.ui.reactor import Timer
from roostd.ui.stage import Stage
from roostd.ui.theme import Theme
from roostd.ui.themes import depth
from roostd.ui.toasts import Toasts
from roostd.ui.view import View

FRAME_SECONDS = 0.016
FIRST_LISTING_SECONDS = 2.0
LEAVING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT)


class App:
    def __init__(self, socket_path: str, selected: str) -> None:
        # kqueue cannot watch a terminal on macOS.
        self._loop = loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
        self._crash: BaseException | None = None
        self._draw_timer, self._next_frame = Timer(loop, self._draw), 0.0
        self._clock = Timer(loop, self._request_draw)
        toasts, chosen = Toasts(loop, self._request_draw), settings.load()
        self.say = toasts.say
        keymap, palette, problems = preferences.read(chosen)
        self._name_problems(chosen, [*problems["keys"], *problems["colors"]])
        self._outer = Outer(loop, self._request_draw)
        true_color = chosen.text("ui-true-color")
        if true_color == "off" or (true_color == "auto" and not depth.has_true_color(os.environ)):
            self._outer.recolor = depth.to_256
        self._alerts = OuterAlerts(self._outer, chosen)
        self._link = DaemonLink(loop, socket_path, self)
        self._keyboard = Keyboard(loop, toasts, self._take_input)
        self._stage = stage = Stage(self._link, self._outer, self._request_draw, selected)
        self._view = View(stage, toasts, keymap, Theme(palette, chosen.text("ui-appearance")))
        self._onboarding = Onboarding(stage, toasts)
        commands = Commands(stage, toasts, self._keyboard, keymap)
        self._unsent_prompts = commands.unsent_prompts
        self._controls = Controls(stage, toasts, self._view, commands)
        # What is typed before the first listing waits for it.
        self._release_keys = partial(self._keyboard.release, self._keyboard.hold())
        self._greeted = False

    def run(self) -> None:
        for number in LEAVING_SIGNALS:
            self._loop.add_signal_handler(number, self._loop.stop)
        self._loop.add_signal_handler(signal.SIGWINCH, self._fit)
        self._loop.add_signal_handler(signal.SIGTSTP, self._suspend)
        self._loop.add_reader(0, self._on_keyboard)
        self._loop.set_exception_handler(self._on_crash)
        try:
            self._outer.post_guard()
            self._outer.enter()
            self._loop.call_later(FIRST_LISTING_SECONDS, self._release_keys)
            self._stage.arrange()
            self._loop.run_forever()
        finally:
            self._outer.leave()
            self._outer.dismiss_guard()
            self._loop.close()
        for prompt in self._unsent_prompts():
            print(f"roost: this prompt was not delivered:\n{prompt}", file=sys.stderr)
        if self._crash:
            raise self._crash

    def on_connected(self) -> None:
        self._share_colors()
        self._refresh_inbox()
        self._link.call("identify", lambda identity: self._warn(identity.get("persist_error")))
        if not self._greeted:
            self._greeted = True
            self._loop.call_later(0, self._release_keys)
            self._onboarding.announce()
            self._onboarding.ask_consent()

    def on_fleet(self) -> None:
        self._stage.follow_fleet()

    def on_event(self, event: Json) -> None:
        stage, ref, data = self._stage, ref_of(event), event["data"]
        match event["event"]:
            case "notification.fired" if "agent" not in data:  # Else its row alerts.
                name = model.name_of(tab) if (tab := self._link.fleet.tabs.get(ref)) else ref
                self._alert(ref, name, data, shown_in=ref)
            case "row.alerted":
                row = self._link.fleet.rows.get(str(Ref(event["host"], data["row_id"])), {})
                if alert := row.get("notification"):
                    shown_in = row["tab_ref"] if row.get("in_view") else ""
                    self._alert(row["ref"], model.name_of(row), alert, shown_in=shown_in)
            case "row.removed":
                self._alerts.forget(str(Ref(event["host"], data["row_id"])))
            case "tab.closed":
                self._alerts.forget(ref)
            case "inbox.alerted":
                item, key = data["item"], str(Ref(event["host"], data["item"]["ref"]))
                alert = {"title": data["title"], "body": item["text"]}
                self._alert(key, item.get("title") or key, alert, shown_in="")
                self._alerts.forget(key)
            case "inbox.changed":
                self._refresh_inbox(str(Ref(event["host"], data["item"]["id"])))
            case "tab.effect" if data.get("effect") == "clipboard-write" and ref not in stage.panes:
                self._link.say_now(f"Not copied: tab {ref} is not on this screen")
            case "tab.shown":
                self._link.when_listed(data["ref"], stage.show)
            case "host.changed" if data["host"]["state"] == "connected":
                self._onboarding.tell(data["host"].get("agent_hooks", {}), f" on {event['host']}")
                self._refresh_inbox()
            case "workspace.durability_changed":
                self._warn(data["error"])

    def _refresh_inbox(self, item_id: str = "") -> None:
        if self._stage.dialog:
            self._stage.dialog.refresh(item_id)

    def _alert(self, ref: str, name: str, alert: Json, *, shown_in: str) -> None:
        if not (shown_in in self._stage.panes and self._stage.window_focused):
            self._alerts.send(ref, name, alert)
            self.say(f"● {name}: {alert['body'] or alert['title']}", "waiting", seconds=4)

    def _name_problems(self, chosen: settings.Settings, others: list[str]) -> None:
        """Only the first is spelled out, so that they cannot crowd out other messages."""
        if problems := [*chosen.file.warnings, *chosen.problems(), *others]:
            self.say(f"config.conf: {problems[0]}", "failed")
        if problems[1:]:
            self.say(f"config.conf: `roost doctor` names {len(problems) - 1} more", "failed")

    def _warn(self, error: str | None) -> None:
        if error:
            self.say(error, "failed")

    def _share_colors(self) -> None:
        if len(colors := self._outer.colors) == 2:
            self._view.theme.match(colors["background"])
            self._link.call("session.set_theme", osc_colors=colors)
            self._request_draw()

    def _on_crash(self, loop: asyncio.AbstractEventLoop, context: Json) -> None:
        """asyncio would print the traceback over the panes, and carry on."""
        self._crash = self._crash or context["exception"]
        loop.stop()

    def _suspend(self) -> None:
        self._outer.leave()
        os.kill(os.getpid(), signal.SIGSTOP)
        self._outer.enter()
        self._fit()

    def _fit(self) -> None:
        self._outer.measure()
        self._stage.arrange()

    def _on_keyboard(self) -> None:
        try:
            data = os.read(0, 65536)
        except OSError:
            data = b""
        self._keyboard.feed(data) if data else self._loop.stop()

    def _take_input(self) -> None:
        self._next_frame = 0  # The echo of a key is drawn at once.
        while event := self._keyboard.next_input():
            if isinstance(event, keys.Answer) and self._outer.take_answer(event.raw):
                self._share_colors()
            if event == keys.Focus(gained=True) and self._outer.colors:
                self._outer.write(ASK_COLORS)  # Not every terminal tells of a change by itself.
            if isinstance(event, keys.Key | keys.Paste):
                self._link.note_key()
            if not isinstance(event, keys.Answer):
                self._link.note_input()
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
        self._clock.cancel()
        if due := self._view.outdated_at(now := time.time()):
            self._clock.set(min(due - now, ages.DAY))
