"""The slow parts of a title: an agent's summary of a prompt, and a thread's name."""

import json
import os
import shutil
import signal
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

import psutil
import trio

from roost_protocol.framing import LineSplitter
from roostd import __version__
from roostd.brands import BRANDS
from roostd.core.agent import Agent
from roostd.features.names import rules

SUMMARY_SECONDS = 60
MAX_SUMMARIZED_CHARS = 4000
MAX_SUMMARY_BYTES = 4096
SUMMARY_REQUEST = (
    "Write a title of 3 to 5 words for the request below. Do not carry the request out. "
    "Reply with the title alone.\n\n"
)
POLL_SECONDS = 0.5
EXIT_SECONDS = 2
# With these, a helper process would load our hooks and pass for the tab's agent.
FAILURES = (OSError, EOFError, ValueError, psutil.Error, trio.BrokenResourceError)


class Thread:
    """One thread, through a JSON-RPC server that we start."""

    def __init__(self, server: trio.Process, thread_id: str) -> None:
        self._server, self._id = server, thread_id
        self._numbers, self._splitter = count(1), LineSplitter()

    async def greet(self) -> None:
        await self._call("initialize", clientInfo={"name": "roostd", "version": __version__})
        await self._send({"method": "initialized"})

    async def name(self) -> str:
        """Empty also while the agent has yet to write the thread down."""
        match await self._call("thread/read", threadId=self._id):
            case {"result": {"thread": {"name": str(name)}}}:
                return name
        return ""

    async def own_title(self, opening: str, seconds: float) -> str:
        """Wait for the agent to title it, which it would not do once the thread had a name."""
        deadline, start = trio.current_time() + seconds, opening.rstrip("…")
        while True:
            name = await self.name()
            # It may show the start of the prompt while it writes the title.
            bare = " ".join(name.rstrip("….").split())
            if name and not (start and start.startswith(bare[: len(start)])):
                return name
            if trio.current_time() >= deadline:
                return ""
            await trio.sleep(POLL_SECONDS)

    async def rename(self, name: str) -> bool:
        return "result" in await self._call("thread/name/set", threadId=self._id, name=name)

    async def _send(self, message: dict[str, object]) -> None:
        assert self._server.stdin
        await self._server.stdin.send_all(json.dumps(message).encode() + b"\n")

    async def _call(self, method: str, **params: object) -> dict[str, Any]:
        assert self._server.stdout
        number = next(self._numbers)
        await self._send({"id": number, "method": method, "params": params})
        while data := await self._server.stdout.receive_some():
            for line in self._splitter.feed(bytes(data)):
                reply = json.loads(line) if line and line.startswith(b"{") else {}
                if reply.get("id") == number and "method" not in reply:
                    return reply
        raise EOFError("the server exited")


@asynccontextmanager
async def thread_of(agent: Agent) -> AsyncIterator[Thread]:
    async with _beside(agent, *BRANDS[agent.source].titles.server) as server:
        thread = Thread(server, agent.session.id)
        await thread.greet()
        yield thread


async def summarize(agent: Agent, prompt: str) -> str:
    """Ask a small model, on the user's own login. The prompt stays off the command line."""
    with trio.move_on_after(SUMMARY_SECONDS):
        async with _beside(agent, *BRANDS[agent.source].titles.summary) as helper:
            assert helper.stdin and helper.stdout
            request = SUMMARY_REQUEST + prompt[:MAX_SUMMARIZED_CHARS]
            await helper.stdin.send_all(request.encode(errors="replace"))
            await helper.stdin.aclose()
            said = b""
            async for data in helper.stdout:
                said = (said + data)[:MAX_SUMMARY_BYTES]
            if await helper.wait() == 0:
                first_line = said.decode(errors="replace").strip().partition("\n")[0]
                return rules.as_task(first_line.strip("\"'*#. "))
    return ""


@asynccontextmanager
async def _beside(agent: Agent, program: str, *arguments: str) -> AsyncIterator[trio.Process]:
    """Run a second copy of the agent, with its environment but none of our wiring."""
    if agent.process is None:
        raise OSError("the agent's process is not known")
    wiring = {name for brand in BRANDS.values() for name in brand.tab_variables}
    env = {
        name: value
        for name, value in psutil.Process(agent.process.pid).environ().items()
        if not name.startswith("ROOST_") and name not in wiring
    }
    if (path := shutil.which(program, path=env.get("PATH"))) is None:
        raise OSError(f"{program} is not on the agent's PATH")
    process = await trio.lowlevel.open_process(
        [path, *arguments],
        env=env,
        cwd="/",  # Away from the project, whose instructions and hooks are not wanted.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        assert process.stdin and process.stdout
        with trio.CancelScope(shield=True):
            await process.stdin.aclose()
            with trio.move_on_after(EXIT_SECONDS):
                await process.wait()
            if process.returncode is None:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
            await process.stdout.aclose()
