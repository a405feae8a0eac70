"""What the page asks about its own device's pushes."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from roost_protocol.ops.push import Push
from roostd.web.push.delivery import NotDelivered, allowed_service
from roostd.web.push.encryption import reader_of
from roostd.web.push.pusher import Pusher
from roostd.web.push.subscriptions import Subscription
from roostd.web.replies import Refusal, body_of, reply

UNKNOWN_SERVICE = (
    "This browser's push service is not one that roost knows. If you trust it, add its name to "
    "web-push-services in config.conf."
)


class Keys(Struct):
    p256dh: str
    auth: str


class Subscribe(Struct):
    endpoint: str
    keys: Keys


def routes(pusher: Pusher) -> list[Route]:
    async def state(request: Request) -> Response:
        with _on_disk():
            key = pusher.signer.public_key
        known = pusher.subscriptions.by_device.get(request.state.device.id)
        return reply({"key": key, "subscribed": known is not None and known.server_key == key})

    async def subscribe(request: Request) -> Response:
        given = await body_of(request, Subscribe)
        if allowed_service(given.endpoint) is None:
            raise Refusal(400, "unknown-service", UNKNOWN_SERVICE)
        try:
            reader_of(given.keys.p256dh, given.keys.auth)
        except ValueError:
            message = "This browser gave keys that cannot be used. Turn pushes on again."
            raise Refusal(400, "invalid-keys", message) from None
        with _on_disk():
            key = pusher.signer.public_key
            new = Subscription(given.endpoint, given.keys.p256dh, given.keys.auth, key)
            pusher.subscriptions.put(request.state.device.id, new)
        return await state(request)

    async def unsubscribe(request: Request) -> Response:
        pusher.forget(request.state.device.id)
        return reply({"subscribed": False})

    async def test(request: Request) -> Response:
        push = Push("roost test", "Pushes reach you here.", "", "high", secrets.token_hex(16))
        try:
            await pusher.send(request.state.device.id, push)
        except NotDelivered as error:
            # Not 502, which the page would take for a proxy's word that we are down.
            raise Refusal(
                409, "not-subscribed" if error.is_gone else "push-failed", str(error)
            ) from None
        return reply({})

    return [
        Route("/api/push", state),
        Route("/api/push/subscribe", subscribe, methods=["POST"]),
        Route("/api/push/unsubscribe", unsubscribe, methods=["POST"]),
        Route("/api/push/test", test, methods=["POST"]),
    ]


@contextmanager
def _on_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"The computer cannot keep its push settings: {error.strerror}."
        raise Refusal(507, "not-saved", message) from None
