"""The wiring that the daemon does as it starts. Asking agents their versions is slow."""

import logging
from typing import TYPE_CHECKING

import trio

from roost_protocol import RoostError
from roostd.wiring import engine
from roostd.wiring.tab_wiring import TabWiring

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon

log = logging.getLogger(__name__)


class StartupWiring:
    def __init__(self, daemon: "Daemon") -> None:
        self.for_tabs = TabWiring(daemon.state_dir / "tab-wiring")
        self.started = trio.Event()
        daemon.loop.spawn(self._run)

    async def _run(self) -> None:
        try:
            outcome = await trio.to_thread.run_sync(engine.ensure, True, abandon_on_cancel=True)
            for error in outcome.errors:
                log.warning("couldn't set up %s: run `roostctl agent status`", error.agent)
            await trio.to_thread.run_sync(self.for_tabs.match_versions, abandon_on_cancel=True)
        except RoostError as error:
            log.warning("cannot wire the agents: %s", error.message)
        finally:
            self.started.set()
