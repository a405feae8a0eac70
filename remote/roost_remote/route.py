"""From a target to a way of opening connections to its daemon."""

import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import trio

from roost_protocol.shapes import Host
from roost_remote import ssh_command, ssh_failures, system_ssh
from roost_remote.builtin_gaps import needs_openssh
from roost_remote.failures import Cause, LinkFailure
from roost_remote.host_shell import HostShell
from roost_remote.install import ensure_roostd
from roost_remote.mux import Mux
from roost_remote.resolve import resolve_hops
from roost_remote.targets import SshTarget, parse_target
from roost_remote.transport import Login, Transport


@dataclass(frozen=True)
class Route:
    dial: Callable[[], Awaitable[trio.abc.Stream]]
    # Runs for as long as the route works, and returns why it stopped.
    carry: Callable[[], Awaitable[LinkFailure]]


@asynccontextmanager
async def open_route(
    host: Host, login: Login, note_choice: Callable[[str | None], None], *, start: bool
) -> AsyncIterator[Route]:
    """`note_choice` hears what made us choose OpenSSH, or None."""
    target = parse_target(host.target)
    if isinstance(target, str):
        yield _socket_route(target)
        return
    transport, needed_for = await _choose_transport(host, target, login)
    note_choice(needed_for)
    login.progress(f"connecting to {host.target}")
    async with transport(login) as stream:
        shell = HostShell(stream)
        roostd = await ensure_roostd(shell, host.label, login)
        login.progress(f"found roostd {roostd.version} at {roostd.path}")
        await shell.become_bridge(roostd, start=start)
        mux = Mux(stream)

        async def dial() -> trio.abc.Stream:
            return mux.open()

        yield Route(dial, mux.run)


async def _choose_transport(
    host: Host, target: SshTarget, login: Login
) -> tuple[Transport, str | None]:
    if host.transport == "openssh":
        return partial(system_ssh.open_shell, target), None
    try:
        hops = await resolve_hops(target, login.auth_sock)
    except OSError as error:
        raise ssh_failures.unreachable(target.host, str(error)) from None
    except ValueError as error:
        explain = ssh_failures.unusable_config if host.transport else ssh_failures.mistaken_config
        raise explain(error) from None
    may_choose = not host.transport and shutil.which(ssh_command.program())
    if may_choose and (needed_for := await trio.to_thread.run_sync(needs_openssh, hops)):
        # A master that ended with our link would take the user's own sessions with it.
        outlives_us = hops[-1].is_on("controlpersist")
        return partial(system_ssh.open_shell, target, may_be_master=outlives_us), needed_for
    # asyncssh takes a quarter of a second to import, and the daemon has tabs to serve meanwhile.
    builtin = await trio.to_thread.run_sync(import_module, "roost_remote.builtin_ssh")
    return partial(builtin.open_shell, hops), None


def _socket_route(path: str) -> Route:
    async def dial() -> trio.abc.Stream:
        try:
            return await trio.open_unix_socket(path)
        except OSError as error:
            raise LinkFailure(Cause.NO_SESSION, f"no daemon listens on {path}: {error}") from None

    async def carry() -> LinkFailure:
        await trio.sleep_forever()

    return Route(dial, carry)
