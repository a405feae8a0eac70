"""The asyncssh transport. asyncssh runs in one asyncio thread, and trio gets a socket."""

import asyncio
import functools
import socket
import threading
import warnings
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import trio

from roost_remote.failures import Cause, LinkFailure
from roost_remote.targets import SshTarget
from roost_remote.transport import CONNECT_SECONDS, REMOTE_COMMAND, Login

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It imports ciphers that cryptography has deprecated.
    import asyncssh

COPY_BYTES = 64 * 1024


@functools.cache
def _asyncio_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="ssh", daemon=True).start()
    return loop


@asynccontextmanager
async def open_shell(target: SshTarget, login: Login) -> AsyncIterator[trio.abc.Stream]:
    ours, theirs = socket.socketpair()
    opened: Future[None] = Future()
    settled, token = trio.Event(), trio.lowlevel.current_trio_token()
    opened.add_done_callback(lambda _: token.run_sync_soon(settled.set))
    task = asyncio.run_coroutine_threadsafe(_serve(target, login, theirs, opened), _asyncio_loop())
    try:
        async with trio.SocketStream(trio.socket.from_stdlib_socket(ours)) as stream:
            await settled.wait()
            opened.result()
            yield stream
    finally:
        task.cancel()


async def _serve(target: SshTarget, login: Login, end: socket.socket, opened: Future[None]) -> None:
    reader, writer = await asyncio.open_unix_connection(sock=end)
    connection = None
    try:
        connection = await _connect(target, login)
        shell = await connection.create_process(
            REMOTE_COMMAND, encoding=None, stderr=asyncssh.DEVNULL, request_pty=False
        )
        opened.set_result(None)
        copies = [
            asyncio.create_task(_copy(reader, shell.stdin)),
            asyncio.create_task(_copy(shell.stdout, writer)),
        ]
        try:
            await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for copy in copies:
                copy.cancel()
    except Exception as error:
        if not opened.done():
            opened.set_exception(_explain(target, error))
    finally:
        writer.close()
        if connection:
            connection.abort()


async def _copy(source: Any, sink: Any) -> None:
    with suppress(OSError, asyncssh.Error):
        while data := await source.read(COPY_BYTES):
            sink.write(data)
            await sink.drain()


class _Client(asyncssh.SSHClient):
    refused: tuple[str, str, int, asyncssh.SSHKey] | None = None

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.refused = (host, addr, port, key)  # Called only for a key that is not trusted.
        return False


async def _connect(target: SshTarget, login: Login) -> asyncssh.SSHClientConnection:
    client = _Client()
    given = {"username": target.user, "port": target.port, "agent_path": login.auth_sock}
    try:
        return await asyncssh.connect(
            target.host,
            client_factory=lambda: client,
            connect_timeout=CONNECT_SECONDS,
            **{name: value for name, value in given.items() if value},
        )
    except asyncssh.HostKeyNotVerifiable:
        if client.refused is None:
            raise
    host, addr, port, key = client.refused
    known_hosts = Path("~/.ssh/known_hosts").expanduser()
    name = host if port == 22 else f"[{host}]:{port}"
    if known_hosts.exists() and asyncssh.match_known_hosts(str(known_hosts), host, addr, port)[0]:
        raise LinkFailure(
            Cause.CHANGED_HOST_KEY,
            f"the host key of {name} has changed to {key.get_fingerprint()}, so someone may be "
            f"intercepting the connection; if you expected that, run `ssh-keygen -R '{name}'`",
        )
    raise LinkFailure(
        Cause.UNKNOWN_HOST_KEY,
        f"the host key of {name} ({key.get_fingerprint()}) is not in known_hosts; run "
        f"`{target.command()}` once to check and accept it",
    )


def _explain(target: SshTarget, error: Exception) -> LinkFailure:
    if isinstance(error, LinkFailure):
        return error
    if isinstance(error, asyncssh.PermissionDenied):
        return LinkFailure(
            Cause.AUTH, f"{target.host} refused our keys; check that `{target.command()}` logs in"
        )
    if isinstance(error, ValueError):
        return LinkFailure(Cause.CONFIG, f"cannot use your ssh set-up: {error}")
    return LinkFailure(Cause.TRANSPORT, f"cannot reach {target.host}: {error or 'timed out'}")
