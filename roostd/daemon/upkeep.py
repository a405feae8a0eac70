"""Makes the daemon's sockets and folders again when something, such as a cleaner, deletes them."""

import logging
import os
import sqlite3
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import trio

from roost_protocol import RoostError, paths
from roostd.daemon.reactor import Reactor
from roostd.system import deletions, state_files
from roostd.terminal import shell

log = logging.getLogger(__name__)

# Or we would get in the way of whatever is still deleting.
SETTLE_SECONDS = 0.3


class ShellFiles:
    """A copy for tabs to use, which stays when the installation is moved or replaced."""

    def __init__(self, folder: Path) -> None:
        source = shell.RESOURCES_DIR
        files = (path for path in source.rglob("*") if path.is_file())
        self.folder = folder
        self._copies = {folder / path.relative_to(source): path.read_bytes() for path in files}

    def mend(self) -> None:
        try:
            for path, content in self._copies.items():
                for folder in (self.folder, path.parent):
                    state_files.private_dir(folder)
                state_files.replace_file(path, content)
            shell.RESOURCES_DIR = self.folder
        except (OSError, RoostError) as error:
            log.warning("cannot copy the shell integration: %s", error)


class AgentLink:
    """Open tabs reach the user's SSH agent through it."""

    def __init__(self) -> None:
        self._target = ""
        self.mend()

    def mend(self) -> None:
        if os.path.islink(link := paths.agent_link()):
            self._target = os.readlink(link)
        elif self._target:
            os.symlink(self._target, link)


async def keep_up(
    reactor: Reactor, folders: Sequence[Path], menders: Sequence[Callable[[], object]]
) -> None:
    """None of the menders may wait."""

    def run(mend: Callable[[], object]) -> None:
        try:
            mend()
        except (OSError, RoostError, sqlite3.Error) as error:
            log.warning("cannot replace what was deleted: %s", error)

    while True:
        deleted = trio.Event()
        deletions.watch_once(reactor.loop, folders, deleted.set)
        # After the watch is set, so that no deletion falls between the two.
        for mend in [] if reactor.stopping else menders:
            run(mend)
        await deleted.wait()
        await trio.sleep(SETTLE_SECONDS)
        for folder in [] if reactor.stopping else folders:
            run(partial(state_files.private_dir, folder))
