"""One client's attempt to connect a host: progress goes to it, and answers come back."""

from collections import deque

import trio

from roost_protocol.ops.hosts import LoginStep, Question
from roost_remote.link import Link
from roost_remote.transport import Login, QuestionKind

MAX_UNREAD_STEPS = 100
ANSWER_SECONDS = 300
POLL_SECONDS = 0.02


class LoginSession:
    def __init__(
        self, link: Link, auth_sock: str | None, *, can_ask: bool, reinstall: bool
    ) -> None:
        self._link = link
        self._steps: deque[LoginStep] = deque(maxlen=MAX_UNREAD_STEPS)
        self.has_asked = False
        self._answered = trio.Event()
        self._answer: str | None = None
        self.login = Login(auth_sock, self._ask if can_ask else None, self._tell)
        self.login.reinstall = reinstall

    async def next_step(self) -> LoginStep:
        while not self._steps and self._link.status.state == "connecting":
            await trio.sleep(POLL_SECONDS)
        step = self._steps.popleft() if self._steps else LoginStep(host=self._link.status)
        self.has_asked = step.question is not None
        return step

    def answer(self, answer: str | None) -> None:
        self._answer = answer
        self._answered.set()

    def abandon(self) -> None:
        self.login.ask = None
        self.answer(None)

    def _tell(self, message: str) -> None:
        self._steps.append(LoginStep(progress=message))

    async def _ask(self, kind: QuestionKind, text: str) -> str | None:
        self._answered, self._answer = trio.Event(), None
        self._steps.append(LoginStep(question=Question(kind, text)))
        with trio.move_on_after(ANSWER_SECONDS):
            await self._answered.wait()
        answer, self._answer = self._answer, None
        return answer
