"""Keep the board's mirror in step with the daemon, and come back when the daemon does."""

from contextlib import ExitStack, suppress
from pathlib import Path

import trio

from roost_protocol import RoostError
from roost_protocol.ref import LOCAL
from roostd.system import changes
from roostd.web.api.board import Board
from roostd.web.daemon import Daemon

FIRST_RETRY_SECONDS = 0.05
# The kernel tells of a new socket. Where it will not, the shorter of these is the only way.
MAX_RETRY_SECONDS, MAX_UNWATCHED_RETRY_SECONDS = 600.0, 10.0
STEADY_SECONDS = 1.0


async def follow(daemon: Daemon, board: Board) -> None:
    pause = FIRST_RETRY_SECONDS
    while True:
        with ExitStack() as held:
            # Before the attempt, so that a socket that comes just after it is not missed.
            watch = _watch(daemon.path, held)
            began = trio.current_time()
            with suppress(RoostError):
                await _mirror(daemon, board)
            board.take_loss()
            if trio.current_time() - began > STEADY_SECONDS:
                pause = FIRST_RETRY_SECONDS
            await trio.sleep(FIRST_RETRY_SECONDS)
            if watch is None:
                await trio.sleep(min(pause, MAX_UNWATCHED_RETRY_SECONDS))
            else:
                with trio.move_on_after(pause):
                    await trio.lowlevel.wait_readable(watch)
                    pause = FIRST_RETRY_SECONDS
            pause = min(pause * 2, MAX_RETRY_SECONDS)


def _watch(path: str, held: ExitStack) -> int | None:
    try:
        return changes.open_watch(changes.targets([Path(path)]), held)
    except OSError:
        return None


async def _mirror(daemon: Daemon, board: Board) -> None:
    """Events wait in the socket while a listing is taken, and are then applied to it."""
    async with daemon.connect() as stream:
        await stream.call("events.subscribe", all_hosts=True)
        while True:
            board.take_listing(await daemon.call("fleet.list"))
            while not board.mirror.outdated:
                batch = await stream.receive()
                for event in batch.get("events", ()):
                    board.take_event(event | {"host": batch.get("host", LOCAL)})
