"""The link to one host: connect, raise its hooks, mirror its tabs, and come back when lost.

There are two levels. The route is the SSH connection. Over it we follow the host's daemon, which
may restart without costing us the route, and so without another login.
"""

import logging
import random
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn, Protocol, TypeVar

import trio
from msgspec import convert, structs, to_builtins

from roost_protocol import RoostError
from roost_protocol.events import Event
from roost_protocol.limits import SESSION_PROTOCOL
from roost_protocol.mirror import Mirror
from roost_protocol.ops.session import SessionIdentity, Subscribed
from roost_protocol.ops.tabs import Listing
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import (
    Host,
    HostConnection,
    HostState,
    HostStatus,
    InboxItem,
    Project,
    Retry,
    Row,
    Tab,
    WiringError,
    WiringOutcome,
)
from roost_protocol.times import timestamp
from roost_remote import retry
from roost_remote.agent_socket import choose_agent
from roost_remote.conversation import Conversation
from roost_remote.failures import Cause, LinkFailure
from roost_remote.heartbeat import watch_for_a_hang
from roost_remote.route import Route, open_route
from roost_remote.transport import Login
from roost_remote.untrusted import (
    admit_event,
    admit_items,
    admit_projects,
    admit_rows,
    read,
    read_batch,
)

log = logging.getLogger(__name__)

T = TypeVar("T")

REPLY_SECONDS = 15
RESTART_POLL_SECONDS = 0.1
AGENT_POLL_SECONDS = 2
# A daemon that crashed is back within seconds. After these tries, we log in again to start it.
TRIES_OVER_ONE_ROUTE = 3
# A link that lasts this long starts its backoff afresh.
STABLE_SECONDS = 5
# A host may use this share of the daemon's time, and this many seconds of it in a burst.
MAX_CPU_SHARE = 0.2
MAX_CPU_BURST_SECONDS = 2.0
MAX_BATCH_BYTES = 8 * 1024 * 1024


class Owner(Protocol):
    """The daemon that holds the link."""

    client_name: str

    def allowed_agents(self) -> list[str]: ...
    def link_changed(self, link: "Link") -> None: ...
    def link_heard(self, link: "Link", events: list[Event]) -> None: ...


