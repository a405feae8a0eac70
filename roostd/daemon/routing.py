"""Take a client's request, or its whole connection, to a host."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import trio
from msgspec import to_builtins

from roost_protocol import RoostError
from roost_protocol.ops.table import Params
from roost_remote.conversation import Conversation
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roost_remote.mux import STREAM_ERRORS, splice

if TYPE_CHECKING:
    from roostd.daemon.connection import Connection

# The params that may hold a HOST:ID.
ROUTED_FIELDS = ("tab_id", "project_id", "cwd_from_tab")


def link_for(connection: "Connection", label: str) -> Link:
    if connection.remote:  # Or two daemons that are each other's hosts could pass it round.
        raise RoostError("not-supported", "a host does not pass requests on to its own hosts")
    link = connection.daemon.fleet.find(label)
    if not link.connected:
        reason = link.status.reason or f"run `roost host connect {link.host.label}`"
        raise RoostError("host-unavailable", f"{link.host.label} is {link.status.state}: {reason}")
    return link


@contextmanager
def reaching(link: Link) -> Iterator[None]:
    label = link.host.label
    try:
        yield
    except LinkFailure as failure:
        raise RoostError("host-unavailable", f"{label}: {failure.reason}") from None
    except RoostError as error:
        if error.code in ("unknown-op", "unknown-field"):
            hint = f"{label} has roostd {link.status.app_version}: run `roost host update {label}`"
            raise RoostError(error.code, f"{error.message}; {hint}") from None
        raise


async def forward(connection: "Connection", params: Params) -> Any:
    """Run an op on the host that its ids name."""
    fields, labels = to_builtins(params), set()

    def strip(ref: str) -> str:
        label, _, bare = ref.rpartition(":")
        labels.add(label.casefold())
        return bare

    for name in fields.keys() & ROUTED_FIELDS:
        fields[name] = strip(fields[name])
    if "tab_ids" in fields:
        fields["tab_ids"] = [strip(ref) for ref in fields["tab_ids"]]
    if len(named := labels - {""}) != 1:
        raise RoostError("invalid-param", "the ids must all be on one host")
    link = link_for(connection, named.pop())
    with reaching(link):
        async with await link.dial() as stream:
            return await Conversation(stream).call(params.NAME, object, **fields)


def tunnel(connection: "Connection", link: Link, first: bytes) -> None:
    """Join the connection to the host's daemon, which hears `first` before the rest."""
    channel = connection.channel
    unsent, client = bytes(channel.unsent), socket.socket(fileno=os.dup(channel.fd))
    channel.close()

    async def carry() -> None:
        async with trio.SocketStream(trio.socket.from_stdlib_socket(client)) as near:
            with suppress(LinkFailure, *STREAM_ERRORS):
                await near.send_all(unsent)
                async with await link.dial() as far:
                    await far.send_all(first)
                    await splice(near, far)

    connection.daemon.loop.spawn(carry)
