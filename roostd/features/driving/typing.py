"""Type a prompt into one tab's agent, and learn which turn it became.

The text is typed once. Only Enter, which agents swallow when it comes too soon, is ever repeated.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic

import trio

from roost_protocol import RoostError
from roost_protocol.ops.turns import TabPrompt
from roostd.core.model import Process
from roostd.daemon.feature import LiveTab, Reactor, Table
from roostd.features.driving import pacing, rules
from roostd.features.driving.looking import present_agent
from roostd.terminal import processes
from roostd.terminal.screen import BRACKETED_PASTE

LOOK_SECONDS = 0.02
# Enter follows when the echo of the text has been quiet for the first, or at last after the second.
ECHO_QUIET_SECONDS, MAX_ECHO_SECONDS = 0.06, 1.0
FIRST_REPEAT_SECONDS, MAX_REPEAT_SECONDS = 0.4, 3.0
SHELL_RETURN_SECONDS = 2.0
CTRL_C = b"\x03"
MAX_TOKENS = 32
# The kernel's limit for a line that a program reads without raw mode, on macOS.
MAX_CANONICAL_LINE_BYTES = 1023


def tokens_of(reactor: Reactor) -> Table[dict[str, int]]:
    """For each tab's recent prompts: 0 while the text is going in, then minus the turn that it is
    to begin, then that turn."""
    return reactor.table("prompt_tokens", dict[str, int])


class Typist:
    def __init__(self, reactor: Reactor, live: LiveTab) -> None:
        self._reactor, self._live, self._tab = reactor, live, live.tab
        self._tokens = tokens_of(reactor).get(live.id, {})

    def knows(self, token: str) -> bool:
        return token in self._tokens

    @contextmanager
    def looking(self) -> Iterator[None]:
        with self._reactor.apply(self._live.id):
            if self._reactor.stopping:
                raise RoostError("shutting-down", "the daemon is stopping")
            if self._live.closed:
                raise RoostError("not-found", f"tab {self._live.id} has closed")
            yield

    async def type(self, request: TabPrompt) -> int:
        """Return the turn's number, or 0 if none began."""
        tab, pump = self._tab, self._live.pump
        data = rules.as_typed(request.text, bracketed=pump.screen.mode(BRACKETED_PASTE))
        if pump.edits_lines() and max(map(len, data.split(b"\n"))) > MAX_CANONICAL_LINE_BYTES:
            raise RoostError(
                "too-large", "that program reads by lines, which would cut this text short"
            )
        if pump.edits_lines() and b"\n" in data and self._is_paced(request):
            raise RoostError("invalid-param", "that program reads by lines: send it one at a time")
        before = (tab.turn_count, tab.prompt_count)
        # Until a turn takes it, the text is a draft that the next sender must not add to.
        tab.has_draft = tab.had_input = True
        turn, self._live.pasting = 0, request.token
        try:
            self._remember(request.token, 0)
            unechoed, untyped = pump.sequence, self._live.text()
            await self._put_in(request, data, turn=before[0] + 1)
            with trio.move_on_after(request.start_seconds):
                while pump.channel.unsent:
                    with self.looking():
                        pass
                    await trio.sleep(LOOK_SECONDS)
                self._remember(request.token, -(before[0] + 1))
                await self._wait_for_echo(unechoed)
                turn = await self._press_enter(before, force=request.force, untyped=untyped)
                self._remember(request.token, turn)
        finally:
            self._live.pasting = None
        return turn

    async def _put_in(self, request: TabPrompt, data: bytes, *, turn: int) -> None:
        pump, process = self._live.pump, self._agent_process()
        if not self._is_paced(request):
            pump.write(data)
            return
        job = pump.foreground()
        ending = await pacing.type_lines(
            pump,
            data,
            patience=request.start_seconds,
            reader_is_there=lambda: (
                pump.foreground() == job
                and (processes.is_alive(process) if process else not self._live.a_shell_reads())
            ),
            is_called_off=lambda: self._reactor.stopping,
            on_all_written=lambda: self._remember(request.token, -turn),
        )
        if ending is pacing.Ending.READ:
            return
        self._remember(request.token, 0)
        if ending is pacing.Ending.READER_LEFT:
            await self._clear_command_line()
            raise RoostError("no-agent", f"tab {request.tab_id} lost its agent as the text went in")
        raise RoostError("stalled", f"{ending.value}, so the agent may have part of the text")

    def _agent_process(self) -> Process | None:
        return agent.process if (agent := present_agent(self._live)) else None

    def _is_paced(self, request: TabPrompt) -> bool:
        """Not if a shell may be meant to get it, nor if there is none behind the agent."""
        process = self._agent_process()
        return not request.force and (process is None or process != self._tab.child)

    async def _clear_command_line(self) -> None:
        """The shell may have read part of a line, which the user's next Enter would run."""
        pump = self._live.pump
        with trio.move_on_after(SHELL_RETURN_SECONDS):
            # A shell that is still starting has no signal handlers, and would die of it.
            while not (self._live.a_shell_reads() and processes.is_asleep(pump.foreground())):
                await trio.sleep(LOOK_SECONDS)
            pump.write(CTRL_C)

    async def pick_up(self, request: TabPrompt) -> int:
        """Answer a repeated request. If a daemon died before its Enter, finish the job."""
        while self._live.pasting == request.token:
            await trio.sleep(LOOK_SECONDS)
        known = self._tokens.get(request.token, 0)
        if known >= 0:
            return known
        with trio.move_on_after(request.start_seconds):
            return await self._press_enter(
                (-known - 1, self._tab.prompt_count), force=False, pressed_on=""
            )
        return 0

    def _remember(self, token: str, turn: int) -> None:
        with self._reactor.apply():
            if token and not self._live.closed:
                tokens_of(self._reactor).put(self._live.id, self._tokens)[token] = turn
                if len(self._tokens) > MAX_TOKENS:
                    del self._tokens[next(iter(self._tokens))]
                self._reactor.workspace.save(self._tab)

    async def _wait_for_echo(self, unechoed: int) -> None:
        pump = self._live.pump
        with trio.move_on_after(MAX_ECHO_SECONDS):
            seen = None
            while pump.sequence == unechoed or pump.sequence != seen:
                seen = pump.sequence
                await trio.sleep(ECHO_QUIET_SECONDS)

    async def _press_enter(
        self,
        before: tuple[int, int],
        *,
        force: bool,
        untyped: str | None = None,
        pressed_on: str | None = None,
    ) -> int:
        tab, pause, due = self._tab, FIRST_REPEAT_SECONDS, 0.0
        while True:
            with self._reactor.apply(self._live.id):
                if tab.turn_count > before[0]:
                    return before[0] + 1
                if tab.prompt_count > before[1]:
                    return tab.turn_count  # The agent added it to the turn under way.
                with self.looking():
                    may_press = force and pressed_on is None
                    if monotonic() > due and (may_press or self._is_safe(untyped, pressed_on)):
                        pressed_on = self._live.text()
                        self._live.pump.write(b"\r")
                        due, pause = monotonic() + pause, min(pause * 2, MAX_REPEAT_SECONDS)
            await trio.sleep(LOOK_SECONDS)

    def _is_safe(self, untyped: str | None, pressed_on: str | None) -> bool:
        """Whether an Enter could only submit our text, judging by two earlier screens."""
        agent = present_agent(self._live)
        if self._tab.wire.agent_lifecycle == "waiting" or self._live.a_shell_reads():
            return False
        screen = self._live.text()
        if pressed_on is None:
            # An input box shows a paste. A menu that the agent has not reported ignores it.
            return screen != untyped or not rules.looks_like_dialog(screen)
        if agent and agent.terminal.stirred_at:
            return False
        return screen == pressed_on or (agent is not None and not rules.looks_like_dialog(screen))
