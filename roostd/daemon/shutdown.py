"""Stop the daemon and its tabs."""

import logging
import signal
import sys

import trio

from roost_protocol import RoostError
from roost_protocol.events import SessionStopping
from roost_protocol.ops.session import SessionRestart, SessionStop, Stopped
from roost_protocol.ops.table import Empty
from roostd.core.model import Process
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.connection import Connection
from roostd.daemon.server.listener import Listener
from roostd.daemon.server.ops import DONE, handler
from roostd.daemon.tabs import hung_up
from roostd.daemon.tabs.lifetime import Tabs
from roostd.terminal import processes
from roostd.terminal.screen import BUILD

log = logging.getLogger(__name__)

IN_FLIGHT_SECONDS = 2.0
TYPING_SECONDS = 5.0
HANG_UP_SECONDS = 2.0
KILL_SECONDS = 1.0
LAST_REPLY_SECONDS = 0.02
POLL_SECONDS = 0.01
# An older daemon runs its own copy of this with our code, so the names in it must stay.
PROBE = "import roostd.daemon.startup, roostd.features, roostd.terminal.screen as s; print(s.BUILD)"


class Shutdown:
    def __init__(self, reactor: Reactor, tabs: Tabs, fleet: Fleet, listener: Listener) -> None:
        self._reactor, self._tabs, self._fleet, self._listener = reactor, tabs, fleet, listener
        self.finished = trio.Event()

    @handler
    async def stop(self, params: SessionStop, caller: Connection | None = None) -> Stopped:
        self._tabs.keeping.continue_keeper()
        if caller:
            await self._tabs.keeping.wait_ready()
            with self._reactor.apply():
                hung_up.forget_those_in_doubt(self._reactor)
        await self._wind_down(SessionStopping("stop"), caller)
        with self._reactor.apply():
            children = self._tabs.hang_up_all()
        stragglers = await _outlast(children, HANG_UP_SECONDS)
        for child in stragglers.values():
            processes.signal_group(child, signal.SIGKILL)
        abandoned = await _outlast(stragglers, KILL_SECONDS)
        self._finish(restart=False)
        return Stopped(
            reaped=sorted(children.keys() - stragglers.keys(), key=int),
            killed=sorted(stragglers.keys() - abandoned.keys(), key=int),
            abandoned=sorted(abandoned, key=int),
        )

    @handler
    async def restart(self, params: SessionRestart, caller: Connection) -> Empty:
        """Exit, and leave the tabs to the keeper, which starts the next daemon."""
        python = params.python or caller.bridge_python or sys.executable
        build = await _check_installation(python)
        with trio.move_on_after(TYPING_SECONDS):
            await self._wait_for_pastes()
        await self._tabs.keeping.wait_ready()
        self._tabs.keeping.listen_again()
        self._tabs.keeping.restart_with(python)
        await self._wind_down(SessionStopping("restart"), caller)
        self._tabs.hand_over(portable=build != BUILD)
        self._finish(restart=True)
        return DONE

    async def _wind_down(self, stopping: SessionStopping, caller: Connection | None) -> None:
        reactor = self._reactor
        if reactor.stopping:
            raise RoostError("shutting-down", "the daemon is stopping")
        log.info("stopping: %s", stopping.reason)
        with reactor.apply():
            for listener in reactor.on_stopping:
                listener()
            reactor.stopping = True
        streams = reactor.bus.end_streams(stopping) + reactor.merged.end_streams(stopping)
        self._fleet.close()
        with trio.move_on_after(IN_FLIGHT_SECONDS):
            while not all(channel.closed for channel in streams) or any(
                it.is_mutating and it is not caller for it in self._listener.connections
            ):
                await trio.sleep(POLL_SECONDS)
            await self._wait_for_pastes()
        with reactor.apply():
            self._tabs.note_directories()
        reactor.saver.close()

    async def _wait_for_pastes(self) -> None:
        while any(live.pasting is not None for live in self._tabs.running.values()):
            await trio.sleep(POLL_SECONDS)

    def _finish(self, *, restart: bool) -> None:
        self._tabs.keeping.dismiss(restart=restart)
        self._listener.stop_listening()
        self._reactor.loop.call_later(LAST_REPLY_SECONDS, self.finished.set)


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


async def _outlast(children: dict[str, Process], seconds: float) -> dict[str, Process]:
    """Wait for the children to exit, and return those that have not."""
    with trio.move_on_after(seconds):
        while any(map(processes.is_alive, children.values())):
            await trio.sleep(POLL_SECONDS)
    # Looked at afresh, since it may be the daemon that was slow.
    return {tab: child for tab, child in children.items() if processes.is_alive(child)}
