"""The asyncssh transport. asyncssh runs in one asyncio thread, and trio gets a socket."""

import asyncio
import functools
import math
import socket
import threading
import warnings
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import trio

from roost_remote.failures import LinkFailure
from roost_remote.questions import Questions
from roost_remote.ssh_settings import Settings
from roost_remote.transport import REMOTE_COMMAND, Login, QuestionKind

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # It imports ciphers that cryptography has deprecated.
    import asyncssh

    from roost_remote.builtin_forwards import start_forwards
    from roost_remote.builtin_login import Connector, explain

COPY_BYTES = 64 * 1024

# From the asyncio thread: a question, a warning, a failure, or None once the shell is open.
_News = tuple[QuestionKind, str, Future[str | None]] | str | LinkFailure | None


@functools.cache
def _asyncio_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="ssh", daemon=True).start()
    return loop


@asynccontextmanager
async def open_shell(hops: list[Settings], login: Login) -> AsyncIterator[trio.abc.Stream]:
    ours, theirs = socket.socketpair()
    outbox, inbox = trio.open_memory_channel[_News](math.inf)
    token, questions = trio.lowlevel.current_trio_token(), Questions(login)

    def tell(news: _News) -> None:
        with suppress(trio.RunFinishedError):
            token.run_sync_soon(outbox.send_nowait, news)

    task = asyncio.run_coroutine_threadsafe(_serve(hops, login, theirs, tell), _asyncio_loop())
    try:
        async with trio.SocketStream(trio.socket.from_stdlib_socket(ours)) as stream:
            with questions.connect_timeout(hops[-1].target.host):
                while (news := await inbox.receive()) is not None:
                    if isinstance(news, LinkFailure):
                        raise news
                    if isinstance(news, str):
                        login.progress(news)
                        continue
                    kind, text, answer = news
                    with suppress(InvalidStateError):  # The server stopped waiting.
                        answer.set_result(await questions.ask(kind, text))
            yield stream
    finally:
        task.cancel()


async def _serve(
    hops: list[Settings], login: Login, end: socket.socket, tell: Callable[[_News], None]
) -> None:
    async def ask(kind: QuestionKind, text: str) -> str | None:
        answer: Future[str | None] = Future()
        tell((kind, text, answer))
        return await asyncio.wrap_future(answer)

    async with AsyncExitStack() as cleanup:
        try:
            reader, writer = await asyncio.open_unix_connection(sock=end)
            cleanup.callback(writer.close)
            connection = await Connector(login, ask, cleanup).connect(hops)
            await start_forwards(connection, hops[-1], cleanup, tell)
            shell = await connection.create_process(
                REMOTE_COMMAND, encoding=None, stderr=asyncssh.DEVNULL, request_pty=False
            )
        except Exception as error:
            tell(explain(hops[-1].target, error))
            return
        tell(None)
        copies = [
            asyncio.create_task(_copy(reader, shell.stdin)),
            asyncio.create_task(_copy(shell.stdout, writer)),
        ]
        for copy in copies:
            cleanup.callback(copy.cancel)
        await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)


async def _copy(source: Any, sink: Any) -> None:
    with suppress(OSError, asyncssh.Error):
        while data := await source.read(COPY_BYTES):
            sink.write(data)
            await sink.drain()
