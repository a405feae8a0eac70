"""Run git, with limits on its time and its output."""

import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import trio

from roost_protocol import RoostError
from roost_protocol.text import one_line

GIT_SECONDS = 300
MAX_OUTPUT_BYTES = 32 * 1024 * 1024
MAX_COMPLAINT_BYTES = 64 * 1024
MAX_CAUSE_CHARS = 500
# A daemon that was started from one of git's hooks has these, and they name that repository.
_REDIRECTING = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE"),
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
    inherited = {name: value for name, value in os.environ.items() if name not in _REDIRECTING}
    try:
        process = await trio.lowlevel.open_process(
            ["git", "--no-optional-locks", "-C", directory, *arguments],
            env=inherited | {"GIT_TERMINAL_PROMPT": "0", **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise RoostError("failed", f"git cannot be run: {error}") from None
    ran = None
    try:
        with trio.move_on_after(GIT_SECONDS):
            ran = await _converse(process, stdin, limit)
    finally:
        _stop(process)
    if ran is None:
        raise RoostError("timeout", f"git took over {GIT_SECONDS} s in {directory}")
    if check and ran.is_cut:
        raise RoostError("failed", f"git printed over {limit:,} bytes in {directory}")
    if check and ran.status:
        raise RoostError("failed", f"git: {one_line(ran.complaint, MAX_CAUSE_CHARS)}")
    return ran


async def _converse(process: trio.Process, stdin: bytes, limit: int) -> Ran:
    assert process.stdin and process.stdout and process.stderr
    out, complaint = bytearray(), bytearray()

    async def feed(pipe: trio.abc.SendStream) -> None:
        async with pipe:
            with suppress(trio.BrokenResourceError):
                await pipe.send_all(stdin)

    async def hear(pipe: trio.abc.ReceiveStream) -> None:
        async with pipe:
            async for chunk in pipe:
                complaint.extend(chunk)
                del complaint[:-MAX_COMPLAINT_BYTES]

    async with trio.open_nursery() as nursery:
        nursery.start_soon(feed, process.stdin)
        nursery.start_soon(hear, process.stderr)
        async with process.stdout as pipe:
            async for chunk in pipe:
                out.extend(chunk)
                if len(out) > limit:
                    _stop(process)
                    break
    said = complaint.decode(errors="replace").strip()
    return Ran(await process.wait(), bytes(out[:limit]), said, len(out) > limit)


def _stop(process: trio.Process) -> None:
    """Its hooks and filters too. On this signal git removes its lock files."""
    if process.poll() is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)