class Link:
    def __init__(self, host: Host, owner: Owner) -> None:
        self.host = host
        self.status = HostStatus(*structs.astuple(host), generation=0, state="disconnected")
        self.mirror = Mirror()
        # It has been connected, so it is tried again for as long as the user wants it.
        self.persists = False
        self._owner = owner
        self._route: Route | None = None
        self._attempt = 0
        self._stopped_on_purpose = False
        self._just_installed = False

    @property
    def connected(self) -> bool:
        return self.status.state == "connected"

    def projects(self) -> list[Project]:
        return convert(self.mirror.projects, list[Project])

    def rows(self) -> list[Row]:
        return convert(list(self.mirror.rows.values()), list[Row])

    def items(self) -> list[InboxItem]:
        return convert(list(self.mirror.items[LOCAL].values()), list[InboxItem])

    def tab(self, tab_id: str) -> Tab | None:
        if row := self.mirror.rows.get(tab_id):
            return convert(row, Row)
        return convert(tab, Tab) if (tab := self.mirror.tabs.get(tab_id)) else None

    def move_to(
        self, state: HostState, failure: LinkFailure | None = None, wait: float | None = None
    ) -> None:
        status = self.status
        status.state, status.last_connected = state, self.host.last_connected
        status.tabs = len(self.mirror.tabs)
        status.reason = failure.reason if failure else None
        status.detail = failure.cause.value if failure else None
        status.retry = Retry(int(wait * 1000), self._attempt, timestamp()) if wait else None
        self._owner.link_changed(self)

    async def run(self, login: Login) -> None:
        self._attempt, self._stopped_on_purpose = 0, False
        find_agent = partial(choose_agent, login.auth_sock, login.lent_at)
        while True:
            login.auth_sock = find_agent()
            self.status.generation += 1
            self._just_installed = login.reinstall
            try:
                async with open_route(
                    self.host, login, self._note_choice, start=not self._stopped_on_purpose
                ) as route:
                    failure = await self._use(route)
            except LinkFailure as error:
                failure = error
            except Exception as error:
                log.exception("the link to %s failed", self.host.label)
                failure = LinkFailure(Cause.PROTOCOL, f"internal error: {error!r}")
            if (wait := self._show_failure(failure)) is None:
                return
            with trio.move_on_after(wait):
                if failure.cause is not Cause.AUTH:
                    await trio.sleep_forever()
                await _wait_for_another_agent(find_agent, login.auth_sock)
            login = Login()  # Nobody is there to ask next time.

    def _note_choice(self, needed_for: str | None) -> None:
        self.status.openssh_for = needed_for

    async def dial(self) -> trio.abc.Stream:
        if self._route is None:
            raise LinkFailure(Cause.TRANSPORT, self.status.reason or "it is not connected")
        return await self._route.dial()

    async def call(self, op: str, shape: type[T], /, **params: Any) -> T:
        with trio.move_on_after(REPLY_SECONDS):
            async with await self.dial() as stream:
                return read(await Conversation(stream).call(op, object, **params), shape)
        raise LinkFailure(Cause.NO_SESSION, f"the host did not answer {op} in {REPLY_SECONDS} s")

    async def raise_hooks(self) -> WiringOutcome | None:
        """Send our allow-list. A client that is off or unanswered has none, and sends nothing."""
        if not (agents := self._owner.allowed_agents()):
            return None
        client = self._owner.client_name
        return await self.call(
            "session.set_agent_hooks", WiringOutcome, agents=agents, client=client
        )

    def _show_failure(self, failure: LinkFailure) -> float | None:
        """Returns the seconds until the next try, or None if there is to be none."""
        self._attempt += 1
        wait = retry.delay(failure.cause, self._attempt, random.random()) if self.persists else None
        state: HostState = "needs-restart" if failure.cause is Cause.VERSION else "disconnected"
        if self._stopped_on_purpose and failure.cause is Cause.NO_SESSION:
            state, failure = "stopped", LinkFailure(failure.cause, "its daemon was stopped")
        self.move_to(state, failure, wait)
        return wait

    async def _use(self, route: Route) -> LinkFailure:
        failures: list[LinkFailure] = []

        async def carry() -> None:
            failures.append(await route.carry())
            nursery.cancel_scope.cancel()

        self._route = route
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(carry)
                failures.append(await self._follow_through_restarts())
                nursery.cancel_scope.cancel()
        finally:
            if self._route is route:
                self._route = None
        return failures[0]

    async def _follow_through_restarts(self) -> LinkFailure:
        misses = 0
        while True:
            began = trio.current_time()
            try:
                await self._follow()
            except LinkFailure as error:
                failure = error
            except RoostError as error:
                leaving = error.code == "shutting-down"
                failure = LinkFailure(Cause.NO_SESSION if leaving else Cause.PROTOCOL, str(error))
            await trio.lowlevel.checkpoint()  # If the route has failed, that is the real cause.
            misses = 0 if trio.current_time() - began > STABLE_SECONDS else misses + 1
            waits = misses <= TRIES_OVER_ONE_ROUTE or self._stopped_on_purpose
            if failure.cause is not Cause.NO_SESSION or not self.persists or not waits:
                return failure
            await trio.sleep(self._show_failure(failure) or 0)

    async def _restart_outdated(self, old: SessionIdentity) -> SessionIdentity:
        """Restart the host's daemon into the build just installed, and wait for the new one."""
        await self.call("session.restart", object)
        with trio.move_on_after(REPLY_SECONDS):
            while True:
                await trio.sleep(RESTART_POLL_SECONDS)
                with suppress(LinkFailure, RoostError):
                    identity = await self.call("session.identify", SessionIdentity)
                    if identity.session_protocol != old.session_protocol:
                        return identity
        raise LinkFailure(Cause.NO_SESSION, "its daemon did not come back as the new build")

    async def _follow(self) -> NoReturn:
        identity = await self.call("session.identify", SessionIdentity)
        just_installed, self._just_installed = self._just_installed, False
        if just_installed and identity.session_protocol < SESSION_PROTOCOL:
            identity = await self._restart_outdated(identity)
        self.status.app_version = identity.app_version
        if (theirs := identity.session_protocol) != SESSION_PROTOCOL:
            fix = f"run `roost host update {self.host.label}`"
            raise LinkFailure(
                Cause.VERSION,
                f"it speaks session protocol {theirs} and we speak {SESSION_PROTOCOL}: "
                + (fix if theirs < SESSION_PROTOCOL else "upgrade roostd on this machine"),
            )
        try:
            self.status.agent_hooks = await self.raise_hooks()
        except RoostError as error:
            self.status.agent_hooks = WiringOutcome(errors=[WiringError("hooks", error.message)])
        async with await self.dial() as stream:
            feed = Conversation(stream, MAX_BATCH_BYTES)
            with trio.move_on_after(REPLY_SECONDS) as waited:
                revision = (await feed.call("events.subscribe", Subscribed)).revision
            if waited.cancelled_caught:
                raise LinkFailure(Cause.NO_SESSION, "the host did not answer events.subscribe")
            listing = await self.call("tab.list", Listing)
            admit_projects(Mirror(), listing.projects)
            admit_rows(Mirror(), listing.rows)
            admit_items(Mirror(), listing.inbox)
            self.mirror = Mirror(to_builtins(listing))
            self.status.connect = HostConnection(identity.session_id, False, False)
            self.status.payload_kind, self.host.last_connected = "vt", timestamp()
            self.persists, self._stopped_on_purpose = True, False
            self.move_to("connected")
            raise await self._mirror_until_lost(feed, revision, listing.revision)

    async def _mirror_until_lost(
        self, feed: Conversation, revision: int, listed_at: int
    ) -> LinkFailure:
        failure = LinkFailure(Cause.NO_SESSION, "its daemon is not answering: is it suspended?")

        async def watch() -> None:
            # The route is kept meanwhile, since another login would find the same daemon.
            await watch_for_a_hang(self.dial, partial(self.move_to, "disconnected", failure))
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            try:
                await self._mirror_events(feed, revision, listed_at)
            except LinkFailure as error:
                failure = error
            nursery.cancel_scope.cancel()
        return failure

    async def _mirror_events(self, feed: Conversation, revision: int, listed_at: int) -> NoReturn:
        began = counted_at = time.monotonic()
        allowance = MAX_CPU_BURST_SECONDS
        try:
            while True:
                line = await feed.next_line()
                now = time.monotonic()
                allowance = min(
                    allowance + (now - counted_at) * MAX_CPU_SHARE, MAX_CPU_BURST_SECONDS
                )
                number, events = read_batch(line)
                if number is None:
                    self._stopped_on_purpose = events[0].data.reason == "stop"
                    raise LinkFailure(Cause.NO_SESSION, "its daemon is restarting")
                if number != (revision := revision + 1):
                    raise LinkFailure(Cause.PROTOCOL, f"the host skipped revision {revision}")
                if revision > listed_at:
                    for event in events:
                        admit_event(self.mirror, event.data)
                        self.mirror.apply(to_builtins(event), time.time())
                    self.status.tabs = len(self.mirror.tabs)
                    self._owner.link_heard(self, events)
                allowance, counted_at = allowance - (time.monotonic() - now), now
                if allowance < 0:
                    raise LinkFailure(Cause.PROTOCOL, "the host flooded us with events")
        finally:
            if time.monotonic() - began > STABLE_SECONDS:
                self._attempt = 0


async def _wait_for_another_agent(find: Callable[[], str | None], refused: str | None) -> None:
    """A new agent may hold the key, so it is worth a try before the long wait is over."""
    while True:
        await trio.sleep(AGENT_POLL_SECONDS)
        if find() not in (None, refused):
            return
