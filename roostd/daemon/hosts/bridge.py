"""`roostd client-bridge`: this machine's daemon on stdin and stdout, for a client over SSH."""

import os
import sys
from contextlib import suppress

import trio
from msgspec import json

from roost_protocol import paths
from roost_remote.host_shell import BRIDGE_READY
from roost_remote.mux import STREAM_ERRORS, Mux, MuxStream, splice
from roostd.system import launch, ssh_agent, state_files
from roostd.terminal.environment import LOGIN_SHELLS

MARK_REMOTE = {"id": "0", "op": "client.mark_remote", "params": {"python": sys.executable}}


def run_bridge(*, start: bool, mux: bool) -> int:
    if os.environ.get("SSH_AUTH_SOCK"):
        state_files.prepare()
        # It came with this login. A probe would open a channel back to the client.
        ssh_agent.publish(known_live=True)
    if start:
        launch.start_daemon({LOGIN_SHELLS: "1"})
    if not mux and not launch.is_running():
        print("client-bridge: no session; run `roostctl session start` here", file=sys.stderr)
        return 1
    trio.run(_serve_many if mux else _serve_one)
    return 0


def _stdio() -> trio.StapledStream[trio.lowlevel.FdStream, trio.lowlevel.FdStream]:
    return trio.StapledStream(trio.lowlevel.FdStream(1), trio.lowlevel.FdStream(0))


async def _dial() -> trio.SocketStream:
    daemon = await trio.open_unix_socket(paths.own_socket())
    await daemon.send_all(json.encode(MARK_REMOTE) + b"\n")
    while (data := await daemon.receive_some()) and not data.endswith(b"\n"):
        pass
    return daemon


async def _serve_one() -> None:
    stdio, daemon = _stdio(), await _dial()

    async def send_requests() -> None:
        with suppress(*STREAM_ERRORS):
            async for data in stdio:
                await daemon.send_all(data)
            await daemon.send_eof()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(send_requests)
        with suppress(*STREAM_ERRORS):
            async for data in daemon:
                await stdio.send_all(data)
        nursery.cancel_scope.cancel()


async def _serve_many() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # It shares the channel with the frames.
    stdio = _stdio()
    await stdio.send_all(BRIDGE_READY)

    async def serve(stream: MuxStream) -> None:
        async with stream:
            with suppress(*STREAM_ERRORS):
                await splice(stream, await _dial())

    async with trio.open_nursery() as nursery:
        await Mux(stdio, lambda stream: nursery.start_soon(serve, stream)).run()
        nursery.cancel_scope.cancel()
