"""The ops that wire the agents' hooks, and the wiring that the daemon does as it starts."""

import logging
from pathlib import Path

import trio
from msgspec import to_builtins

from roost_protocol import RoostError
from roost_protocol.ops import agents as ops
from roost_protocol.shapes import WiringOutcome
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.server.connection import Connection
from roostd.daemon.server.ops import handler
from roostd.system import config
from roostd.system.loop import Loop
from roostd.wiring import engine
from roostd.wiring.tab_wiring import TabWiring

log = logging.getLogger(__name__)


class Wiring:
    def __init__(self, fleet: Fleet, folder: Path) -> None:
        self._fleet, self._folder = fleet, folder
        self.for_tabs = TabWiring(folder)
        self._started = trio.Event()

    async def start(self) -> None:
        """Asking agents their versions is slow, so nothing waits for this."""
        try:
            outcome = await trio.to_thread.run_sync(engine.ensure, True, abandon_on_cancel=True)
            for error in outcome.errors:
                log.warning("couldn't set up %s: run `roostctl agent status`", error.agent)
            await trio.to_thread.run_sync(self.for_tabs.match_versions, abandon_on_cancel=True)
        except RoostError as error:
            log.warning("cannot wire the agents: %s", error.message)
        finally:
            self._started.set()

    def follow_brands(self, loop: Loop) -> None:
        """A changed manifest is wired as at a start: only if the key already names it."""
        self.for_tabs.write_files()
        loop.spawn(self.start)

    def mend(self, loop: Loop) -> None:
        if self._started.is_set() and not self._folder.exists():
            self.for_tabs.write_files()
            match = self.for_tabs.match_versions
            loop.spawn(lambda: trio.to_thread.run_sync(match, abandon_on_cancel=True))

    @handler
    async def raise_hooks(self, params: ops.SessionSetAgentHooks) -> WiringOutcome:
        return await trio.to_thread.run_sync(engine.raise_hooks, params.agents, params.client)

    @handler
    async def set_hooks(self, params: ops.AgentSetHooks, caller: Connection) -> ops.HooksSet:
        if caller.remote:
            raise RoostError("not-supported", "a host's hooks can be lowered only on that host")
        local = await trio.to_thread.run_sync(engine.set_hooks, params.agents)
        return ops.HooksSet(str(config.config_path()), local, await self._fleet.raise_all())

    @handler
    async def announce(self, params: ops.AgentAnnounce) -> ops.Announced:
        await self._started.wait()
        outcome = await trio.to_thread.run_sync(engine.ensure, True)
        return ops.Announced(await trio.to_thread.run_sync(engine.announce), outcome.errors)

    @handler
    async def status(self, params: ops.AgentStatusQuery) -> ops.WiringStatus:
        return ops.WiringStatus(to_builtins(await trio.to_thread.run_sync(engine.status)))
