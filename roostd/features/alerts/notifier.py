"""A desktop banner, and the user's own `notify-command`."""

import html
import logging
import shutil
import subprocess
import sys
from typing import NamedTuple

import trio
from msgspec import json

from roost_protocol.ref import Ref
from roost_protocol.shapes import Lifecycle, Row, Tab
from roostd import settings
from roostd.core.workspace import summary
from roostd.system.loop import Loop

log = logging.getLogger(__name__)

MAX_RUNNING_COMMANDS = 8
MAX_QUEUED_COMMANDS = 200
COMMAND_SECONDS = 20
# The text goes in as arguments, so that none of it is read as a script.
APPLESCRIPT = (
    "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"
)


class Subject(NamedTuple):
    """Whom an alert is about."""

    tab_id: str | None
    name: str
    source: str | None
    lifecycle: Lifecycle

    @classmethod
    def of(cls, tab: Tab) -> "Subject":
        tab_id = tab.tab if isinstance(tab, Row) else tab.id
        source = tab.ownership.source if tab.ownership else None
        return cls(tab_id, tab.session_name or tab.title, source, tab.agent_lifecycle)


class Notifier:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._running = trio.CapacityLimiter(MAX_RUNNING_COMMANDS)

    def deliver(self, ref: Ref, subject: Subject, title: str, body: str) -> None:
        chosen, name = settings.load(), subject.name
        if chosen.flag("desktop-alerts"):
            urgent = subject.lifecycle in ("waiting", "failed")
            self._run(_banner_command(summary(f"{title} · {name} ({ref})"), body, urgent), b"")
        if command := chosen.text("notify-command"):
            alert = {
                "ref": str(ref),
                "host": ref.host,
                "tab_id": subject.tab_id,
                "tab_title": name,
                "agent": subject.source,
                "lifecycle": subject.lifecycle,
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
            self._loop.spawn(run)


def _banner_command(title: str, body: str, urgent: bool) -> list[str]:
    if sys.platform == "darwin":
        return ["osascript", "-e", APPLESCRIPT, "--", title, body]
    # notify-send expands backslashes in the body, and the desktop reads it as markup.
    body = html.escape(body, quote=False).replace("\\", "\\\\")
    icon = "dialog-warning" if urgent else "dialog-information"
    return ["notify-send", "--app-name=roostd", f"--icon={icon}", "--", title, body]
