"""Start the one daemon of a state directory, and run it until it is stopped."""

import gc
import logging
import os
import resource
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from logging.handlers import RotatingFileHandler
from pathlib import Path

import portalocker
import trio

from roost_protocol import RoostError
from roost_protocol.ops.session import SessionStop
from roostd.daemon import daemon
from roostd.system import limits, state_files
from roostd.system.loop import Loop

WANTED_DESCRIPTORS = 10_000
# A daemon that has just been killed may hold its lock for a moment longer.
LOCK_WAIT_SECONDS = 0.3
# With Python's own, the passing objects of many hosts' events set off the collector again and
# again, and a full pass takes tens of milliseconds. Old garbage is found about as soon with these.
GC_THRESHOLDS = (5000, 3, 3)
PATH_VARIABLES = ("ROOST_STATE_DIR", "ROOST_CONFIG", "XDG_STATE_HOME", "XDG_CONFIG_HOME")


def run_daemon(features: Sequence[daemon.Feature]) -> int:
    for name in PATH_VARIABLES:
        if os.environ.get(name):
            os.environ[name] = os.path.abspath(os.environ[name])
    os.chdir("/")
    state_dir, run_dir = state_files.prepare()
    lock_path = state_dir / "state.lock"
    try:
        locks = [_lock(lock_path)]
    except portalocker.LockException:
        print(f"already-running: a daemon has {state_dir}")
        return 0
    except OSError as error:
        fix = "make it writable, or set ROOST_STATE_DIR"
        raise RoostError("failed", f"cannot use {state_dir} ({error.strerror}); {fix}") from None
    log_file = _start_logging(state_dir / "roostd.log")

    def mend() -> None:
        if not lock_path.exists():
            with suppress(portalocker.LockException):
                locks[0] = _lock(lock_path)
        if not os.path.exists(log_file.baseFilename):
            log_file.stream = None  # It opens the file again for its next line.

    try:
        trio.run(_serve, state_dir, run_dir, _raise_file_limit(), features, mend)
    except* RoostError as refused:
        raise refused.exceptions[0] from None
    logging.shutdown()
    # The keeper and the clients take the closing of our sockets to mean that the lock is free, and
    # a thread may still be waiting on a dead host. So leave now, with everything closing at once.
    locks[0].release()
    os._exit(0)


async def _serve(
    state_dir: Path,
    run_dir: Path,
    file_limit: int,
    features: Sequence[daemon.Feature],
    mend: Callable[[], None],
) -> None:
    with trio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async with trio.open_nursery() as nursery:
            shutdown = daemon.start(Loop(nursery), state_dir, run_dir, file_limit, features, [mend])
            gc.freeze()  # What is alive now stays, so the collector need not walk it again.
            gc.set_threshold(*GC_THRESHOLDS)

            async def stop_on_signal() -> None:
                async for number in signals:
                    # A closed terminal must not take the agents with it.
                    if number != signal.SIGHUP:
                        with suppress(RoostError):  # It is stopping already.
                            await shutdown.stop(SessionStop())

            nursery.start_soon(stop_on_signal)
            await shutdown.finished.wait()
            nursery.cancel_scope.cancel()


def _lock(path: Path) -> portalocker.Lock:
    os.close(state_files.open_private(path))
    lock = portalocker.Lock(path, timeout=LOCK_WAIT_SECONDS, check_interval=0.02)
    lock.acquire()
    return lock


def _raise_file_limit() -> int:
    """Return the limit as it was, which is what tabs get."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = WANTED_DESCRIPTORS if hard == resource.RLIM_INFINITY else min(hard, WANTED_DESCRIPTORS)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return soft


class PrivateLog(RotatingFileHandler):
    def _open(self):  # type: ignore[no-untyped-def]
        fd = state_files.open_private(Path(self.baseFilename))
        return open(fd, "a", encoding="utf-8", errors="replace")


def _name_the_shortage(record: logging.LogRecord) -> bool:
    """Any look at a file or a process can meet it, so its traceback would only mislead."""
    if record.exc_info and limits.is_out_of_descriptors(record.exc_info[1]):
        record.msg, record.exc_info = f"{record.msg}, since {limits.NO_DESCRIPTORS}", None
    return True


def _start_logging(path: Path) -> PrivateLog:
    logging.raiseExceptions = False  # A full disk is no reason to stop.
    handler = PrivateLog(
        path, maxBytes=limits.MAX_LOG_BYTES, backupCount=limits.LOG_FILES_KEPT - 1, delay=True
    )
    handler.addFilter(_name_the_shortage)
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("roostd").setLevel(logging.INFO)
    return handler
