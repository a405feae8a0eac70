"""`roostctl session …`: this user's daemon, whatever --socket says."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from roost_protocol import Client, NotRunning, RoostError, paths
from roost_protocol.client import hand_over
from roostd.cli.hosts import log_in
from roostd.cli.verbs import Invocation, verb
from roostd.system import launch


@verb("session start")
def start(run: Invocation) -> None:
    """Start the daemon in the background, unless it is running."""
    if run.host:
        host, run.host = run.host, None
        log_in(run, host)
        return
    status = "started" if launch.start_daemon() else "already-running"
    run.show({"status": status, "socket_path": paths.own_socket()}, status)


@verb("session stop")
def stop(run: Invocation) -> None:
    """Save the layout, hang up every tab and stop the daemon."""
    try:
        client = _connect(run)
    except NotRunning:
        run.show({"reaped": [], "killed": [], "abandoned": []}, "not running")
        return
    with client:
        stopped = client.call("session.stop")
        with suppress(OSError):
            hand_over(client)[0].recv(1)  # The connection ends with the process.
    run.show(stopped, f"stopped; {sum(map(len, stopped.values()))} tab(s) closed")


@verb("session restart")
def restart(run: Invocation) -> None:
    """Replace the daemon with this version's. Every tab keeps running."""
    try:
        client = _connect(run)
    except NotRunning:
        start(run)
        return
    with client:
        if not run.host and "agent.list" not in client.call("session.identify")["ops"]:
            if not os.path.exists(os.path.join(paths.run_dir(), "keeper.sock")):
                fix = "`kill` its keeper (`roost doctor -v` gives the pid), then restart it"
                raise RoostError(
                    "failed", f"this old daemon would end its tabs, as keeper.sock is gone; {fix}"
                )
        client.call("session.restart", python=None if run.host else sys.executable)
        with suppress(OSError):
            hand_over(client)[0].recv(1)
    if not run.host:
        launch.wait_for_daemon()
    run.show({"status": "restarted"}, "restarted")


@verb("session status")
def status(run: Invocation) -> None:
    """Say whether the daemon runs. It exits 3 if not."""
    try:
        client = _connect(run)
    except NotRunning as error:
        if os.path.exists(paths.own_socket()):  # A daemon that is stopped removes it.
            cause = launch.last_words(Path(paths.state_dir(), launch.OUTPUT_FILE))
            raise RoostError(
                error.code, f"the daemon has died ({cause}); {error.message}"
            ) from None
        raise
    with client:
        identity = client.call("session.identify") | {"pid": client.call("identify")["pid"]}
    text = "running: roostd {app_version}, pid {pid}, since {started_at}".format_map(identity)
    if "persist_error" in identity:
        text += f"\nnot saving: {identity['persist_error']}"
    run.show(identity, text)


def _connect(run: Invocation) -> Client:
    return run.connect() if run.host else Client(paths.own_socket())
