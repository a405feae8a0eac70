"""What every request passes first: its source, then its login, then its limits."""

import logging
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

import trio
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from roost_protocol import RoostError
from roostd.web import guard_rules
from roostd.web.addresses import Addresses
from roostd.web.login import cookie
from roostd.web.login.store import Device, Logins
from roostd.web.login.visits import Visits
from roostd.web.replies import Refusal, no_devices, too_large, too_slow

log = logging.getLogger(__name__)

# Of any request. A route has a lower limit of its own.
MAX_BODY_BYTES = 32 << 20
BODY_SECONDS = 300
# A client that is cut off while it sends never sees why.
DISCARD_SECONDS = 20


class Exchange:
    """One request and its answer. It holds the body to its limits, and adds our headers."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, tasks: trio.Nursery) -> None:
        self.scope, self._receive, self._send, self._tasks = scope, receive, send, tasks
        self._received, self._deadline = 0, trio.current_time() + BODY_SECONDS
        self._has_body = scope["method"] not in guard_rules.READING
        self._started = self._ended = False
        self.on_stream: Callable[[], None] = lambda: None

    async def receive(self) -> Message:
        if not self._has_body:
            return await self._receive()
        with trio.move_on_at(self._deadline):
            message = await self._receive()
            self._has_body = message.get("more_body", False)
            self._received += len(message.get("body", b""))
            if self._received > MAX_BODY_BYTES:
                raise too_large(MAX_BODY_BYTES)
            return message
        raise too_slow()

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            with trio.move_on_after(DISCARD_SECONDS), suppress(Refusal):
                while self._has_body and message["status"] != HTTPStatus.REQUEST_TIMEOUT:
                    await self.receive()
            is_api, headers = guard_rules.is_api(self.scope["path"]), MutableHeaders(scope=message)
            headers.update(guard_rules.API_ANSWER if is_api else guard_rules.FILE_ANSWER)
            if headers.get("content-type", "").startswith("text/event-stream"):
                self.on_stream()
            self._started = True
        elif not message.get("more_body"):
            self._ended = True
            self._tasks.start_soon(self._discard)
        # Hypercorn cannot go on from the middle of a send.
        with trio.CancelScope(shield=True):
            await self._send(message)
        await trio.lowlevel.checkpoint_if_cancelled()

    async def refuse(self, refusal: Refusal) -> None:
        """An answer that has begun can only be ended."""
        if not self._started:
            is_for_a_person = Headers(scope=self.scope).get("accept", "").startswith("text/html")
            answer = refusal.as_text() if is_for_a_person else refusal.response()
            await answer(self.scope, self.receive, self.send)
        elif not self._ended:
            with suppress(Exception):  # It may have promised a length.
                await self.send({"type": "http.response.body"})

    async def _discard(self) -> None:
        """Hypercorn 0.18 never ends a request whose unread body has filled its queue."""
        while True:
            await self._receive()


class Guard:
    def __init__(self, app: ASGIApp, addresses: Addresses, logins: Logins, visits: Visits) -> None:
        self._app, self._addresses, self._logins, self._visits = app, addresses, logins, visits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
            return
        async with trio.open_nursery() as tasks:
            exchange = Exchange(scope, receive, send, tasks)
            try:
                await self._admit(exchange)
            except Refusal as refusal:
                await exchange.refuse(refusal)
            except ClientDisconnect:
                await exchange.refuse(too_slow())
            except Exception:
                log.exception("a request for %r failed", scope["path"])
                message = "Something went wrong on the computer. roost web's output says what."
                await exchange.refuse(Refusal(500, "internal", message))
            tasks.cancel_scope.cancel()

    async def _admit(self, exchange: Exchange) -> None:
        scope = exchange.scope
        method, path, headers = scope["method"], scope["path"], Headers(scope=scope)
        connection = scope["state"]["connection"]
        # A proxy uses one for many callers, and a revoked device can keep its own open.
        connection.is_paired = False
        guard_rules.check_source(self._addresses, method, path, headers)
        if not guard_rules.is_api(path) or path == "/api/pair":
            await self._app(scope, exchange.receive, exchange.send)
            return
        device = self._device(headers)
        connection.is_paired = True
        if device.read_only and not guard_rules.is_open_to_read_only(method, path):
            raise Refusal(403, "read-only", "This device was paired to look, not to act.")
        with self._visits.of(device.id) as visit:
            scope["state"].update(device=device, visit=visit)
            exchange.on_stream = lambda: self._visits.note_stream(visit)
            await self._app(scope, exchange.receive, exchange.send)
        if visit.scope.cancelled_caught:
            raise _not_paired()

    def _device(self, headers: Headers) -> Device:
        tokens = cookie.tokens_in(headers)
        try:
            device = self._logins.device_with(tokens) if tokens else None
        except RoostError:
            raise no_devices() from None
        if not device:
            raise _not_paired()
        return device


def _not_paired() -> Refusal:
    return Refusal(401, "not-paired", "This device is not paired. Run “roost web pair” for a code.")
