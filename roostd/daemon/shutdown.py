"""Stop the daemon and its tabs."""

import logging
import signal
import sys
from typing import TYPE_CHECKING

import trio

from roost_protocol import RoostError
from roost_protocol.events import SessionStopping
from roost_protocol.ops.session import Stopped
from roostd.core.model import Process
from roostd.terminal import processes
from roostd.terminal.screen import BUILD

if TYPE_CHECKING:
    from roostd.daemon.connection import Connection
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)

IN_FLIGHT_SECONDS = 2.0
TYPING_SECONDS = 5.0
HANG_UP_SECONDS = 2.0
KILL_SECONDS = 1.0
LAST_REPLY_SECONDS = 0.02
POLL_SECONDS = 0.01
PROBE = "import roostd.daemon.startup, roostd.terminal.screen as screen; print(screen.BUILD)"


async def stop(daemon: "Daemon", asker: "Connection | None" = None) -> Stopped:
    await _wind_down(daemon, SessionStopping("stop"), asker)
    children = daemon.tabs.hang_up_all()
    stragglers = await _outlast(children, HANG_UP_SECONDS)
    for child in stragglers.values():
        processes.signal_group(child, signal.SIGKILL)
    abandoned = await _outlast(stragglers, KILL_SECONDS)
    daemon.tabs.dismiss_keeper(restart=False)
    _finish(daemon)
    return Stopped(
        reaped=sorted(children.keys() - stragglers.keys(), key=int),
        killed=sorted(stragglers.keys() - abandoned.keys(), key=int),
        abandoned=sorted(abandoned, key=int),
    )


async def restart(daemon: "Daemon", asker: "Connection", python: str | None) -> None:
    """Exit, and leave the tabs to the keeper, which starts the next daemon."""
    python = python or sys.executable
    build = await _check_installation(python)
    with trio.move_on_after(TYPING_SECONDS):  # The next daemon cannot take up half a paste.
        while _is_typing(daemon):
            await trio.sleep(POLL_SECONDS)
    daemon.tabs.restart_with(python)
    await _wind_down(daemon, SessionStopping("restart"), asker)
    daemon.tabs.hand_over(portable=build != BUILD)
    daemon.tabs.dismiss_keeper(restart=True)
    _finish(daemon)


async def _check_installation(python: str) -> str:
    """Return its screen library's build. A daemon that cannot start would strand the tabs."""
    try:
        command = [python, "-P", "-c", PROBE]
        done = await trio.run_process(
            command, capture_stdout=True, capture_stderr=True, check=False
        )
        problem = (
            done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            if done.returncode
            else None
        )
    except (OSError, ValueError) as error:
        problem = str(error)
    if problem is not None:
        raise RoostError("failed", f"the new roostd does not load ({problem}); reinstall it first")
    return done.stdout.decode(errors="replace").strip()


async def _wind_down(
    daemon: "Daemon", stopping: SessionStopping, asker: "Connection | None"
) -> None:
    if daemon.stopping:
        raise RoostError("shutting-down", "the daemon is stopping")
    log.info("stopping: %s", stopping.reason)
    daemon.intake.drain()
    daemon.stopping = True
    daemon.bus.end_streams(stopping)
    daemon.fleet.close(stopping)
    with trio.move_on_after(IN_FLIGHT_SECONDS):
        while any(c.is_mutating and c is not asker for c in daemon.server.connections) or any(
            not channel.closed for channel in daemon.bus.ending + daemon.fleet.merged.ending
        ):
            await trio.sleep(POLL_SECONDS)
        while _is_typing(daemon):
            await trio.sleep(POLL_SECONDS)
    daemon.tabs.note_directories()
    daemon.saver.close()


def _is_typing(daemon: "Daemon") -> bool:
    return any(live.prompter.is_typing for live in daemon.tabs.running.values())


def _finish(daemon: "Daemon") -> None:
    daemon.server.stop_listening()
    daemon.loop.call_later(LAST_REPLY_SECONDS, daemon.finished.set)


async def _outlast(children: dict[str, Process], seconds: float) -> dict[str, Process]:
    """Wait for the children to exit, and return those that have not."""
    with trio.move_on_after(seconds):
        while children := {
            tab: child for tab, child in children.items() if processes.is_alive(child)
        }:
            await trio.sleep(POLL_SECONDS)
    return children
