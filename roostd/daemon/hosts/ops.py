"""Ops on SSH hosts."""

from roost_protocol import RoostError
from roost_protocol.ops import hosts as ops
from roost_protocol.ops.dialogs import ClientMarkAgent
from roost_protocol.ops.table import Empty
from roost_remote.transport import Login
from roostd.core import seats
from roostd.daemon.hosts import routing
from roostd.daemon.hosts.fleet import Fleet
from roostd.daemon.hosts.login import LoginSession
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.connection import Connection
from roostd.daemon.server.ops import DONE, handler


class HostOps:
    def __init__(self, reactor: Reactor, fleet: Fleet) -> None:
        self._reactor, self._fleet = reactor, fleet
        self._logins: dict[Connection, LoginSession] = {}

    @handler
    def add(self, params: ops.HostAdd) -> ops.HostResult:
        return ops.HostResult(self._fleet.add(params.label, params.target, params.transport).host)

    @handler
    def remove(self, params: ops.HostRemove) -> Empty:
        self._fleet.remove(self._fleet.find(params.id))
        return DONE

    @handler
    def list_hosts(self, params: ops.HostList) -> ops.Hosts:
        return ops.Hosts([link.host for link in self._fleet.links.values()])

    @handler
    def connect(self, params: ops.HostConnect) -> ops.HostMoved:
        link = self._fleet.find(params.id)
        self._fleet.connect(link, Login(params.auth_sock))
        return ops.HostMoved(link.host, link.status.state)

    @handler
    def disconnect(self, params: ops.HostDisconnect) -> ops.HostMoved:
        link = self._fleet.find(params.id)
        self._fleet.disconnect(link)
        return ops.HostMoved(link.host, link.status.state)

    @handler
    def status(self, params: ops.HostStatusQuery) -> ops.HostStatuses:
        links = [self._fleet.find(params.id)] if params.id else self._fleet.links.values()
        return ops.HostStatuses([link.status for link in links])

    @handler
    def login(self, params: ops.HostLogin, caller: Connection) -> ops.LoginStep:
        link = self._fleet.find(params.id)
        session = LoginSession(
            link, params.auth_sock, can_ask=params.can_ask, reinstall=params.reinstall
        )
        self._logins[caller] = session
        caller.cleanups["login"] = lambda: self._logins.pop(caller).abandon()
        self._fleet.connect(link, session.login)
        return ops.LoginStep()

    @handler
    async def login_next(self, params: ops.HostLoginNext, caller: Connection) -> ops.LoginStep:
        if (session := self._logins.get(caller)) is None:
            raise RoostError("invalid-param", "call host.login on this connection first")
        if session.has_asked:
            session.answer(params.answer)
        return await session.next_step()

    @handler
    def dial(self, params: ops.HostDial, caller: Connection) -> Empty:
        link = routing.link_for(self._fleet, caller, params.id)
        routing.tunnel(self._reactor.loop, caller, link, b"", is_agents=bool(caller.agent_above()))
        return DONE

    @handler
    def mark_agent(self, params: ClientMarkAgent, caller: Connection) -> Empty:
        caller.become_agents()
        return DONE

    @handler
    def list_fleet(self, params: ops.FleetList) -> ops.FleetListing:
        links = self._fleet.links.values()
        return ops.FleetListing(
            list(self._reactor.workspace.projects.values()),
            [
                ops.FleetHost(
                    link.status, not link.connected, link.projects(), link.rows(), link.items()
                )
                for link in links
            ],
            seats.rows(self._reactor.workspace),
            list(self._reactor.workspace.inbox.values()),
        )
