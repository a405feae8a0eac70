"""The server's input is a pipe that only this daemon holds, and it ends when that closes.

So no stop or crash leaves one behind, and a restart brings the new version and settings.
"""

import logging
import os
import subprocess
import sys
from pathlib import Path

import trio

from roost_protocol import paths
from roost_protocol.ops.dialogs import ClientCheckUser
from roost_protocol.ops.table import Empty
from roostd import settings
from roostd.daemon.feature import DONE, handler
from roostd.system import launch, state_files
from roostd.system.allowance import Allowance

log = logging.getLogger(__name__)

RESTARTS_AT_ONCE = 3
SECONDS_A_RESTART = 60


class UserCheck:
    @handler
    def check(self, params: ClientCheckUser) -> Empty:
        return DONE  # The op table has refused everyone else.


async def keep_server() -> None:
    if not settings.load().flag("web"):
        return
    output = Path(paths.state_dir(), "web.out")
    command = [sys.executable, "-P", "-m", "roostd.web", "--with-daemon"]
    restarts = Allowance(RESTARTS_AT_ONCE, SECONDS_A_RESTART)
    while True:
        await trio.sleep(restarts.take())
        flags = os.O_WRONLY | os.O_APPEND | os.O_TRUNC
        with open(state_files.open_private(output, flags), "wb") as file:
            server = await trio.lowlevel.open_process(
                [*command, f"--socket={paths.own_socket()}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=file,
                start_new_session=True,
            )
        assert server.stdin
        async with server.stdin:
            status = await server.wait()
        if status >= 0:  # It was told to stop, or has said why it cannot run.
            if status:
                log.warning("the web server did not start: %s", launch.last_words(output))
            return
