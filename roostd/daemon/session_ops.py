"""Ops on the daemon itself, and on a client's connection to it."""

import os
import secrets
from pathlib import Path

from roost_protocol import RoostError
from roost_protocol.limits import PROTOCOL_VERSION, SESSION_PROTOCOL
from roost_protocol.ops import session as ops
from roost_protocol.ops.table import Empty
from roost_protocol.times import timestamp
from roostd import __version__
from roostd.daemon.reactor import Reactor
from roostd.daemon.server.connection import Connection
from roostd.daemon.server.ops import DONE, OpTable, handler
from roostd.terminal.screen import BUILD


class SessionOps:
    def __init__(self, reactor: Reactor, table: OpTable, socket_path: Path) -> None:
        self._reactor, self._served, self._socket_path = reactor, table.handlers, socket_path
        self.session_id, self._started_at = secrets.token_hex(13).upper(), timestamp()

    @handler
    def identify(self, params: ops.Identify) -> ops.Identity:
        selection = self._reactor.workspace.selection
        return ops.Identity(
            socket_path=str(self._socket_path),
            pid=os.getpid(),
            active_project_id=selection.project_id,
            active_tab_id=selection.tab_id,
            app_label="roostd",
            app_id="roostd.daemon",
            ui_version=__version__,
            protocol_version=PROTOCOL_VERSION,
            ops=list(self._served),
            fields={
                name: list(it.op.params.__struct_fields__) for name, it in self._served.items()
            },
            persist_error=self._reactor.saver.error,
        )

    @handler
    def identify_session(self, params: ops.SessionIdentify) -> ops.SessionIdentity:
        return ops.SessionIdentity(
            app_version=__version__,
            session_protocol=SESSION_PROTOCOL,
            payload_kinds=["vt"],
            libghostty_build=BUILD,
            session_id=self.session_id,
            started_at=self._started_at,
            ops=list(self._served),
            persist_error=self._reactor.saver.error,
        )

    @handler
    def mark_remote(self, params: ops.ClientMarkRemote, caller: Connection) -> Empty:
        caller.become_remote()
        caller.bridge_python = params.python
        return DONE

    @handler
    def subscribe(self, params: ops.EventsSubscribe, caller: Connection) -> ops.Subscribed:
        reactor, channel = self._reactor, caller.channel
        bus = reactor.merged if params.all_hosts else reactor.bus
        if params.all_hosts and params.from_revision is not None:
            raise RoostError(
                "invalid-param", "a stream of all hosts cannot resume: call fleet.list"
            )
        if reactor.stopping:
            raise RoostError("shutting-down", "the daemon is stopping")
        if params.tab_id_filter != "0":
            raise RoostError("invalid-param", 'tab_id_filter must be "0": filter in the client')
        if params.from_revision is not None and params.session_id is None:
            raise RoostError("invalid-param", "from_revision needs the session_id that it is from")
        if params.session_id not in (None, self.session_id):
            raise RoostError("session-mismatch", "the daemon has restarted: subscribe afresh")
        revision = bus.revision if params.from_revision is None else params.from_revision
        missed = bus.since(revision)
        caught_up_to = bus.revision

        def stream(unread: bytes) -> None:
            channel.on_data = lambda _: None
            channel.write(missed + bus.since(caught_up_to))
            if not channel.closed:
                bus.subscribe(channel)
                caller.cleanups["events"] = lambda: bus.unsubscribe(channel)

        caller.takeover = stream
        return ops.Subscribed(revision, self.session_id)
