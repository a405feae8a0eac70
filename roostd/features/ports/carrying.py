"""One TCP connection, carried over a stream between two daemons. Both ends run this.

A link's streams close both ways at once, so the bytes go in pieces: a u16 length, little-endian,
then that many. An empty piece is a half-close. A stream that ends without one was cut, and the TCP
peer gets a reset, so that it cannot take half a reply for the whole.
"""

import socket
import struct
from contextlib import suppress

import trio

from roost_remote.mux import MAX_DATA_BYTES, STREAM_ERRORS, receive

LENGTH = struct.Struct("<H")
MAX_PIECE_BYTES = MAX_DATA_BYTES - LENGTH.size
# The dialer sends this once it has read its reply, so that no piece is read as part of that.
READY = b"\n"
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


def reset(peer: trio.SocketStream) -> None:
    with suppress(OSError):
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
    peer.socket.close()


class Carrier:
    def __init__(self, peer: trio.SocketStream, link: trio.abc.Stream) -> None:
        self._peer, self._link = peer, link
        self._scope = trio.CancelScope()
        self._sent_all = self._got_all = self._peer_is_deaf = False

    async def run(self) -> None:
        """Closes the peer. Each way holds one piece, so a slow reader slows its writer."""
        try:
            with self._scope:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._send)
                    await self._deliver()
                    self._scope.cancel()
        finally:
            if self._got_all:
                self._peer.socket.close()
            else:
                reset(self._peer)

    async def _send(self) -> None:
        while not self._sent_all:
            try:
                data = await self._peer.receive_some(MAX_PIECE_BYTES)
            except STREAM_ERRORS:
                self._scope.cancel()
                return
            try:
                await self._link.send_all(LENGTH.pack(len(data)) + data)
            except STREAM_ERRORS:
                return  # The other way still has its last words to deliver.
            self._sent_all = not data
        self._stop_if_done()

    async def _deliver(self) -> None:
        """It reads on after a half-close, to learn if the link is lost."""
        buffer = bytearray()
        while data := await receive(self._link):
            buffer += data
            while len(buffer) >= LENGTH.size:
                end = LENGTH.size + LENGTH.unpack_from(buffer)[0]
                if len(buffer) < end:
                    break
                await self._hand_over(buffer[LENGTH.size : end])
                del buffer[:end]

    async def _hand_over(self, piece: bytearray) -> None:
        try:
            await (self._peer.send_all(piece) if piece else self._peer.send_eof())
        except STREAM_ERRORS:
            self._peer_is_deaf = True  # What it has already said must still get through.
        self._got_all |= not piece
        self._stop_if_done()

    def _stop_if_done(self) -> None:
        if self._sent_all and (self._got_all or self._peer_is_deaf):
            self._scope.cancel()
