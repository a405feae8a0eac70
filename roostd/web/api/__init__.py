"""What the page may read and do. It is a short fixed list, and never the wire."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import trio
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from roost_protocol import RoostError
from roostd.web.api import refusals
from roostd.web.api.actions import Actions
from roostd.web.api.board import Board
from roostd.web.api.following import follow
from roostd.web.api.once import Once
from roostd.web.api.reading import Reading
from roostd.web.api.spawns import Spawns
from roostd.web.api.watching import Watching
from roostd.web.daemon import Daemon

Handler = Callable[[Request], Awaitable[Response]]


class Api:
    def __init__(self, daemon: Daemon, folder: Path) -> None:
        self._daemon, self._board, self._once = daemon, Board(), Once()
        self._spawns = Spawns(folder / "spawns.json")

    def routes(self) -> list[Route]:
        reading, watching = Reading(self._daemon, self._board), Watching(self._daemon, self._board)
        actions = Actions(self._daemon, self._board, self._once, self._spawns)
        gets: list[Handler] = [watching.events, watching.screen, reading.item, reading.replies]
        gets += [reading.diff, reading.choices]
        posts: list[Handler] = [actions.answer, actions.prompt, actions.key, actions.interrupt]
        posts += [actions.seen, actions.resume, actions.spawn, actions.photo]
        return [*(_route("GET", it) for it in gets), *(_route("POST", it) for it in posts)]

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(follow, self._daemon, self._board)
            nursery.start_soon(self._board.keep_publishing)
            nursery.start_soon(self._once.run)

    def keep_only(self, paired: set[str]) -> None:
        """A device that was revoked has no more say, so its waiting prompts are dropped."""
        self._once.keep_only(paired)


def _route(method: str, handler: Handler) -> Route:
    async def endpoint(request: Request) -> Response:
        try:
            return await handler(request)
        except RoostError as error:
            raise refusals.of(error) from None

    return Route(f"/api/{handler.__name__}", endpoint, methods=[method])
