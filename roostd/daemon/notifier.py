"""Takes alerts to the user: a desktop banner, and their own `notify-command`."""

import html
import logging
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING

import trio
from msgspec import json

from roost_protocol import events
from roost_protocol.shapes import Tab
from roostd.core.workspace import summary
from roostd.system import config

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

ALERT_BURST = 4
SECONDS_PER_ALERT = 5.0
MAX_RUNNING_COMMANDS = 8
MAX_QUEUED_COMMANDS = 200
COMMAND_SECONDS = 20
# The text goes in as arguments, so that none of it is read as a script.
APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


@dataclass
class Allowance:
    alerts: float = ALERT_BURST
    counted_at: float = 0.0
    # An alert is waiting for the allowance to grow.
    deferred: bool = False


class Notifier:
    def __init__(self, daemon: "Daemon") -> None:
        self._daemon = daemon
        # The tabs that each client is showing to its user, by ref.
        self._views: dict[object, set[str]] = {}
        self._allowances: dict[str, Allowance] = {}
        self._running = trio.CapacityLimiter(MAX_RUNNING_COMMANDS)
        daemon.bus.listen(events.NotificationFired.NAME, self._on_fired)
        daemon.bus.listen(events.TabClosed.NAME, lambda closed: self.forget(closed.tab_id))

    def set_view(self, client: object, refs: set[str]) -> None:
        self._views[client] = refs
        for ref in refs:
            self._mark_seen(ref)
        if not refs:
            del self._views[client]

    def forget(self, ref: str) -> None:
        self._allowances.pop(ref, None)

    def alert(self, ref: str, find_tab: Callable[[], Tab | None]) -> None:
        """Deliver the tab's pending notification, if the user has not seen it by then."""
        if (tab := find_tab()) is None or tab.notification is None:
            return
        if any(ref in refs for refs in self._views.values()):
            self._daemon.loop.call_later(0, lambda: self._mark_seen(ref))
            return
        allowance, now = self._allowances.setdefault(ref, Allowance()), monotonic()
        earned = (now - allowance.counted_at) / SECONDS_PER_ALERT
        allowance.alerts, allowance.counted_at = min(allowance.alerts + earned, ALERT_BURST), now

        def try_again() -> None:
            allowance.deferred = False
            self.alert(ref, find_tab)

        if allowance.deferred:
            return
        if allowance.alerts >= 1:
            allowance.alerts -= 1
            self._deliver(ref, tab)
        else:
            allowance.deferred = True
            self._daemon.loop.call_later((1 - allowance.alerts) * SECONDS_PER_ALERT, try_again)

    def _on_fired(self, fired: events.NotificationFired) -> None:
        tabs = self._daemon.workspace.tabs
        self.alert(fired.tab_id, lambda: tabs[fired.tab_id].wire if fired.tab_id in tabs else None)

    def _mark_seen(self, ref: str) -> None:
        if tab := self._daemon.workspace.tabs.get(ref):
            self._daemon.workspace.clear_notification(tab)
            self._daemon.commit()
        else:
            self._daemon.fleet.mark_seen(ref)

    def _deliver(self, ref: str, tab: Tab) -> None:
        assert tab.notification is not None
        settings, name = config.load(), tab.session_name or tab.title
        title, body = tab.notification.title, tab.notification.body
        if settings.flag("desktop-alerts", True):
            urgent = tab.agent_lifecycle in ("waiting", "failed")
            self._run(_banner_command(summary(f"{title} · {name} ({ref})"), body, urgent), b"")
        if command := settings.get("notify-command"):
            alert = {
                "ref": ref,
                "host": ref.rpartition(":")[0] or "local",
                "tab_id": tab.id,
                "tab_title": name,
                "agent": tab.ownership.source if tab.ownership else None,
                "lifecycle": tab.agent_lifecycle,
                "title": title,
                "body": body,
            }
            self._run(["/bin/sh", "-c", command], json.encode(alert) + b"\n")

    def _run(self, argv: list[str], stdin: bytes) -> None:
        async def run() -> None:
            async with self._running:
                with trio.move_on_after(COMMAND_SECONDS) as waited:
                    quiet = subprocess.DEVNULL
                    done = await trio.run_process(
                        argv, stdin=stdin, stdout=quiet, stderr=quiet, check=False
                    )
            if stdin and (waited.cancelled_caught or done.returncode):
                log.warning(
                    "notify-command %s", "timed out" if waited.cancelled_caught else "failed"
                )

        if shutil.which(argv[0]) and self._running.statistics().tasks_waiting < MAX_QUEUED_COMMANDS:
            self._daemon.loop.spawn(run)


def _banner_command(title: str, body: str, urgent: bool) -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", "-e", APPLESCRIPT, "--", title, body]
    # notify-send expands backslashes in the body, and the desktop reads it as markup.
    body = html.escape(body, quote=False).replace("\\", "\\\\")
    icon = "dialog-warning" if urgent else "dialog-information"
    return ["notify-send", "--app-name=roostd", f"--icon={icon}", "--", title, body]
