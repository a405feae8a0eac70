"""The user's end of a forward: a listener here, whose connections each get a stream of the link.

Only a local caller's op makes one. The listener outlasts the link, and its record the daemon.
"""

import socket
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import trio
from msgspec import Struct

from roost_protocol import RoostError, events
from roost_protocol.ops import ports as ops
from roost_protocol.ops.session import SessionIdentity
from roost_remote.conversation import Conversation
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roost_remote.mux import STREAM_ERRORS
from roostd.daemon.feature import Caller, Context, handler
from roostd.features.ports import carrying, loopback
from roostd.system.limits import MAX_FORWARDED_CONNECTIONS, MAX_FORWARDS

# A new connection waits this long for room, and as long for a link that is coming back.
WAIT_SECONDS = 5.0
POLL_SECONDS = 0.1
DIAL_SECONDS = 30.0


class SavedForward(Struct):
    host_id: str
    port: int
    local_port: int


@dataclass
class Forward:
    link: Link
    port: int
    local_port: int
    listeners: list[socket.socket] = field(default_factory=list)
    task: trio.CancelScope = field(default_factory=trio.CancelScope)
    connections: int = 0
    trouble: str | None = None

    def described(self) -> ops.Forward:
        away = self.listeners and not self.link.connected
        trouble = why_away(self.link) if away else self.trouble
        label = self.link.host.label
        return ops.Forward(label, self.port, self.local_port, self.connections, trouble)


def why_away(link: Link) -> str:
    reason = link.status.reason or f"run `roost host connect {link.host.label}`"
    return f"{link.host.label} is {link.status.state}: {reason}"


def too_old(link: Link) -> str:
    label = link.host.label
    return f"{label}'s roostd is too old for ports: run `roost host update {label}`"


