"""Joins the routes and their tasks, behind the guard."""

import mimetypes
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from starlette.exceptions import HTTPException
from starlette.middleware.exceptions import ExceptionMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from roostd.web.addresses import Addresses
from roostd.web.api import Api
from roostd.web.daemon import Daemon
from roostd.web.guard import Guard
from roostd.web.login import routes as login
from roostd.web.login.store import Logins
from roostd.web.login.visits import Visits
from roostd.web.push import routes as push
from roostd.web.push import worker
from roostd.web.push.pusher import Pusher
from roostd.web.replies import Refusal

Task = Callable[[], Awaitable[object]]

STATIC = Path(__file__).with_name("static")
AT_THE_ROOT = {
    "/": "index.html",
    "/manifest.webmanifest": "manifest.webmanifest",
}
# A system's own table may say otherwise, and under `nosniff` a browser believes it.
TYPES = {".js": "text/javascript", ".css": "text/css", ".webmanifest": "application/manifest+json"}


def build(socket: str, folder: Path, addresses: Addresses) -> tuple[ASGIApp, list[Task]]:
    """`socket` is the daemon's, and `folder` is private to the server."""
    logins = Logins(folder)
    visits = Visits(logins)
    routes: list[BaseRoute] = [*login.routes(logins), *_files()]
    tasks: list[Task] = [visits.run]

    api = Api(Daemon(socket), folder)
    visits.followers.append(api.keep_only)
    routes += api.routes()
    tasks.append(api.run)

    pusher = Pusher(Daemon(socket), folder)
    visits.followers.append(pusher.keep_only)
    routes += [*push.routes(pusher), Route("/sw.js", worker.serve)]
    tasks.append(pusher.run)

    router = Router(routes, redirect_slashes=False, default=_nothing_there)
    app = ExceptionMiddleware(router, {HTTPException: _in_our_words})
    return Guard(app, addresses, logins, visits), tasks


def _files() -> list[BaseRoute]:
    for suffix, kind in TYPES.items():
        mimetypes.add_type(kind, suffix)
    files = StaticFiles(directory=STATIC, check_dir=False)

    async def send_file(name: str, request: Request) -> Response:
        return await files.get_response(name, request.scope)

    at_the_root = [Route(path, partial(send_file, name)) for path, name in AT_THE_ROOT.items()]
    return [*at_the_root, Mount("/static", files)]


async def _nothing_there(scope: Scope, receive: Receive, send: Send) -> None:
    raise HTTPException(404)


async def _in_our_words(request: Request, error: Exception) -> Response:
    status = error.status_code if isinstance(error, HTTPException) else 404
    return Refusal(status, "not-found", "There is nothing like that here.").response()
