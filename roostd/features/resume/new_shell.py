"""Finds out what a tab's new shell would give an agent, without typing anything into it.

A shell's exports cannot be read from outside. So a twin is started, with the same arguments and
environment, which reads the same rc files and prints the result.
"""

import os
import shlex
import signal
import subprocess
from contextlib import suppress

import psutil
import trio

from roostd.features.resume import limits, variables
from roostd.features.resume.plan import NewShell
from roostd.features.resume.sighting import find_program
from roostd.terminal.environment import is_interactive_shell

TWIN_SECONDS = 20
MAX_OUTPUT_BYTES = 1024 * 1024
MARK = "@roostd-twin@"


async def ask(pid: int, program: str, cwd: str) -> NewShell | None:
    try:
        process = psutil.Process(pid)
        argv, env, own_cwd = process.cmdline(), process.environ(), process.cwd()
        if not is_interactive_shell(argv):
            return None
        script = f"printf {MARK}; type {shlex.quote(program)}; printf {MARK}; /usr/bin/env -0"
        command = [*argv, "-i", "-c", f"{script}; printf {MARK}"]
        parts = os.fsdecode(await _output_of(command, env, cwd)).split(MARK)
    except (psutil.Error, OSError):
        return None
    if len(parts) < 4:
        return None
    exported = dict(it.partition("=")[::2] for it in parts[2].split("\0") if it)
    found = find_program(program, exported.get("PATH", ""), cwd)
    # Whatever its language, `type` gives a file one line that ends in its path.
    said = parts[1].strip()
    is_file = "\n" not in said and said.rstrip(")").endswith(f"/{program}") and "alias" not in said
    paths = (found, os.path.realpath(found)) if found else ()
    is_there = own_cwd == os.path.realpath(cwd)
    folders = variables.folders(exported.get("PATH", ""))
    return NewShell(exported, paths, not is_file, is_there, env, folders, limits.read(pid))


async def _output_of(command: list[str], env: dict[str, str], cwd: str) -> bytes:
    twin = await trio.lowlevel.open_process(
        command,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert twin.stdout
    output = b""
    try:
        with trio.move_on_after(TWIN_SECONDS):
            # Not until the end of the file: what an rc file starts may keep the pipe open.
            while output.count(MARK.encode()) < 3 and len(output) < MAX_OUTPUT_BYTES:
                if not (data := await twin.stdout.receive_some()):
                    break
                output += data
    finally:
        with suppress(OSError):
            if twin.returncode is None:
                os.killpg(twin.pid, signal.SIGKILL)
        with trio.CancelScope(shield=True):
            await twin.stdout.aclose()
            await twin.wait()
    return output
