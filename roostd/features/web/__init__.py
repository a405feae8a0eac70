"""Starts the web server with the daemon, and tells a client whether it counts as the user."""

from roostd.daemon.feature import Context
from roostd.features.web.starting import UserCheck, keep_server


def install(context: Context) -> None:
    context.serve(UserCheck())
    context.reactor.loop.spawn(keep_server)
