"""Makes the daemon's sockets and folders again when something, such as a cleaner, deletes them."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import trio

from roost_protocol import RoostError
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


async def keep_up(
    reactor: Reactor,
    folders: Sequence[Path],
    menders: Sequence[Callable[[], Awaitable[None] | None]],
) -> None:
    while True:
        deleted = trio.Event()
        deletions.watch_once(reactor.loop, folders, deleted.set)
        if all(folder.is_dir() for folder in folders):
            await deleted.wait()
        await trio.sleep(SETTLE_SECONDS)
        for mend in [] if reactor.stopping else [state_files.prepare, *menders]:
            try:
                if isinstance(rest := mend(), Awaitable):
                    await rest
            except (OSError, RoostError) as error:
                log.warning("cannot replace what was deleted: %s", error)
                await trio.sleep(deletions.POLL_SECONDS)
