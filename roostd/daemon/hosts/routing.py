"""Take a client's request, or its whole connection, to a host."""

import os
import socket
from contextlib import suppress
from functools import partial

import trio
from msgspec import to_builtins

from roost_protocol import RoostError
from roost_protocol.ops.dialogs import ClientMarkAgent
from roost_protocol.ops.table import Params
from roost_remote.conversation import Conversation
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roost_remote.mux import STREAM_ERRORS, splice
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.server.connection import Connection
from roostd.system.loop import Loop
from roostd.system.refusals import told_by


def link_for(fleet: Fleet, caller: Connection, label: str) -> Link:
    if caller.remote:  # Or two daemons that are each other's hosts could pass it round.
        raise RoostError("not-supported", "a host does not pass requests on to its own hosts")
    link = fleet.find(label)
    if not link.connected:
        reason = link.status.reason or f"run `roost host connect {link.host.label}`"
        raise RoostError("host-unavailable", f"{link.host.label} is {link.status.state}: {reason}")
    return link


async def forward(fleet: Fleet, caller: Connection, host: str, params: Params) -> object:
    link = link_for(fleet, caller, host)
    label = link.host.label
    try:
        async with await link.dial() as stream:
            return await Conversation(stream).call_raw(params.NAME, **to_builtins(params))
    except LinkFailure as failure:
        raise RoostError("host-unavailable", f"{label}: {failure.reason}") from None
    except RoostError as error:
        if error.code in ("unknown-op", "unknown-field"):
            hint = f"{label} has roostd {link.status.app_version}: run `roost host update {label}`"
            raise RoostError(error.code, f"{error.message}; {hint}") from None
        raise RoostError(error.code, told_by(label, error.message)) from None


def tunnel(
    loop: Loop, caller: Connection, link: Link, first: bytes, *, is_agents: bool = False
) -> None:
    """Join the connection to the host's daemon, which hears `first` before the rest."""

    def take_over(unread: bytes) -> None:
        channel = caller.channel
        unsent, client = bytes(channel.unsent), socket.socket(fileno=os.dup(channel.fd))
        channel.close()
        loop.spawn(partial(carry, client, unsent, first + unread))

    async def carry(client: socket.socket, unsent: bytes, opening: bytes) -> None:
        async with trio.SocketStream(trio.socket.from_stdlib_socket(client)) as near:
            with suppress(LinkFailure, *STREAM_ERRORS):
                await near.send_all(unsent)
                async with await link.dial() as far:
                    if is_agents:
                        with suppress(RoostError):  # A host too old for it answers no dialogs.
                            await Conversation(far).call(ClientMarkAgent.NAME, object)
                    await far.send_all(opening)
                    await splice(near, far)

    caller.takeover = take_over
