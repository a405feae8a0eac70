"""Press Enter on a prompt that has been typed, and wait until the agent has taken it.

Enter needs a box that shows the text, no dialog, and no turn under way. Agents swallow one that
comes too soon, but a stalled agent looks the same, and a second Enter would reach whatever the
first one opens. So it is repeated only where we can take it back unread, or where the input box is
seen to have turned the first into a line break. With no box, our text must still be at the cursor.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from time import monotonic

import trio

from roost_protocol import RoostError
from roost_protocol.ops.turns import TabPrompt
from roostd.brands.input_box import View
from roostd.brands.programs import brand_run_by
from roostd.core.agent import Agent
from roostd.core.signals.screen import take_unseen_turn
from roostd.daemon.feature import LiveTab
from roostd.features.driving import looking, pacing, sight
from roostd.features.driving.drafts import Drafts
from roostd.features.driving.keys import Draft
from roostd.features.driving.receipts import Receipt, Receipts
from roostd.features.driving.watching import Watch

LOOK_SECONDS = 0.02
# Enter follows when the echo of the text has been quiet for the first, or at last after the second.
ECHO_QUIET_SECONDS, MAX_ECHO_SECONDS = 0.1, 1.0
FIRST_REPEAT_SECONDS, MAX_REPEAT_SECONDS = 0.8, 3.0
# How long the first Enter, and a repeated one, may lie unread.
FIRST_OFFER_SECONDS, REPEAT_OFFER_SECONDS = 0.25, 0.02
# A command that has left the box, and begun no turn in this time, begins none.
COMMAND_SECONDS = 0.7
UNSEEN_TURN_SECONDS = 1.5


class Submission:
    def __init__(
        self,
        live: LiveTab,
        look: Callable[[], AbstractContextManager[None]],
        drafts: Drafts,
        receipts: Receipts,
        watch: Watch,
        request: TabPrompt,
    ) -> None:
        self._live, self._look, self._drafts, self._receipts = live, look, drafts, receipts
        self._watch, self._request = watch, request
        self._receipt: Receipt = receipts.newest[live.id]
        # The screen at the last Enter that the agent read, and when that was.
        self._pressed_on: View | None = None
        self._pressed_at = self._echo_at = self._changed_at = monotonic()
        self._sequence, self._pause = live.pump.sequence, FIRST_REPEAT_SECONDS

    async def finish(self, *, typed_earlier: bool = False) -> int:
        """Return the turn's number, or 0 for a command that began none."""
        live, request, began = self._live, self._request, monotonic()
        if self._receipt.entered_after is not None:
            self._pressed_on = live.view()
        deadline = began + request.start_seconds
        while monotonic() < deadline:
            if self._receipt.turn is not None:  # Even if the tab has closed since.
                return self._receipt.turn
            with self._look():
                looked_at = monotonic()
                if (turn := self._taken()) is not None:
                    return turn
                if is_busy := self._is_busy():  # A turn of its own, which would swallow ours.
                    deadline = min(looked_at, began + request.queue_seconds) + request.start_seconds
                view = self._view_to_press_on(is_busy, typed_earlier)
                if view:
                    live.pump.write(b"\r")
                    self._receipts.newest.put(live.id, self._receipt)
                    self._receipt.entered_after = live.tab.turn_count
                    draft = self._drafts.note_pressed(live)
            if view:
                await self._see_enter_read(view, draft)
            await trio.sleep(LOOK_SECONDS)
        why = "no turn began" if self._pressed_on else "the agent never showed that it was ready"
        raise RoostError("stalled", f"the text was typed, but {why}; do not send it again")

    def _taken(self) -> int | None:
        if (agent := self._after_unseen_turn()) is not None:
            take_unseen_turn(self._live.status(), agent)
        if self._receipts.turn_of(self._live, self._receipt) is None and self._command_is_done():
            self._receipts.settle(self._live, 0)
        return self._receipt.turn

    def _after_unseen_turn(self) -> Agent | None:
        """Its agent, if the whole turn fell between two looks at its screen."""
        live, after = self._live, self._receipt.entered_after
        if self._receipt.is_command or self._pressed_on is None or after != live.tab.turn_count:
            return None
        if monotonic() - self._pressed_at < UNSEEN_TURN_SECONDS or self._watch.is_at_cursor():
            return None
        is_over = looking.has_only_its_screen(live) and live.reading().is_ready
        return sight.present_agent(live) if is_over and self._has_left_the_box() else None

    def _command_is_done(self) -> bool:
        if not self._receipt.is_command or self._pressed_on is None or self._is_busy():
            return False
        waited = monotonic() - self._pressed_at > COMMAND_SECONDS
        return waited and (self._receipt.restarted or self._has_left_the_box())

    def _has_left_the_box(self) -> bool:
        view = self._live.view()
        if box := sight.box_in(view, self._live):
            return not box.text
        return self._pressed_on is not None and view[:3] != self._pressed_on[:3]

    def _is_busy(self) -> bool:
        agent = sight.present_agent(self._live)
        return agent is not None and looking.is_working(agent, when_idle=False)

    def _view_to_press_on(self, is_busy: bool, typed_earlier: bool) -> View | None:
        live, now, is_first = self._live, monotonic(), self._pressed_on is None
        if live.pump.sequence != self._sequence:
            self._sequence, self._changed_at = live.pump.sequence, now
        if live.pump.channel.unsent:
            self._echo_at = self._changed_at = now
        is_quiet = now - self._changed_at > ECHO_QUIET_SECONDS
        is_due = (is_quiet or now - self._echo_at > MAX_ECHO_SECONDS) and now > self._echo_at
        if self._request.force and is_first:
            return live.view() if is_due else None
        hazard = self._watch.hazard()
        if is_first and live.a_shell_reads():
            raise RoostError("no-agent", f"tab {live.id} lost its agent before Enter was pressed")
        if hazard and is_first:
            raise RoostError(
                "stalled", f"{hazard}; all of the text was typed, but Enter was not pressed"
            )
        if hazard or is_busy or not is_due or not (is_first or self._may_repeat()):
            return None
        return live.view() if self._watch.shows_text(typed_earlier=typed_earlier) else None

    def _may_repeat(self) -> bool:
        live, before = self._live, self._pressed_on
        if before is None or monotonic() - self._pressed_at < self._pause or live.a_shell_reads():
            return False
        view = live.view()
        if not sight.box_in(view, live):
            return self._watch.is_at_cursor() and self._reads_our_terminal()
        broke_the_line = view[1:3] != before[1:3] and view.column < before.column
        return broke_the_line or self._reads_our_terminal()

    def _reads_our_terminal(self) -> bool:
        """Rather than through something like ssh, which reads at once whatever the agent does."""
        live, agent = self._live, sight.present_agent(self._live)
        if agent and agent.process:
            with suppress(OSError):
                return os.getpgid(agent.process.pid) == live.pump.foreground()
        return brand_run_by(live.foreground_command()) is not None

    async def _see_enter_read(self, view: View, draft: Draft) -> None:
        def is_unwanted() -> bool:
            with self._look():
                return self._is_busy() or self._watch.hazard() is not None

        is_first = self._pressed_on is None
        seconds = FIRST_OFFER_SECONDS if is_first else REPEAT_OFFER_SECONDS
        taken_back = not (self._request.force and is_first) and await pacing.withdraw_unread_key(
            self._live.pump, seconds, is_unwanted
        )
        if taken_back and is_first:
            with self._look():
                self._receipts.newest.put(self._live.id, self._receipt).entered_after = None
                self._drafts.note_withdrawn(self._live, draft)
            return
        self._pause = min(self._pause * (1 if is_first else 2), MAX_REPEAT_SECONDS)
        self._pressed_on, self._pressed_at = view, monotonic()
