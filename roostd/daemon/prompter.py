"""Type a prompt into one tab's agent, and learn which turn it became.

Senders take turns in a queue, and each stays at its head until its turn has begun. So the turn that
begins is that sender's. The text is typed once; only Enter, which agents swallow when it comes
too soon, is ever repeated.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

import trio

from roost_protocol import RoostError
from roost_protocol.ops.turns import TabPrompt
from roostd.brands import BRANDS
from roostd.core import prompting
from roostd.core.model import Process, Session
from roostd.terminal import environment, pacing, processes
from roostd.terminal.screen import BRACKETED_PASTE

if TYPE_CHECKING:
    from roostd.daemon.daemon import Daemon
    from roostd.daemon.live_tab import LiveTab

LOOK_SECONDS, QUEUED_LOOK_SECONDS = 0.02, 0.25
# An agent that never says it is ready is taken to be, once its screen has stood still this long.
STILL_SECONDS = 1.0
# Enter follows when the echo of the text has been quiet for the first, or at last after the second.
ECHO_QUIET_SECONDS, MAX_ECHO_SECONDS = 0.06, 1.0
FIRST_REPEAT_SECONDS, MAX_REPEAT_SECONDS = 0.4, 3.0
SHELL_RETURN_SECONDS = 2.0
CTRL_C = b"\x03"
MAX_QUEUED_PROMPTS = 100
MAX_TOKENS = 32
# The kernel's limit for a line that a program reads without raw mode, on macOS.
MAX_CANONICAL_LINE_BYTES = 1023
AGENT_PROGRAMS = {*BRANDS, "gx", "cursor-agent", "opencode2"}

REFUSALS = {
    "blocked": "is at a dialog; answer it, or use --when-idle",
    "draft": "has been typed in since its last turn began; send or clear that, or use --force",
    "no-agent": "has no agent, so the text would run in the shell; use --force if you mean that",
}
DELAYS = {"starting": "never became ready", "working": "is still working"}


@contextmanager
def _place_in(queue: deque[trio.Event]) -> Iterator[trio.Event]:
    """The event is set when this place has come to the head."""
    queue.append(place := trio.Event())
    queue[0].set()
    try:
        yield place
    finally:
        queue.remove(place)
        if queue:
            queue[0].set()


class Prompter:
    def __init__(self, daemon: "Daemon", live: "LiveTab") -> None:
        self._daemon, self._live, self._tab = daemon, live, live.tab
        # Forced prompts queue apart, so that they pass a sender that waits at a dialog.
        self._queues: dict[bool, deque[trio.Event]] = {False: deque(), True: deque()}
        self._screen, self._screen_since = "", 0.0
        self._typing: str | None = None  # The token of the prompt that is being delivered.

    @property
    def busy(self) -> bool:
        return any(self._queues.values())

    @property
    def is_typing(self) -> bool:
        return self._typing is not None

    async def deliver(self, request: TabPrompt) -> int:
        queue = self._queues[request.force]
        if len(queue) > MAX_QUEUED_PROMPTS:
            raise RoostError(
                "busy", f"{MAX_QUEUED_PROMPTS} prompts are already queued for this tab"
            )
        if request.token in self._tab.prompt_tokens:
            return self._result(await self._pick_up(request))
        obstacle = "working"
        with _place_in(queue) as is_first:
            with trio.move_on_after(max(request.queue_seconds, LOOK_SECONDS)) as queueing:
                while request.token not in self._tab.prompt_tokens:
                    found = self._obstacle(request)
                    self._refuse(request, found)
                    obstacle = found or obstacle
                    if not is_first.is_set():
                        with trio.move_on_after(QUEUED_LOOK_SECONDS):
                            await is_first.wait()
                    elif found:
                        await trio.sleep(LOOK_SECONDS)
                    else:
                        break
            if request.token in self._tab.prompt_tokens:
                return self._result(await self._pick_up(request))
            if not queueing.cancelled_caught:
                with trio.CancelScope(shield=True):  # Half a prompt is worse than all or none.
                    return self._result(await self._type(request))
        why = DELAYS.get(obstacle) or REFUSALS[obstacle].partition(";")[0]
        raise RoostError("queue-timeout", f"tab {request.tab_id} {why}; nothing was typed")

    def _refuse(self, request: TabPrompt, obstacle: str | None) -> None:
        if obstacle == "no-agent" or (obstacle in REFUSALS and not request.when_idle):
            raise RoostError(obstacle, f"tab {request.tab_id} {REFUSALS[obstacle]}")

    def _result(self, turn: int) -> int:
        if not turn:
            raise RoostError(
                "stalled", "the text was typed, but no turn began; do not send it again"
            )
        return turn

    def _catch_up(self) -> None:
        self._daemon.intake.drain()
        if self._daemon.stopping:
            raise RoostError("shutting-down", "the daemon is stopping")
        if self._live.closed:
            raise RoostError("not-found", f"tab {self._tab.wire.id} has closed")
        self._live.pump.drain()

    def _obstacle(self, request: TabPrompt) -> str | None:
        self._catch_up()
        session, lifecycle = self._daemon.status(self._tab).session, self._tab.wire.agent_lifecycle
        present = session if session and session.present else None
        if self.is_typing:
            return "working"
        if request.force:
            return None
        if self._live.a_shell_reads() or not (present or self.may_be_starting()):
            return "no-agent"
        if present and self._remote_shell_has_terminal(present):
            return "no-agent"
        if present and present.program_state == "clear":
            return "starting"  # It is leaving, or only pausing: that shows in a moment.
        if lifecycle == "waiting":
            return "blocked"
        if present and not (present.held and not request.when_idle):
            if lifecycle == "working" or present.program_state == "working":
                return "working"
        if self._tab.has_draft:
            return "draft"
        if present and (present.ready or present.last_turn):
            return None
        if not self._is_still():
            return "starting"
        if prompting.looks_like_dialog(self._screen):
            return "blocked"
        return None if present or self._live.pump.screen.mode(BRACKETED_PASTE) else "starting"

    def _remote_shell_has_terminal(self, session: Session) -> bool:
        """An agent behind `ssh` has no process to watch, and says nothing when it is killed."""
        if session.process or session.program_state is None:
            return False
        screen = self._live.pump.screen
        column, row, _, _ = screen.cursor()
        if not prompting.looks_like_shell_prompt(screen.text(row, 1)[0], column):
            return False
        command = self._live.foreground_command()
        return not prompting.runs_one_of(command, AGENT_PROGRAMS)

    def may_be_starting(self) -> bool:
        """Some agents report nothing until their first prompt."""
        command = self._live.foreground_command()
        if environment.is_interactive_shell(command):
            return False
        is_agent = prompting.runs_one_of(command, AGENT_PROGRAMS)
        return is_agent or (self._tab.spawned and not self._tab.session_key)

    def _look(self) -> str:
        screen = self._live.pump.screen
        return "\n".join(screen.text(0, screen.rows))

    def _is_still(self) -> bool:
        if (screen := self._look()) != self._screen:
            self._screen, self._screen_since = screen, monotonic()
        return bool(screen.strip()) and monotonic() - self._screen_since > STILL_SECONDS

    async def _type(self, request: TabPrompt) -> int:
        """Return the turn's number, or 0 if none began."""
        tab, pump = self._tab, self._live.pump
        data = prompting.as_typed(request.text, bracketed=pump.screen.mode(BRACKETED_PASTE))
        if pump.edits_lines() and max(map(len, data.split(b"\n"))) > MAX_CANONICAL_LINE_BYTES:
            raise RoostError(
                "too-large", "that program reads by lines, which would cut this text short"
            )
        if pump.edits_lines() and b"\n" in data and self._is_paced(request):
            raise RoostError("invalid-param", "that program reads by lines: send it one at a time")
        before = (tab.turn_count, tab.prompt_count)
        # Until a turn takes it, the text is a draft that the next sender must not add to.
        tab.has_draft, turn, self._typing = True, 0, request.token
        try:
            self._remember(request.token, 0)
            unechoed, untyped = pump.sequence, self._look()
            await self._put_in(request, data, turn=before[0] + 1)
            with trio.move_on_after(request.start_seconds):
                while pump.channel.unsent:
                    self._catch_up()
                    await trio.sleep(LOOK_SECONDS)
                self._remember(request.token, -(before[0] + 1))
                await self._wait_for_echo(unechoed)
                turn = await self._press_enter(before, force=request.force, untyped=untyped)
                self._remember(request.token, turn)
        finally:
            self._typing = None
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
            is_called_off=lambda: self._daemon.stopping,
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
        session = self._daemon.status(self._tab).session
        return session.process if session and session.present else None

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

    async def _pick_up(self, request: TabPrompt) -> int:
        """Answer a repeated request. If a daemon died before its Enter, finish the job."""
        while self._typing == request.token:
            await trio.sleep(LOOK_SECONDS)
        known = self._tab.prompt_tokens.get(request.token, 0)
        if known >= 0:
            return known
        with trio.move_on_after(request.start_seconds):
            return await self._press_enter(
                (-known - 1, self._tab.prompt_count), force=False, pressed_on=""
            )
        return 0

    def _remember(self, token: str, turn: int) -> None:
        tokens = self._tab.prompt_tokens
        if token and not self._live.closed:
            tokens[token] = turn
            if len(tokens) > MAX_TOKENS:
                del tokens[next(iter(tokens))]
            self._daemon.workspace.save(self._tab)
            self._daemon.commit_and_save()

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
            self._daemon.intake.drain()
            if tab.turn_count > before[0]:
                return before[0] + 1
            if tab.prompt_count > before[1]:
                return tab.turn_count  # The agent added it to the turn under way.
            self._catch_up()
            if monotonic() > due and (
                (force and pressed_on is None) or self._enter_is_safe(untyped, pressed_on)
            ):
                pressed_on = self._look()
                self._live.pump.write(b"\r")
                due, pause = monotonic() + pause, min(pause * 2, MAX_REPEAT_SECONDS)
            await trio.sleep(LOOK_SECONDS)

    def _enter_is_safe(self, untyped: str | None, pressed_on: str | None) -> bool:
        """Whether an Enter could only submit our text, judging by two earlier screens."""
        session = self._daemon.status(self._tab).session
        if self._tab.wire.agent_lifecycle == "waiting" or self._live.a_shell_reads():
            return False
        screen = self._look()
        if pressed_on is None:
            # An input box shows a paste. A menu that the agent has not reported ignores it.
            return screen != untyped or not prompting.looks_like_dialog(screen)
        if session and session.present and session.stirred_at:
            return False
        reports = session is not None and session.present
        return screen == pressed_on or (reports and not prompting.looks_like_dialog(screen))
