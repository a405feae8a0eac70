"""Run git, with limits on its time and its output."""

import os
import selectors
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import trio

from roost_protocol import RoostError
from roost_protocol.text import one_line

GIT_SECONDS = 300
MAX_OUTPUT_BYTES = 32 * 1024 * 1024
MAX_COMPLAINT_BYTES = 64 * 1024
MAX_CAUSE_CHARS = 500
READ_BYTES = 64 * 1024
# Callers limit their own runs. A git that hangs must not use up the threads that others share.
_THREADS = trio.CapacityLimiter(inf)
# A daemon that was started from one of git's hooks has these, and they name that repository.
_REDIRECTING = (
    *(b"GIT_DIR", b"GIT_WORK_TREE", b"GIT_COMMON_DIR", b"GIT_INDEX_FILE", b"GIT_PREFIX"),
    *(b"GIT_OBJECT_DIRECTORY", b"GIT_ALTERNATE_OBJECT_DIRECTORIES", b"GIT_NAMESPACE"),
)


class Ran(NamedTuple):
    status: int
    out: bytes
    complaint: str
    # It printed more than the limit, and was stopped.
    is_cut: bool

    @property
    def line(self) -> str:
        return os.fsdecode(self.out).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """Of output that `-z` has separated."""
        return os.fsdecode(self.out).split("\0")[:-1]


async def git(
    directory: str,
    *arguments: str,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    limit: int = MAX_OUTPUT_BYTES,
) -> Ran:
    """With `check`, a failure or too much output is a RoostError in git's own words."""
    command = ["git", "--no-optional-locks", "-C", directory, *arguments]
    run, ran = _Run(command, {"GIT_TERMINAL_PROMPT": "0", **(env or {})}, stdin, limit), None
    try:
        with trio.move_on_after(GIT_SECONDS):
            ran = await trio.to_thread.run_sync(
                run.finish, abandon_on_cancel=True, limiter=_THREADS
            )
    except (OSError, ValueError) as error:
        raise RoostError("failed", f"git cannot be run: {error}") from None
    finally:
        run.stop()
    if ran is None:
        raise RoostError("timeout", f"git took over {GIT_SECONDS} s in {directory}")
    if check and ran.is_cut:
        raise RoostError("failed", f"git printed over {limit:,} bytes in {directory}")
    if check and ran.status:
        raise RoostError("failed", f"git: {one_line(ran.complaint, MAX_CAUSE_CHARS)}")
    return ran


@dataclass
class _Run:
    """One thread sees it through, for a third of the CPU that trio's tasks and streams take."""

    command: list[str]
    env: dict[str, str]
    stdin: bytes
    limit: int
    process: subprocess.Popen[bytes] | None = None
    is_stopped: bool = False

    def finish(self) -> Ran:
        inherited = {name: value for name, value in os.environb.items() if name not in _REDIRECTING}
        with subprocess.Popen(
            self.command,
            bufsize=0,
            env=inherited | {os.fsencode(name): os.fsencode(it) for name, it in self.env.items()},
            stdin=subprocess.PIPE if self.stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            self.process = process
            if self.is_stopped:  # While it was starting.
                self.stop()
            out, complaint = self._converse(process)
        said = complaint.decode(errors="replace").strip()
        return Ran(process.returncode, bytes(out[: self.limit]), said, len(out) > self.limit)

    def stop(self) -> None:
        """Its hooks and filters too. On this signal git removes its lock files."""
        self.is_stopped = True
        if self.process and self.process.poll() is None:
            with suppress(OSError):
                os.killpg(self.process.pid, signal.SIGTERM)

    def _converse(self, process: subprocess.Popen[bytes]) -> tuple[bytearray, bytearray]:
        assert process.stdout and process.stderr
        out, complaint, unsent = bytearray(), bytearray(), memoryview(self.stdin)
        with selectors.PollSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ, out)
            pipes.register(process.stderr, selectors.EVENT_READ, complaint)
            if process.stdin:
                os.set_blocking(process.stdin.fileno(), False)
                pipes.register(process.stdin, selectors.EVENT_WRITE)
            while pipes.get_map() and (ready := pipes.select(GIT_SECONDS)):
                for pipe, _ in ready:
                    if process.stdin is pipe.fileobj:
                        if not (unsent := _feed(pipe.fd, unsent)):
                            pipes.unregister(pipe.fd)
                            process.stdin.close()
                    elif chunk := os.read(pipe.fd, READ_BYTES):
                        pipe.data.extend(chunk)
                    else:
                        pipes.unregister(pipe.fd)
                del complaint[:-MAX_COMPLAINT_BYTES]
                if len(out) > self.limit:
                    self.stop()
                    break
        return out, complaint


def _feed(fd: int, unsent: memoryview) -> memoryview:
    """Return what is left to send."""
    try:
        return unsent[os.write(fd, unsent) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]
