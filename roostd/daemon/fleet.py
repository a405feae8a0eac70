"""The saved hosts and the links to them."""

import getpass
import secrets
import socket
from typing import TYPE_CHECKING

import trio
from msgspec import Struct

from roost_protocol import RoostError
from roost_protocol.events import SessionStopping
from roost_protocol.ops.agents import HostRaised
from roost_protocol.shapes import Host
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roost_remote.targets import parse_target
from roost_remote.transport import Login
from roostd import limits
from roostd.daemon.store import Records
from roostd.wiring import engine

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon


class SavedHost(Struct):
    host: Host
    # It was connected, so the next daemon connects too.
    wanted: bool = False


HOST_RECORDS: dict[str, type] = {"host": SavedHost}


class Fleet:
    def __init__(self, daemon: "Daemon", records: Records) -> None:
        self._daemon = daemon
        self._saved: dict[str, SavedHost] = records["host"]
        self._tasks: dict[str, trio.CancelScope] = {}
        self.links = {key: Link(saved.host, self) for key, saved in self._saved.items()}
        self.client_name = _client_name()

    def start(self) -> None:
        pass

    def close(self, stopping: SessionStopping) -> None:
        for task in self._tasks.values():
            task.cancel()

    def find(self, name: str) -> Link:
        for link in self.links.values():
            if name == link.host.id or name.casefold() == link.host.label.casefold():
                return link
        raise RoostError("not-found", f"there is no host {name!r}; see `roostctl host list`")

    def add(self, label: str, target: str) -> Link:
        label, target = label.strip(), target.strip()
        parse_target(target)
        if not label or label.casefold() == "local" or ":" in label or not label.isprintable():
            raise RoostError("invalid-param", 'a label cannot be blank or "local", or hold a colon')
        if any(label.casefold() == link.host.label.casefold() for link in self.links.values()):
            raise RoostError("invalid-param", f"a host is already labelled {label!r}")
        if len(self.links) >= limits.MAX_HOSTS:
            raise RoostError("busy", f"there are {limits.MAX_HOSTS} hosts: remove one first")
        host = Host(secrets.token_hex(8), label, target)
        self._saved[host.id] = SavedHost(host)
        link = self.links[host.id] = Link(host, self)
        self.link_changed(link)
        return link

    def remove(self, link: Link) -> None:
        self.disconnect(link)
        del self.links[link.host.id], self._saved[link.host.id]
        self._daemon.changes.unsaved["host", link.host.id] = None

    def connect(self, link: Link, login: Login) -> None:
        if link.status.state != "connected":
            self.disconnect(link)
            link.move_to("connecting")
            self._tasks[link.host.id] = self._daemon.loop.spawn(lambda: link.run(login))

    def disconnect(self, link: Link) -> None:
        if task := self._tasks.pop(link.host.id, None):
            task.cancel()
        self._saved[link.host.id].wanted = False
        link.move_to("disconnected")

    async def raise_all(self) -> list[HostRaised]:
        results: list[HostRaised] = []

        async def raise_one(link: Link) -> None:
            try:
                if outcome := await link.raise_hooks():
                    results.append(HostRaised(link.host.label, result=outcome))
            except (LinkFailure, RoostError) as error:
                results.append(HostRaised(link.host.label, error=str(error)))

        async with trio.open_nursery() as nursery:
            for link in self.links.values():
                if link.status.state == "connected":
                    nursery.start_soon(raise_one, link)
        return sorted(results, key=lambda result: result.host)

    def allowed_agents(self) -> list[str]:
        return engine.allowed()

    def link_changed(self, link: Link) -> None:
        if saved := self._saved.get(link.host.id):
            saved.wanted |= link.status.state == "connected"
            self._daemon.changes.unsaved["host", link.host.id] = saved
            self._daemon.commit_and_save()


def _client_name() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (KeyError, OSError):
        return socket.gethostname()
