"""`LocalForward` for the asyncssh transport."""

import errno
import logging
import os
import re
from collections.abc import Callable
from contextlib import AsyncExitStack

import asyncssh

from roost_remote.agent_socket import is_listening
from roost_remote.ssh_settings import Settings

log = logging.getLogger(__name__)

# As `ssh -G` prints it. Each end is a socket file, or a port with or without `[host]:`.
_FORWARD = re.compile(
    r"(?:(?:\[(?P<bind>[^\]]*)\]:)?(?P<port>\d+)|(?P<path>.+?)) "
    r"(?:\[(?P<host>[^\]]*)\]:(?P<far_port>\d+)|(?P<far_path>/.*))"
)


async def start_forwards(
    connection: asyncssh.SSHClientConnection,
    settings: Settings,
    cleanup: AsyncExitStack,
    warn: Callable[[str], None],
) -> None:
    """One that cannot listen is passed over, since the user's own `ssh` may well hold its port."""
    for line in settings.every("localforward"):
        try:
            cleanup.callback((await _listen(connection, settings, line)).close)
        except (OSError, ValueError, asyncssh.Error) as error:
            message = f"passing over LocalForward {line}: {error}"
            log.warning("%s: %s", settings.target.host, message)
            warn(message)


async def _listen(
    connection: asyncssh.SSHClientConnection, settings: Settings, line: str
) -> asyncssh.SSHListener:
    if not (ends := _FORWARD.fullmatch(line)):
        raise ValueError("it is of an unknown form")
    host, far_port, far_path = ends["host"], int(ends["far_port"] or 0), ends["far_path"]
    if path := ends["path"]:
        if is_listening(path):  # asyncio would replace it.
            raise OSError(errno.EADDRINUSE, os.strerror(errno.EADDRINUSE))
        if far_path:
            listener = await connection.forward_local_path(path, far_path)
        else:
            listener = await connection.forward_local_path_to_port(path, host, far_port)
        os.chmod(path, 0o777 & ~int(settings.text("streamlocalbindmask", "0177"), 8))
        return listener
    if (bind := ends["bind"]) is None:
        bind = "" if settings.is_on("gatewayports") else "localhost"
    bind, port = "" if bind == "*" else bind, int(ends["port"])
    if far_path:
        return await connection.forward_local_port_to_path(bind, port, far_path)
    return await connection.forward_local_port(bind, port, host, far_port)
