"""Start this user's daemon in the background."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roost_protocol import Client, RoostError, paths
from roostd.system import state_files

START_TIMEOUT_SECONDS = 30
POLL_SECONDS = 0.02
# A daemon that lost the race for the lock exits at once. Try again, in case the winner was leaving.
RELAUNCH_SECONDS = 1.0
MAX_ERROR_BYTES = 2048
# What a daemon prints, as opposed to logs: why it could not start, or a crash.
OUTPUT_FILE = "roostd.out"


def daemon_command(python: str = sys.executable) -> list[str]:
    return [python, "-P", "-m", "roostd"]


def is_running() -> bool:
    return _ask("session.identify") is not None


def _ask(op: str) -> dict[str, Any] | None:
    """The daemon's answer, if one runs."""
    try:
        with Client(paths.own_socket(), timeout=START_TIMEOUT_SECONDS) as client:
            return client.call(op)
    except RoostError as error:
        if error.code == "timeout":
            raise
        return None


def start_daemon(extra_env: Mapping[str, str] | None = None) -> bool:
    """Return once a daemon answers, and say whether one had to be started."""
    if is_running():
        return False
    state, _ = state_files.prepare()
    output = state / OUTPUT_FILE
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    process, launched = None, 0.0
    while (now := time.monotonic()) < deadline:
        status = process.poll() if process else 0
        if status:
            cause = _why_unwritable(state) or last_words(output)
            raise RoostError("failed", f"the daemon did not start: {cause}")
        if status == 0 and now > launched + RELAUNCH_SECONDS:
            process, launched = _launch(output, extra_env or {}), now
        time.sleep(POLL_SECONDS)
        if running := _ask("identify"):
            if process and process.pid != running["pid"]:
                # Ours may still be loading, and would take the lock if the other stopped meanwhile.
                process.kill()
                process.wait()
            return True
    raise RoostError("timeout", f"the daemon did not answer; see {state / 'roostd.log'}")


def wait_for_daemon() -> None:
    """Wait for the one that the keeper is starting."""
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    while not is_running():
        if time.monotonic() > deadline:
            cause = last_words(Path(paths.state_dir(), OUTPUT_FILE))
            raise RoostError("failed", f"the new daemon did not start: {cause}")
        time.sleep(POLL_SECONDS)


def last_words(output: Path) -> str:
    try:
        lines = output.read_bytes()[-MAX_ERROR_BYTES:].decode(errors="replace").splitlines()
    except OSError:
        lines = []
    causes = [line for line in lines if not line.startswith("keeper: ") and line.strip("+- ")]
    return (
        causes[-1].strip("| ").removeprefix("roostd: ")
        if causes
        else "it was killed, or said nothing"
    )


def _why_unwritable(state: Path) -> str:
    """Then it could not have said why."""
    try:
        with tempfile.TemporaryFile(dir=state, buffering=0) as probe:
            probe.write(b"x")
    except OSError as error:
        fix = "free some space, make it writable, or set ROOST_STATE_DIR"
        return f"cannot write in {state} ({error.strerror}); {fix}"
    return ""


def _launch(output: Path, extra_env: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    try:
        fd = state_files.open_private(output, os.O_WRONLY | os.O_APPEND | os.O_TRUNC)
    except OSError:
        fd = os.open(os.devnull, os.O_WRONLY)
    try:
        return subprocess.Popen(
            daemon_command(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=fd,
            env={**os.environ, **extra_env},
            start_new_session=True,
        )
    finally:
        os.close(fd)
