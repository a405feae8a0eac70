"""How a handler reads a request, answers it and refuses it."""

from collections.abc import Mapping
from typing import TypeVar

import msgspec
import trio
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

T = TypeVar("T")

MAX_JSON_BYTES = 1 << 20
JSON_SECONDS = 30


class Refusal(Exception):
    """`message` is plain words for a person on a phone."""

    def __init__(
        self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.code, self.message, self.headers = status, code, message, headers

    def response(self) -> Response:
        answer = reply({"error": {"code": self.code, "message": self.message}}, self.status)
        answer.headers.update(self.headers or {})
        return answer

    def as_text(self) -> Response:
        return PlainTextResponse(self.message, self.status, self.headers)


def reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def too_large(limit: int) -> Refusal:
    return Refusal(413, "too-large", f"That is too large to send: the most is {limit >> 10} KB.")


def too_slow() -> Refusal:
    return Refusal(408, "too-slow", "That took too long to arrive. Try again.")


def no_devices() -> Refusal:
    message = "The list of devices cannot be read. “roost web devices” says why."
    return Refusal(503, "no-devices", message)


async def body_of(request: Request, shape: type[T], limit: int = MAX_JSON_BYTES) -> T:
    # A form on another site cannot send this type.
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json":
        raise Refusal(415, "not-json", "This request must be sent as application/json.")
    body = bytearray()
    with trio.move_on_after(JSON_SECONDS) as patience:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large(limit)
    if patience.cancelled_caught:
        raise too_slow()
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal(400, "bad-request", f"That request cannot be read: {error}.") from None
