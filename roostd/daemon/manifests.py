"""Keeps the daemon's brands as the user's manifests say, with no restart."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress

import trio

from roostd.brands import BRANDS, Brand, user_files
from roostd.brands.registry import Catalog
from roostd.daemon.reactor import Reactor
from roostd.system import changes
from roostd.system.deletions import POLL_SECONDS

log = logging.getLogger(__name__)

# An editor saves in several steps, between which the file is gone or empty.
SETTLE_SECONDS = 0.05


def take_brands(reactor: Reactor) -> None:
    reactor.workspace.traits = {name: brand.traits for name, brand in BRANDS.items()}
    reactor.workspace.plain_traits = Brand(name="", title="", programs=()).traits
    for brand in BRANDS.values():
        brand.code  # noqa: B018 - Imported now, in case the installation is moved later.
    for problem in BRANDS.catalog.problems:
        log.warning("%s", problem)


async def follow(reactor: Reactor, listeners: Sequence[Callable[[], object]]) -> None:
    """None of the listeners may wait."""
    while True:
        held = ExitStack()
        try:
            watch, catalog = await trio.to_thread.run_sync(_look, held, abandon_on_cancel=True)
            if catalog and not reactor.stopping:
                BRANDS.adopt(catalog)
                log.info("the manifests have changed: %d of the user's apply", len(catalog.users))
                take_brands(reactor)
                for listener in listeners:
                    reactor.loop.call_later(0, listener)  # Each alone, in case one fails.
            if watch is None:
                await trio.sleep(POLL_SECONDS)
            else:
                await trio.lowlevel.wait_readable(watch)
        finally:
            with trio.CancelScope(shield=True):  # The kernel takes its time over this.
                await trio.to_thread.run_sync(held.close)
        await trio.sleep(SETTLE_SECONDS)


def _look(held: ExitStack) -> tuple[int | None, Catalog | None]:
    """Watch and then read, so that no change falls between the two. No catalog means no news."""
    watch, watched = None, None
    with suppress(OSError):
        while watched != (watched := changes.targets(user_files.paths())):
            held.close()
            watch = None
            watch = changes.open_watch(watched, held)
    contents = user_files.read()
    return watch, None if contents == BRANDS.catalog.contents else Catalog(contents)
