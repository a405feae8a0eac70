"""The server's process: one for a state folder, on loopback."""

import fcntl
import logging
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path

import trio

from roost_protocol import Client, RoostError
from roost_protocol.client import to_json
from roostd import settings
from roostd.system import state_files
from roostd.web import app, connections, setup
from roostd.web.addresses import Addresses

log = logging.getLogger(__name__)

# The last daemon's server may still be on its way out.
HANDOVER_SECONDS = 10
HANDOVER_POLL_SECONDS = 0.05
TASK_RETRY_SECONDS = 5
MAX_OUTPUT_BYTES = 1 << 20


def run(daemon_socket: str, port: int | None, *, with_daemon: bool, as_json: bool) -> None:
    config, folder = settings.load(), setup.folder()
    public = setup.public_in(config)
    _take_lock(folder, HANDOVER_SECONDS if with_daemon else 0)
    sockets = connections.listen(setup.port_in(config) if port is None else port)
    port = sockets[0].getsockname()[1]
    addresses, under_agent = Addresses(port, public), _under_agent(daemon_socket)
    logging.basicConfig(format="roost web: %(message)s", handlers=[_Output(capped=with_daemon)])
    guarded, tasks = app.build(daemon_socket, folder, addresses)
    pid, url = os.getpid(), addresses.best
    setup.announce(
        setup.Running(pid, setup.age_mark(), port, url, public, with_daemon, under_agent)
    )
    if under_agent:
        log.warning(
            "this was started under an agent, so its devices cannot answer dialogs; "
            "start it from a terminal of your own"
        )
    local = f"http://127.0.0.1:{port}"
    text = f"Serving {local}{f' as {url}' * (url != local)}. `roost web pair` lets a device in."
    print(to_json({"url": url, "port": port, "pid": pid}) if as_json else text, flush=True)
    trio.run(_serve, guarded, tasks, sockets, with_daemon)


async def _serve(
    guarded: object, tasks: list[app.Task], sockets: list[socket.socket], with_daemon: bool
) -> None:
    async with trio.open_nursery() as nursery:
        nursery.start_soon(connections.serve, guarded, sockets)
        for task in tasks:
            nursery.start_soon(_keep_running, task)
        if with_daemon:
            nursery.start_soon(_end_with_daemon)
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
            await anext(signals)
        _leave()


async def _end_with_daemon() -> None:
    """It holds the other end of our input, which closes however it ends."""
    await trio.lowlevel.wait_readable(sys.stdin.fileno())
    _leave()


def _leave() -> None:
    """Nothing is unsaved, and unwinding would wait for the slowest client."""
    os._exit(0)


async def _keep_running(task: app.Task) -> None:
    while True:
        try:
            await task()
            return
        except Exception:
            log.exception("a background task failed, and will start again")
        await trio.sleep(TASK_RETRY_SECONDS)


def _take_lock(folder: Path, patience: float) -> None:
    """It is held until the process ends."""
    lock, deadline = state_files.open_private(folder / "server.lock"), time.monotonic() + patience
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        other = setup.running()
        if time.monotonic() >= deadline or (other and not other.with_daemon):
            where = f" at {other.url} (pid {other.pid})" if other else ""
            fix = "`roost web pair` lets a device in"
            raise RoostError("already-running", f"the web server is already running{where}; {fix}")
        time.sleep(HANDOVER_POLL_SECONDS)


def _under_agent(daemon_socket: str) -> str:
    try:
        with Client(daemon_socket) as client:
            client.call("client.check_user")
    except RoostError as error:
        return error.message if error.code == "forbidden" else ""
    return ""


class _Output(logging.Handler):
    """Standard error. As the daemon's child that is a file, which starts again when it is full."""

    def __init__(self, *, capped: bool) -> None:
        super().__init__()
        self._capped = capped

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            if self._capped and os.fstat(2).st_size > MAX_OUTPUT_BYTES:
                os.ftruncate(2, 0)
            print(self.format(record), file=sys.stderr, flush=True)
