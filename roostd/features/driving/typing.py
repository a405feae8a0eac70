"""Type a prompt into one tab's agent, once, looking before each line."""

from collections.abc import Iterator
from contextlib import contextmanager

import trio

from roost_protocol import RoostError
from roost_protocol.ops.turns import TabPrompt
from roostd.core.model import Process
from roostd.daemon.feature import LiveTab, Reactor
from roostd.features.driving import pacing, rules
from roostd.features.driving.drafts import Drafts
from roostd.features.driving.receipts import Receipt, Receipts
from roostd.features.driving.sight import present_agent
from roostd.features.driving.submitting import LOOK_SECONDS, Submission
from roostd.features.driving.watching import Watch
from roostd.terminal import processes
from roostd.terminal.screen import BRACKETED_PASTE

SHELL_RETURN_SECONDS = 2.0
CTRL_C = b"\x03"
# The kernel's limit for a line that a program reads without raw mode, on macOS.
MAX_CANONICAL_LINE_BYTES = 1023


class Typist:
    def __init__(self, reactor: Reactor, live: LiveTab, drafts: Drafts, receipts: Receipts) -> None:
        self._reactor, self._live, self._tab = reactor, live, live.tab
        self._drafts, self._receipts = drafts, receipts

    def knows(self, token: str) -> bool:
        return token in self._receipts.tokens.get(self._live.id, {})

    @contextmanager
    def looking(self) -> Iterator[None]:
        with self._reactor.apply(self._live.id):
            if self._reactor.stopping:
                raise RoostError("shutting-down", "the daemon is stopping")
            if self._live.closed:
                raise RoostError("not-found", f"tab {self._live.id} has closed")
            yield

    async def type(self, request: TabPrompt) -> int:
        """Return the turn's number, or 0 for a command that began none."""
        live, pump = self._live, self._live.pump
        data = self._as_typed(request)
        if pump.edits_lines() and max(map(len, data.split(b"\n"))) > MAX_CANONICAL_LINE_BYTES:
            raise RoostError(
                "too-large", "that program reads by lines, which would cut this text short"
            )
        if pump.edits_lines() and b"\n" in data and self._may_reach_a_shell(request):
            raise RoostError("invalid-param", "that program reads by lines: send it one at a time")
        with self._holding_the_tab(request):
            with self.looking():
                watch = Watch(live, request.text, self._drafts.recent(live.id))
                self._drafts.note_ours(live, data)
                self._receipts.newest.put(live.id, _receipt_for(request))
                self._remember(request.token, 0)
                self._tab.had_input = True
                self._reactor.workspace.save(self._tab)
            await self._put_in(request, data, watch)
            return await self._submission(request, watch).finish()

    async def pick_up(self, request: TabPrompt) -> int:
        """Answer a repeated request. If a daemon died before its Enter, finish the job."""
        live = self._live
        while live.pasting == request.token:
            await trio.sleep(LOOK_SECONDS)
        known = self._receipts.tokens.get(live.id, {}).get(request.token, 0)
        receipt = self._receipts.newest.get(live.id)
        if known > 0 or (receipt and (receipt.token, receipt.turn) == (request.token, 0)):
            return known
        if known == 0 or live.pasting is not None or (receipt and receipt.token != request.token):
            raise RoostError("stalled", "the text was typed, or part of it; do not send it again")
        with self._holding_the_tab(request):
            with self.looking():
                watch = Watch(live, request.text, self._drafts.recent(live.id))
                if receipt is None:  # Release 0.1.0 typed it.
                    receipt = self._receipts.newest.put(live.id, _receipt_for(request))
                    receipt.entered_after = -known - 1
                awaits_enter = receipt.entered_after is None and not request.force
                if awaits_enter and not self._drafts.holds_only(live, self._as_typed(request)):
                    problem = "someone else typed in the tab; all of the text was typed"
                    raise RoostError("stalled", f"{problem}, but Enter was not pressed")
            return await self._submission(request, watch).finish(typed_earlier=True)

    def _as_typed(self, request: TabPrompt) -> bytes:
        return rules.as_typed(request.text, bracketed=self._live.pump.screen.mode(BRACKETED_PASTE))

    @contextmanager
    def _holding_the_tab(self, request: TabPrompt) -> Iterator[None]:
        live = self._live
        live.pasting, self._receipts.texts[live.id] = request.token, request.text
        try:
            yield
        except RoostError as error:
            if error.code != "shutting-down":  # A repeat of the request must not press Enter.
                self._remember(request.token, 0)
            if not live.closed:
                self._drafts.note_said(live.id, request.text)
            raise
        finally:
            live.pasting = None
            del self._receipts.texts[live.id]

    def _submission(self, request: TabPrompt, watch: Watch) -> Submission:
        return Submission(self._live, self.looking, self._drafts, self._receipts, watch, request)

    async def _put_in(self, request: TabPrompt, data: bytes, watch: Watch) -> None:
        live, pump, process = self._live, self._live.pump, self._agent_process()
        job, written, hazard = pump.foreground(), 0, None

        def note_written(count: int) -> None:
            nonlocal written
            written = count
            if count == len(data) and not pump.channel.unsent:
                self._remember(request.token, -self._tab.turn_count - 1)

        def is_safe() -> bool:
            nonlocal hazard
            with self._reactor.apply(live.id):
                hazard = None if live.closed else watch.hazard()
            return hazard is None

        def must_hold() -> bool:
            with self._reactor.apply(live.id):
                return not live.closed and watch.has_lost_box(data[:written])

        def reader_is_there() -> bool:
            if live.closed or pump.foreground() != job:
                return False
            return processes.is_alive(process) if process else not live.a_shell_reads()

        if request.force:
            pump.write(data)
            note_written(len(data))
            return
        ending = await pacing.type_lines(
            pump,
            data,
            patience=request.start_seconds,
            reader_is_there=reader_is_there,
            is_called_off=lambda: self._reactor.stopping,
            is_safe=is_safe,
            must_hold=must_hold,
            is_reacting=lambda: not processes.is_asleep(process.pid if process else job),
            on_written=note_written,
        )
        if ending is pacing.Ending.READ:
            note_written(len(data))
            return
        self._remember(request.token, 0)
        if ending is pacing.Ending.READER_LEFT:
            await self._clear_command_line()
            raise RoostError("no-agent", f"tab {request.tab_id} lost its agent as the text went in")
        why = hazard if ending is pacing.Ending.UNSAFE else ending.value
        raise RoostError("stalled", f"{why}; {rules.how_much(data, written)}, with no Enter")

    def _agent_process(self) -> Process | None:
        return agent.process if (agent := present_agent(self._live)) else None

    def _may_reach_a_shell(self, request: TabPrompt) -> bool:
        """By mistake: with `force` it may be meant to."""
        process = self._agent_process()
        return not request.force and (process is None or process != self._tab.child)

    async def _clear_command_line(self) -> None:
        """The shell may have read part of a line, which the user's next Enter would run."""
        pump = self._live.pump
        with trio.move_on_after(SHELL_RETURN_SECONDS):
            # A shell that is still starting has no signal handlers, and would die of it.
            while not self._live.closed:
                if self._live.a_shell_reads() and processes.is_asleep(pump.foreground()):
                    pump.write(CTRL_C)
                    return
                await trio.sleep(LOOK_SECONDS)

    def _remember(self, token: str, turn: int) -> None:
        with self._reactor.apply():
            if not self._live.closed:
                self._receipts.remember(self._live.id, token, turn)


def _receipt_for(request: TabPrompt) -> Receipt:
    return Receipt(request.token, rules.digest(request.text), rules.is_command(request.text))