class Forwards:
    def __init__(self, context: Context) -> None:
        self._reactor, self._links = context.reactor, context.links
        self._saved = context.reactor.table("forward", SavedForward)
        self._forwards = {
            it.local_port: Forward(self._links[it.host_id], it.port, it.local_port)
            for it in self._saved.values()
            if it.host_id in self._links
        }
        # For each host, since its link's streams must also serve its tabs.
        self._room: defaultdict[str, trio.Semaphore] = defaultdict(
            partial(trio.Semaphore, MAX_FORWARDED_CONNECTIONS)
        )
        context.on_started(self._listen_again)
        context.reactor.listen(events.HostChanged, self._on_host)

    def described(self) -> list[ops.Forward]:
        self._listen_again()
        return [self._forwards[port].described() for port in sorted(self._forwards)]

    @handler
    def list_forwards(self, params: ops.ForwardList, caller: Caller) -> ops.Forwards:
        _refuse_remote(caller)
        return ops.Forwards(self.described())

    @handler
    async def open(self, params: ops.ForwardOpen, caller: Caller) -> ops.Forwarded:
        _refuse_remote(caller)
        await _check_host(self._find(params.host))
        link = self._find(params.host)  # It may have been removed meanwhile.
        local_port = params.port if params.local_port is None else params.local_port
        if forward := self._forwards.get(local_port):
            if (forward.link, forward.port) != (link, params.port):
                target = f"{forward.link.host.label}'s port {forward.port}"
                raise RoostError("port-taken", f"port {local_port} already leads to {target}")
        elif len(self._forwards) >= MAX_FORWARDS:
            raise RoostError("busy", f"there are {MAX_FORWARDS} forwards: stop one first")
        forward = forward or Forward(link, params.port, local_port)
        self._listen(forward)
        self._forwards[forward.local_port] = forward
        with self._reactor.apply():
            saved = SavedForward(link.host.id, forward.port, forward.local_port)
            self._saved.put(str(forward.local_port), saved)
        return ops.Forwarded(forward.described())

    @handler
    def close(self, params: ops.ForwardClose, caller: Caller) -> ops.Forwarded:
        _refuse_remote(caller)
        if (forward := self._forwards.get(params.local_port)) is None:
            problem = f"no forward listens on port {params.local_port} here"
            raise RoostError("not-found", f"{problem}; see `roost forward ls`")
        self._stop(forward)
        return ops.Forwarded(forward.described())

    def _find(self, name: str) -> Link:
        for link in self._links.values():
            if name == link.host.id or name.casefold() == link.host.label.casefold():
                return link
        raise RoostError("not-found", f"there is no host {name!r}; see `roost host list`")

    def _on_host(self, changed: events.HostChanged, host: str) -> None:
        if changed.removed:
            self._room.pop(changed.host.id, None)
            for forward in list(self._forwards.values()):
                if forward.link.host.id == changed.host.id:
                    self._stop(forward)
        elif changed.host.state == "connected":
            self._listen_again()

    def _listen_again(self) -> None:
        """Another program may have taken a port while there was no daemon."""
        for forward in self._forwards.values():
            try:
                self._listen(forward)
            except RoostError as error:
                forward.trouble = error.message

    def _listen(self, forward: Forward) -> None:
        if not forward.listeners:
            forward.listeners, forward.trouble = loopback.listen(forward.local_port), None
            forward.local_port = forward.listeners[0].getsockname()[1]
            forward.task = self._reactor.loop.spawn(partial(self._serve, forward))

    def _stop(self, forward: Forward) -> None:
        del self._forwards[forward.local_port]
        self._saved.drop(str(forward.local_port))
        forward.task.cancel()
        while forward.listeners:  # Now, so that the port is free once the caller hears of it.
            with forward.listeners.pop() as listener:
                trio.lowlevel.notify_closing(listener)

    async def _serve(self, forward: Forward) -> None:
        async with trio.open_nursery() as nursery:
            for listener in forward.listeners:
                nursery.start_soon(self._accept, forward, listener, nursery)

    async def _accept(
        self, forward: Forward, listener: socket.socket, nursery: trio.Nursery
    ) -> None:
        listener.setblocking(False)
        while True:
            try:
                await trio.lowlevel.wait_readable(listener)
                accepted = listener.accept()[0]
            except trio.ClosedResourceError:
                return
            except OSError:  # The client gave up, or descriptors have run out.
                await trio.sleep(POLL_SECONDS)
                continue
            peer = trio.SocketStream(trio.socket.from_stdlib_socket(accepted))
            room, admitted = self._room[forward.link.host.id], False
            try:
                with trio.move_on_after(WAIT_SECONDS):  # Later ones wait in the kernel's queue.
                    await room.acquire()
                    admitted = True
            finally:
                if admitted:
                    nursery.start_soon(_carry, forward, peer, room)
                else:
                    forward.trouble = f"a host carries {MAX_FORWARDED_CONNECTIONS} connections"
                    carrying.reset(peer)


async def _carry(forward: Forward, peer: trio.SocketStream, room: trio.Semaphore) -> None:
    link = forward.link
    forward.connections += 1
    try:
        with trio.move_on_after(WAIT_SECONDS):
            while not link.connected:
                await trio.sleep(POLL_SECONDS)
        if not link.connected:
            return
        async with await link.dial() as stream:
            with trio.fail_after(DIAL_SECONDS):
                await Conversation(stream).call(ops.PortDial.NAME, object, port=forward.port)
            forward.trouble = None
            with suppress(*STREAM_ERRORS):
                await stream.send_all(carrying.READY)
                await carrying.Carrier(peer, stream).run()
    except trio.TooSlowError:
        forward.trouble = f"{link.host.label} did not answer"
    except LinkFailure as failure:
        forward.trouble = failure.reason
    except RoostError as error:
        forward.trouble = too_old(link) if error.code == "unknown-op" else error.message
    finally:
        carrying.reset(peer)  # Unless it has been closed in good order.
        forward.connections -= 1
        room.release()


async def _check_host(link: Link) -> None:
    if not link.connected:
        raise RoostError("host-unavailable", why_away(link))
    try:
        identity = await link.call("session.identify", SessionIdentity)
    except LinkFailure as failure:
        raise RoostError("host-unavailable", f"{link.host.label}: {failure.reason}") from None
    if ops.PortDial.NAME not in identity.ops:
        raise RoostError("not-supported", too_old(link))


def _refuse_remote(caller: Caller) -> None:
    if caller.remote:
        raise RoostError("forbidden", "only this machine's own user may manage its forwards")
