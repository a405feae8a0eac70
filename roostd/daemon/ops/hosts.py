"""Ops on SSH hosts."""

from roost_protocol.ops import hosts as ops
from roost_protocol.ops.table import Empty
from roost_remote.transport import Login
from roostd.daemon.connection import Connection
from roostd.daemon.ops.registry import DONE, handler


@handler
def add(connection: Connection, params: ops.HostAdd) -> ops.HostResult:
    return ops.HostResult(connection.daemon.fleet.add(params.label, params.target).host)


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
