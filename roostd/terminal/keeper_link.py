"""The daemon's end of the keeper's protocol. Calls block, but the keeper answers at once."""

import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from roost_protocol import RoostError
from roostd.terminal import keeper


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
        hello, _, _ = self.call("hello", **launch)
        self.pid: int = hello["pid"]
        self.version: int = hello["version"]
        self.tabs: list[str] = hello["tabs"]
        self.crashes: int = hello["crashes"]

    def call(
        self, op: str, fd: int | None = None, **fields: Any
    ) -> tuple[keeper.Json, bytes, int | None]:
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

    def is_lost(self) -> bool:
        """The keeper never speaks first, so anything to read between calls is its end."""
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
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen()
        subprocess.run(
            [sys.executable, "-IS", keeper.__file__, str(listener.fileno()), str(file_limit)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            check=True,
            timeout=keeper.MESSAGE_TIMEOUT_SECONDS,
        )
