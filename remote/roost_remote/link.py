"""The link to one host: connect, raise its hooks, and stay until it is lost."""

from datetime import UTC, datetime
from typing import Any, Protocol, TypeVar

import trio
from msgspec import structs

from roost_protocol import RoostError
from roost_protocol.limits import SESSION_PROTOCOL
from roost_protocol.ops.session import SessionIdentity
from roost_protocol.ops.tabs import Listing
from roost_protocol.shapes import Host, HostConnection, HostState, HostStatus, WiringOutcome
from roost_remote.conversation import Conversation
from roost_remote.failures import Cause, LinkFailure
from roost_remote.route import Route, open_route
from roost_remote.transport import Login

T = TypeVar("T")

REPLY_SECONDS = 15


class Owner(Protocol):
    """The daemon that holds the link."""

    client_name: str

    def allowed_agents(self) -> list[str]: ...
    def link_changed(self, link: "Link") -> None: ...


class Link:
    def __init__(self, host: Host, owner: Owner) -> None:
        self.host = host
        self.status = HostStatus(*structs.astuple(host), generation=0, state="disconnected")
        self._owner = owner
        self._route: Route | None = None

    def move_to(self, state: HostState, failure: LinkFailure | None = None) -> None:
        status = self.status
        status.state, status.last_connected = state, self.host.last_connected
        status.reason = failure.reason if failure else None
        status.detail = failure.cause if failure else None
        self._owner.link_changed(self)

    async def run(self, login: Login) -> None:
        self.status.generation += 1
        try:
            async with open_route(self.host, login, start=True) as route:
                failure = await self._stay(route)
        except LinkFailure as error:
            failure = error
        self.move_to("needs-restart" if failure.cause is Cause.VERSION else "disconnected", failure)

    async def call(self, op: str, shape: type[T], /, **params: Any) -> T:
        if self._route is None:
            raise LinkFailure(Cause.TRANSPORT, self.status.reason or "it is not connected")
        with trio.move_on_after(REPLY_SECONDS):
            async with await self._route.dial() as stream:
                return await Conversation(stream).call(op, shape, **params)
        raise LinkFailure(Cause.NO_SESSION, f"the host did not answer {op} in {REPLY_SECONDS} s")

    async def raise_hooks(self) -> WiringOutcome | None:
        """Send our allow-list. A client that is off or unanswered has none, and sends nothing."""
        if not (agents := self._owner.allowed_agents()):
            return None
        return await self.call(
            "session.set_agent_hooks", WiringOutcome, agents=agents, client=self._owner.client_name
        )

    async def _stay(self, route: Route) -> LinkFailure:
        self._route = route
        async with trio.open_nursery() as nursery:

            async def greet() -> None:
                try:
                    await self._greet()
                except (LinkFailure, RoostError) as error:
                    failures.append(
                        LinkFailure(getattr(error, "cause", Cause.PROTOCOL), str(error))
                    )
                    nursery.cancel_scope.cancel()

            failures: list[LinkFailure] = []
            nursery.start_soon(greet)
            failures.append(await route.carry())
        self._route = None
        return failures[0]

    async def _greet(self) -> None:
        identity = await self.call("session.identify", SessionIdentity)
        if identity.session_protocol != SESSION_PROTOCOL:
            raise LinkFailure(Cause.VERSION, "the host speaks another protocol: upgrade the older")
        listing = await self.call("tab.list", Listing)
        self.status.tabs = sum(len(project.tabs) for project in listing.projects)
        self.status.agent_hooks = await self.raise_hooks()
        self.status.connect = HostConnection(identity.session_id, False, False)
        self.host.last_connected = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        self.move_to("connected")
