"""The host's end of a forward."""

import os
import socket
from contextlib import suppress
from functools import partial

import trio

from roost_protocol import RoostError
from roost_protocol.ops.ports import PortDial
from roost_protocol.ops.table import Empty
from roost_remote.mux import STREAM_ERRORS
from roostd.daemon.feature import DONE, Caller, Context, handler
from roostd.features.ports import carrying, loopback
from roostd.system.limits import MAX_DIALED_CONNECTIONS


class Dialer:
    def __init__(self, context: Context) -> None:
        self._loop = context.reactor.loop
        self._carried = 0

    @handler
    async def dial(self, params: PortDial, caller: Caller) -> Empty:
        if self._carried >= MAX_DIALED_CONNECTIONS:
            raise RoostError("busy", f"it carries {MAX_DIALED_CONNECTIONS} forwarded connections")
        server = await loopback.connect(params.port)
        caller.takeover = partial(self._take_over, caller, server)
        return DONE

    def _take_over(self, caller: Caller, server: trio.SocketStream, unread: bytes) -> None:
        channel = caller.channel
        unsent = bytes(channel.unsent)
        try:
            client = socket.socket(fileno=os.dup(channel.fd))
        except OSError:  # It has gone, or descriptors have run out.
            carrying.reset(server)
        else:
            self._carried += 1
            self._loop.spawn(partial(self._carry, server, client, unsent))
        channel.close()

    async def _carry(self, server: trio.SocketStream, client: socket.socket, unsent: bytes) -> None:
        try:
            async with server, trio.SocketStream(trio.socket.from_stdlib_socket(client)) as link:
                with suppress(*STREAM_ERRORS):
                    await link.send_all(unsent)
                    if await link.receive_some(len(carrying.READY)) == carrying.READY:
                        await carrying.Carrier(server, link).run()
        finally:
            self._carried -= 1
