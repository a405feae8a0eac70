"""Ops on SSH hosts."""

from roost_protocol import RoostError
from roost_protocol.ops import hosts as ops
from roost_protocol.ops.table import Empty
from roost_remote.transport import Login
from roostd.daemon import routing
from roostd.daemon.connection import Connection
from roostd.daemon.login import LoginSession
from roostd.daemon.ops.registry import DONE, handler


@handler
def add(connection: Connection, params: ops.HostAdd) -> ops.HostResult:
    return ops.HostResult(
        connection.daemon.fleet.add(params.label, params.target, params.transport).host
    )


@handler
def remove(connection: Connection, params: ops.HostRemove) -> Empty:
    connection.daemon.fleet.remove(connection.daemon.fleet.find(params.id))
    return DONE


@handler
def list_hosts(connection: Connection, params: ops.HostList) -> ops.Hosts:
    return ops.Hosts([link.host for link in connection.daemon.fleet.links.values()])


@handler
def connect(connection: Connection, params: ops.HostConnect) -> ops.HostMoved:
    link = connection.daemon.fleet.find(params.id)
    connection.daemon.fleet.connect(link, Login(params.auth_sock))
    return ops.HostMoved(link.host, link.status.state)


@handler
def disconnect(connection: Connection, params: ops.HostDisconnect) -> ops.HostMoved:
    link = connection.daemon.fleet.find(params.id)
    connection.daemon.fleet.disconnect(link)
    return ops.HostMoved(link.host, link.status.state)


@handler
def status(connection: Connection, params: ops.HostStatusQuery) -> ops.HostStatuses:
    fleet = connection.daemon.fleet
    links = [fleet.find(params.id)] if params.id else fleet.links.values()
    return ops.HostStatuses([link.status for link in links])


@handler
def login(connection: Connection, params: ops.HostLogin) -> ops.LoginStep:
    link = connection.daemon.fleet.find(params.id)
    session = LoginSession(
        link, params.auth_sock, can_ask=params.can_ask, reinstall=params.reinstall
    )
    connection.login, connection.cleanups["login"] = session, session.abandon
    connection.daemon.fleet.connect(link, session.login)
    return ops.LoginStep()


@handler
async def login_next(connection: Connection, params: ops.HostLoginNext) -> ops.LoginStep:
    if connection.login is None:
        raise RoostError("invalid-param", "call host.login on this connection first")
    if connection.login.has_asked:
        connection.login.answer(params.answer)
    return await connection.login.next_step()


@handler
def dial(connection: Connection, params: ops.HostDial) -> Empty:
    link = routing.link_for(connection, params.id)
    connection.takeover = lambda unread: routing.tunnel(connection, link, unread)
    return DONE


@handler
def list_fleet(connection: Connection, params: ops.FleetList) -> ops.FleetListing:
    daemon = connection.daemon
    links = daemon.fleet.links.values()
    return ops.FleetListing(
        list(daemon.workspace.projects.values()),
        [ops.FleetHost(link.status, not link.connected, link.projects()) for link in links],
    )
