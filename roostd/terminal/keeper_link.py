"""The daemon's end of the keeper's protocol.

A call blocks, so that nothing of a new tab's can arrive before the tab is known. A keeper that
runs answers at once; `wait_answering` first keeps one that is stopped from stalling the daemon.
"""

import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio

from roost_protocol import RoostError
from roostd.terminal import keeper

PYTHON, SOURCE = os.path.realpath(sys.executable), Path(keeper.__file__).read_bytes()


class KeeperLost(RoostError):
    def __init__(self, cause: object) -> None:
        super().__init__("internal", f"the keeper did not answer ({cause}); try again")


class KeeperLink:
    """Connects to the keeper at `path`, starting one if none listens there."""

    def __init__(self, path: Path, file_limit: int, launch: keeper.Json) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(keeper.MESSAGE_TIMEOUT_SECONDS)
        try:
            try:
                self.socket.connect(str(path))
            except (FileNotFoundError, ConnectionRefusedError):
                _start_keeper(path, file_limit)
                self.socket.connect(str(path))
        except (OSError, subprocess.SubprocessError) as error:
            self.socket.close()
            raise KeeperLost(error) from None
        self._pong: trio.Event | None = None
        hello, _, _ = self.call("hello", **launch)
        self.pid: int = hello["pid"]
        self.version: int = hello["version"]
        self.tabs: list[str] = hello["tabs"]
        self.crashes: int = hello["crashes"]

    def call(
        self, op: str, fd: int | None = None, **fields: Any
    ) -> tuple[keeper.Json, bytes, int | None]:
        self._take_pong()
        try:
            keeper.send(self.socket, {"op": op, **fields}, fd=fd)
            answer = keeper.receive(self.socket)
        except OSError as error:
            # A late answer would be taken for the next one, so this link is finished.
            with suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)
            raise KeeperLost(error) from None
        if "error" in answer[0]:
            raise RoostError("invalid-param", answer[0]["error"])
        return answer

    async def wait_answering(self) -> None:
        """It also returns if the keeper has gone. Call `is_lost` whenever there is input."""
        if self._pong is None:
            try:
                keeper.send(self.socket, {"op": "ping"})  # Any keeper refuses it, which will do.
            except OSError:
                return
            self._pong = trio.Event()
        await self._pong.wait()

    def _take_pong(self) -> None:
        if (pong := self._pong) is not None:
            self._pong = None
            pong.set()
            try:
                keeper.receive(self.socket)
            except OSError:
                with suppress(OSError):
                    self.socket.shutdown(socket.SHUT_RDWR)

    def is_lost(self) -> bool:
        """The keeper never speaks first, so anything else to read between calls is its end."""
        self._take_pong()
        self.socket.setblocking(False)
        try:
            self.socket.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return False
        except OSError:
            pass
        finally:
            self.socket.settimeout(keeper.MESSAGE_TIMEOUT_SECONDS)
        return True


def _start_keeper(path: Path, file_limit: int) -> None:
    script = Path(keeper.__file__)
    if not script.exists():  # The installation has been moved.
        (script := path.with_name(script.name)).write_bytes(SOURCE)
    with keeper.listen_at(str(path)) as listener:
        subprocess.run(
            [PYTHON, "-IS", script, str(listener.fileno()), str(file_limit)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            check=True,
            timeout=keeper.MESSAGE_TIMEOUT_SECONDS,
        )
