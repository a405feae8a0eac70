"""Questions put to the user during a login, and the connect timeout that they pause."""

from collections.abc import Iterator
from contextlib import contextmanager

import trio

from roost_protocol.text import one_line
from roost_remote import ssh_failures
from roost_remote.transport import CONNECT_SECONDS, Login, QuestionKind

MAX_QUESTION_CHARS = 600


def new_key_question(name: str, fingerprint: str) -> str:
    return f"The host key of {name} is new. Its fingerprint is {fingerprint}. Trust it?"


class Questions:
    def __init__(self, login: Login) -> None:
        self._login = login
        self._timeout = trio.CancelScope()

    @contextmanager
    def connect_timeout(self, host: str) -> Iterator[None]:
        self._timeout.deadline = trio.current_time() + CONNECT_SECONDS
        with self._timeout:
            yield
        if self._timeout.cancelled_caught:
            raise ssh_failures.unreachable(host, f"no answer in {CONNECT_SECONDS} s")

    async def ask(self, kind: QuestionKind, text: str) -> str | None:
        if (ask := self._login.ask) is None:
            return None
        seconds_left = self._timeout.deadline - trio.current_time()
        self._timeout.deadline = float("inf")
        try:
            # A server writes its own prompts, so they are made plain.
            return await ask(kind, one_line(text, MAX_QUESTION_CHARS))
        finally:
            self._timeout.deadline = trio.current_time() + seconds_left
