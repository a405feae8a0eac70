"""Ask a tmux server, or tell it something. A server that has gone, or hangs, gives no answer."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil
import trio

from roostd.core.model import Pane
from roostd.terminal import processes

ANSWER_SECONDS = 3.0
MAX_ANSWER_BYTES = 1024 * 1024
# In its session's current window, and not behind another pane that is zoomed.
IN_VIEW = "#{?window_active,#{?window_zoomed_flag,#{pane_active},1},0}"


class Showing(NamedTuple):
    """A client that is attached to a pane's session."""

    client_pid: int
    pane_id: str
    in_view: bool


def is_client(command: Sequence[str]) -> bool:
    return bool(command) and os.path.basename(command[0]).partition(":")[0] == "tmux"


async def run(pane: Pane, *commands: Sequence[str]) -> str | None:
    """Run commands on the pane's server, and return what they print."""
    if not processes.is_alive(pane.server) or (program := _program_of(pane)) is None:
        return None
    argv = [program, "-u", "-S", pane.socket]
    for command in commands:  # A word that ends in a semicolon would end its command.
        argv += [*(word[:-1] + "\\;" if word.endswith(";") else word for word in command), ";"]
    # A file, since a server that is stopped would hold a pipe open after its client is killed.
    with suppress(OSError), tempfile.TemporaryFile() as output, trio.move_on_after(ANSWER_SECONDS):
        done = await trio.run_process(
            argv[:-1], stdout=output, stderr=subprocess.DEVNULL, check=False
        )
        output.seek(0)
        if done.returncode == 0:
            return output.read(MAX_ANSWER_BYTES).decode(errors="replace")
    return None


async def showings(pane: Pane) -> list[Showing] | None:
    """For every pane of this one's server. The client that was used last comes first."""
    said = await run(
        pane,
        ["list-clients", "-F", "client #{session_id} #{client_activity} #{client_pid}"],
        ["list-panes", "-a", "-F", f"pane #{{session_id}} #{{pane_id}} {IN_VIEW}"],
    )
    if said is None:
        return None if processes.is_alive(pane.server) else []
    lines = [words for line in said.splitlines() if len(words := line.split()) == 4]
    clients = [it for it in lines if it[0] == "client" and (it[2] + it[3]).isdecimal()]
    return [
        Showing(int(pid), pane_id, in_view == "1")
        for _, attached_to, _, pid in sorted(clients, key=lambda it: -int(it[2]))
        for kind, session, pane_id, in_view in lines
        if (kind, session) == ("pane", attached_to)
    ]


def _program_of(pane: Pane) -> str | None:
    """The server's own, since a client of another version may be turned away."""
    with suppress(psutil.Error, OSError):
        path = psutil.Process(pane.server.pid).exe()
        if os.path.basename(path).startswith("tmux") and os.access(path, os.X_OK):
            return path
    return shutil.which("tmux")
