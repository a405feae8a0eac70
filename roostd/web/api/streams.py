"""A response of server-sent events, which ends when its reader goes away."""

import time
from collections.abc import Awaitable, Callable

import trio
from msgspec import json
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from roost_protocol.client import Json

BEAT_SECONDS = 20.0

Emit = Callable[[str, Json], Awaitable[None]]


class EventStream(Response):
    def __init__(self, produce: Callable[[Emit], Awaitable[None]]) -> None:
        self._produce, self.status_code = produce, 200
        self.init_headers({"content-type": "text/event-stream"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writing = trio.Lock()

        async def write(message: Message) -> None:
            async with writing:
                await send(message)

        async def emit(name: str, data: Json) -> None:
            body = b"event: %s\ndata: %s\n\n" % (name.encode(), json.encode(data))
            await write({"type": "http.response.body", "body": body, "more_body": True})

        async def beat() -> None:
            while True:
                await trio.sleep(BEAT_SECONDS)
                await emit("beat", {"now": time.time()})

        async def end_with_reader() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            nursery.cancel_scope.cancel()

        await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        async with trio.open_nursery() as nursery:
            nursery.start_soon(beat)
            nursery.start_soon(end_with_reader)
            await self._produce(emit)
            await write({"type": "http.response.body", "body": b""})
            nursery.cancel_scope.cancel()
