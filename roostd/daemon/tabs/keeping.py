"""The daemon's dealings with its keeper: meeting it, telling it things, and replacing it."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from roost_protocol import RoostError
from roostd.daemon.tabs.live_tab import Terminals
from roostd.system import launch
from roostd.terminal.keeper_link import KeeperLink

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


class Keeping:
    def __init__(self, terminals: Terminals, path: Path, output: Path, file_limit: int) -> None:
        self._running, self._loop = terminals.running, terminals.reactor.loop
        self._path, self._output, self._file_limit = path, output, file_limit
        # What the keeper is yet to be told of each tab. Only the newest counts.
        self._untold: dict[str, Callable[[], object]] = {}
        self.link = self._meet()

    async def wait_ready(self) -> None:
        """After this, a call on `link` is answered at once."""
        await self.link.wait_answering()
        self.tell_now()

    def tell_now(self) -> None:
        while self._untold:
            with suppress(RoostError):
                self._untold.popitem()[1]()

    def keep_screen(self, tab_id: str) -> None:
        checkpoint = self._running[tab_id].pump.checkpoint
        self._tell(tab_id, lambda: self.link.call("keep", checkpoint.fd, tab=tab_id))

    def release_soon(self, tab_id: str) -> None:
        self._tell(tab_id, lambda: self.release(tab_id))

    def release(self, tab_id: str) -> int | None:
        """Return its program's exit status as a shell would give it, if that has exited."""
        self._untold.pop(tab_id, None)
        with suppress(RoostError):
            code: int | None = self.link.call("release", tab=tab_id)[0]["code"]
            return code if code is None or code >= 0 else 128 - code
        return None

    def mend(self) -> None:
        if not self._path.is_socket():
            self._tell("", self.listen_again)

    def listen_again(self) -> None:
        """Without its socket, the next daemon could not reach it."""
        if self.link.version > 1:
            self.link.call("listen")
        elif not self._path.is_socket():
            self._replace(old_one_runs=True)

    def continue_keeper(self) -> None:
        """One that is stopped could not be told to leave."""
        if self.is_stopped():
            os.kill(self.link.pid, signal.SIGCONT)

    def is_stopped(self) -> bool:
        with suppress(psutil.Error, OSError):
            return psutil.Process(self.link.pid).status() == psutil.STATUS_STOPPED
        return False

    def restart_with(self, python: str) -> None:
        self.link.call("hello", **self._how_to_restart(python))

    def dismiss(self, *, restart: bool) -> None:
        self.tell_now()
        self._loop.forget(self.link.socket.fileno())
        with suppress(RoostError):
            self.link.call("goodbye", restart=restart)

    def _tell(self, tab_id: str, call: Callable[[], object]) -> None:
        async def tell() -> None:
            with suppress(RoostError):  # `_check` keeps trying for a new keeper.
                await self.wait_ready()

        if not self._untold:
            self._loop.spawn(tell)
        self._untold[tab_id] = call

    def _how_to_restart(self, python: str = sys.executable) -> dict[str, Any]:
        argv = launch.daemon_command(python)
        return {"argv": argv, "env": dict(os.environ), "output": str(self._output)}

    def _meet(self) -> KeeperLink:
        link = KeeperLink(self._path, self._file_limit, self._how_to_restart())
        self._loop.when_readable(link.socket.fileno(), self._check)
        return link

    def _check(self) -> None:
        if self.link.is_lost():
            try:
                self._replace()
            except (RoostError, OSError) as error:
                log.warning("cannot replace the keeper: %s", error)
                self._loop.call_later(RETRY_SECONDS, self._check)

    def _replace(self, *, old_one_runs: bool = False) -> None:
        log.warning("the keeper has gone; handing %d tabs to a new one", len(self._running))
        old = self.link
        self._loop.forget(old.socket.fileno())
        self.link = link = self._meet()
        # A keeper that was only slow still holds tabs, and has begun to read them.
        for tab_id in link.tabs:
            _, gap, master = link.call("take", tab=tab_id)
            if master is not None:
                os.close(master)
            if tab_id in self._running:
                self._running[tab_id].pump.feed(gap)
            else:
                self.release(tab_id)
        for tab_id, live in self._running.items():
            if live.tab.child and tab_id not in link.tabs:
                link.call("adopt", live.pump.channel.fd, tab=tab_id, pid=live.tab.child.pid)
                live.save_screen()
        self.tell_now()
        with old.socket, suppress(RoostError):
            if old_one_runs:
                old.call("goodbye", restart=False)
