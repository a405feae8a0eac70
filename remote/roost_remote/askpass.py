"""Brings the system ssh's questions to the user, through SSH_ASKPASS and a private socket."""

import re
import shlex
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import trio

from roost_protocol import paths
from roost_remote.mux import STREAM_ERRORS
from roost_remote.questions import Questions, new_key_question

MAX_PROMPT_BYTES = 16 * 1024
_NEW_KEY = re.compile(r"authenticity of host '([^' ]+).*?key fingerprint is:? (\S+?)\.?\s", re.S)

# What ssh runs. The answer passes through no file, argument or environment variable.
_HELPER = """\
import os, socket, sys
daemon = socket.socket(socket.AF_UNIX)
daemon.connect(sys.argv[1])
daemon.sendall(os.fsencode(os.environ.get("SSH_ASKPASS_PROMPT", "") + ":" + sys.argv[2]))
daemon.shutdown(socket.SHUT_WR)
answer = daemon.makefile("rb").read()
sys.stdout.buffer.write(answer)
sys.exit(not answer)
"""


class Askpass:
    def __init__(self, questions: Questions) -> None:
        self._questions = questions
        # The name and fingerprint of the last host key that was asked about.
        self.new_key: tuple[str, str] | None = None

    @contextmanager
    def listen(self) -> Iterator[dict[str, str]]:
        """Yields what to add to ssh's environment."""
        # The run directory is short enough for a socket, and /tmp may be mounted noexec.
        parent = run_dir if Path(run_dir := paths.run_dir()).is_dir() else None
        with (
            tempfile.TemporaryDirectory(prefix="", dir=parent) as folder,
            socket.socket(socket.AF_UNIX) as listener,
        ):
            listener.bind(address := f"{folder}/s")
            listener.listen()
            listener.setblocking(False)
            self._listener = listener
            helper = Path(folder, "askpass")
            command = shlex.join([sys.executable, "-IS", "-c", _HELPER, address])
            helper.write_text(f'#!/bin/sh\nexec {command} "$1"\n')
            helper.chmod(0o700)
            yield {"SSH_ASKPASS": str(helper), "SSH_ASKPASS_REQUIRE": "force"}

    async def serve(self) -> None:
        """Returns if the user gives no password, for which ssh would try an empty one."""
        while True:
            await trio.lowlevel.wait_readable(self._listener)
            with suppress(*STREAM_ERRORS):
                accepted = trio.socket.from_stdlib_socket(self._listener.accept()[0])
                async with trio.SocketStream(accepted) as helper:
                    request = b""
                    async for data in helper:
                        request = (request + data)[:MAX_PROMPT_BYTES]
                    hint, _, prompt = request.decode(errors="replace").partition(":")
                    if (answer := await self._answer(hint, prompt)) is None:
                        return
                    await helper.send_all(answer.encode() + b"\n")

    async def _answer(self, hint: str, prompt: str) -> str | None:
        if hint == "none":  # A notice, such as to touch a security key.
            return ""
        if prompt.startswith("The authenticity") and (found := _NEW_KEY.search(prompt)):
            self.new_key = (found[1], found[2])
            hint, prompt = "confirm", new_key_question(*self.new_key)
        if hint == "confirm" or "(yes/no" in prompt:
            return "yes" if await self._questions.ask("confirm", prompt) == "yes" else "no"
        answer = await self._questions.ask("secret", prompt)
        # An empty passphrase makes ssh go on to its next key.
        return "" if answer is None and prompt.startswith("Enter passphrase") else answer
