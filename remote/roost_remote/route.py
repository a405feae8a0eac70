"""From a target to a way of opening connections to its daemon."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import import_module

import trio

from roost_protocol.shapes import Host
from roost_remote.failures import Cause, LinkFailure
from roost_remote.host_shell import HostShell
from roost_remote.install import ensure_roostd
from roost_remote.mux import Mux
from roost_remote.targets import parse_target
from roost_remote.transport import Login, Transport

TRANSPORTS = {"asyncssh": "roost_remote.builtin_ssh", "openssh": "roost_remote.system_ssh"}


@dataclass(frozen=True)
class Route:
    dial: Callable[[], Awaitable[trio.abc.Stream]]
    # Runs for as long as the route works, and returns why it stopped.
    carry: Callable[[], Awaitable[LinkFailure]]


@asynccontextmanager
async def open_route(host: Host, login: Login, *, start: bool) -> AsyncIterator[Route]:
    target = parse_target(host.target)
    if isinstance(target, str):
        yield _socket_route(target)
        return
    # asyncssh takes a quarter of a second to import, and the daemon has tabs to serve meanwhile.
    module = await trio.to_thread.run_sync(import_module, TRANSPORTS[host.transport or "asyncssh"])
    transport: Transport = module.open_shell
    login.progress(f"connecting to {host.target}")
    async with transport(target, login) as stream:
        shell = HostShell(stream)
        roostd = await ensure_roostd(shell, host.label, login)
        login.progress(f"found roostd {roostd.version} at {roostd.path}")
        await shell.become_bridge(roostd, start=start)
        mux = Mux(stream)

        async def dial() -> trio.abc.Stream:
            return mux.open()

        yield Route(dial, mux.run)


def _socket_route(path: str) -> Route:
    async def dial() -> trio.abc.Stream:
        try:
            return await trio.open_unix_socket(path)
        except OSError as error:
            raise LinkFailure(Cause.NO_SESSION, f"no daemon listens on {path}: {error}") from None

    async def carry() -> LinkFailure:
        await trio.sleep_forever()

    return Route(dial, carry)
