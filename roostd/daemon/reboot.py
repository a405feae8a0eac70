"""What comes back after a reboot or a stop: tabs that were hung up, and their agents.

At shutdown the system may end the tabs' programs before it ends the daemon. So whatever ends
without the user's hand stays in the store for a while. If the daemon outlives that, it was no
shutdown.
"""

import signal
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

import trio
from msgspec import Struct, structs

from roost_protocol.shapes import Project
from roostd.core.model import TabState
from roostd.daemon.store import Records
from roostd.system import config

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon
    from roostd.daemon.live_tab import LiveTab

SHUTDOWN_SECONDS = 20
STAGGER_SECONDS = 1.0
# A shell with no prompt marks is taken to be ready after this long.
SHELL_START_SECONDS = 3.0
POLL_SECONDS = 0.05
ENDING_SIGNALS = (signal.SIGHUP, signal.SIGTERM, signal.SIGKILL)


class HungUp(Struct):
    tab: TabState
    project: Project


REBOOT_RECORDS: dict[str, type] = {"hung_up": HungUp}


def was_hung_up(live: "LiveTab", code: int) -> bool:
    """Shells and agents catch the signal and exit as they please, but never by themselves."""
    signalled = code - 128 in ENDING_SIGNALS
    return not live.just_typed_in() and (signalled or live.tab.runs_shell or bool(live.tab.resume))


def keep_for_a_while(daemon: "Daemon", hung_up: HungUp) -> None:
    key = ("hung_up", hung_up.tab.wire.id)
    daemon.changes.unsaved[key] = hung_up

    def forget() -> None:
        daemon.changes.unsaved[key] = None
        daemon.commit()

    daemon.loop.call_later(SHUTDOWN_SECONDS, forget)


def bring_back(daemon: "Daemon", records: Records, *, rebooted: bool) -> None:
    """Undo the closings, last first, which puts everything back in its place."""
    workspace = daemon.workspace
    for tab_id, hung_up in reversed(records["hung_up"].items()):
        daemon.changes.unsaved["hung_up", tab_id] = None
        if rebooted and tab_id not in workspace.tabs:
            workspace.put_back(hung_up.tab, structs.replace(hung_up.project, tabs=[]))


def resume_agents(daemon: "Daemon", reopened: list["LiveTab"]) -> None:
    wanted, delays = config.load().flag("resume-agents", True), count(0, STAGGER_SECONDS)
    for live in reopened:
        if not wanted:
            live.tab.resume = ""
        elif live.tab.resume:
            live.resuming = True
            daemon.loop.spawn(partial(_resume, live, next(delays)))


async def _resume(live: "LiveTab", delay: float) -> None:
    await trio.sleep(delay)
    with trio.move_on_after(SHELL_START_SECONDS):
        while live.tab.wire.shell_state != "at_prompt":
            await trio.sleep(POLL_SECONDS)
    if not live.closed and live.typed_at is None:  # Else the user got there first.
        live.pump.write(live.tab.resume.encode() + b"\r")
        await trio.sleep(SHELL_START_SECONDS)
    live.resuming = False
