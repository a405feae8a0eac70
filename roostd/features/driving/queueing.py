"""One tab's senders. Each stays at the head of the queue until its turn has begun."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import trio

from roost_protocol import RoostError
from roost_protocol.ops.turns import TabPrompt
from roostd.core.agent import Agent
from roostd.core.workspace import Workspace
from roostd.daemon.feature import LiveTab
from roostd.features.driving.looking import Lookout
from roostd.features.driving.sight import present_agent
from roostd.features.driving.submitting import LOOK_SECONDS
from roostd.features.driving.typing import Typist
from roostd.terminal import tmux

QUEUED_LOOK_SECONDS = 0.25
MAX_QUEUED_PROMPTS = 100
REFUSALS = {
    "blocked": "is at a dialog; answer it, or use --when-idle",
    "draft": "has text in its input box; send or clear that, or use --force",
    "menu": "shows a menu, though its agent says that it is idle; nothing was typed",
    "no-agent": "has no agent, so the text would run in the shell; use --force if you mean that",
}
# Release 0.1.0 found such a menu only after typing, and scripts know it by that code.
CODES = {"menu": "stalled"}
DELAYS = {
    "typing": "is being typed in",
    "starting": "never became ready",
    "unknown": "shows nothing that its brand's rules know as ready (see `roost brand explain`)",
    "working": "is still working",
}


class Senders:
    def __init__(
        self, live: LiveTab, lookout: Lookout, typist: Typist, workspace: Workspace
    ) -> None:
        self._workspace = workspace
        self._live, self._lookout, self._typist = live, lookout, typist
        # Forced prompts queue apart, so that they pass a sender that waits at a dialog.
        self._queues: dict[bool, deque[trio.Event]] = {False: deque(), True: deque()}

    @property
    def busy(self) -> bool:
        return any(self._queues.values())

    async def deliver(self, request: TabPrompt, agent: Agent | None) -> int:
        """Return the turn's number, or 0 for a command. With `agent`, no other will do."""
        queue, typist = self._queues[request.force], self._typist
        if len(queue) > MAX_QUEUED_PROMPTS:
            raise RoostError(
                "busy", f"{MAX_QUEUED_PROMPTS} prompts are already queued for this tab"
            )
        obstacle = "working"
        with _place_in(queue) as is_first:
            with trio.move_on_after(max(request.queue_seconds, LOOK_SECONDS)) as queueing:
                while not typist.knows(request.token):
                    found = self._obstacle(request, agent)
                    obstacle = found or obstacle
                    if not is_first.is_set():
                        with trio.move_on_after(QUEUED_LOOK_SECONDS):
                            await is_first.wait()
                    elif found:
                        await trio.sleep(LOOK_SECONDS)
                    else:
                        break
            if typist.knows(request.token):
                return await typist.pick_up(request)
            if not queueing.cancelled_caught:
                with trio.CancelScope(shield=True):  # Half a prompt is worse than all or none.
                    return await typist.type(request)
        why = DELAYS.get(obstacle) or REFUSALS[obstacle].partition(";")[0]
        raise RoostError("queue-timeout", f"tab {request.tab_id} {why}; nothing was typed")

    def _obstacle(self, request: TabPrompt, agent: Agent | None) -> str | None:
        with self._typist.looking():
            if agent and (agent.end or present_agent(self._live) not in (None, agent)):
                raise RoostError("no-agent", f"{agent.ref} no longer has tab {agent.tab_id}")
            self._refuse_tmux(request)
            if self._live.pasting is not None:
                return "working"
            found = None if request.force else self._lookout.obstacle(when_idle=request.when_idle)
        if found == "no-agent" or (found in REFUSALS and not request.when_idle):
            raise RoostError(CODES.get(found, found), f"tab {request.tab_id} {REFUSALS[found]}")
        return found

    def _refuse_tmux(self, request: TabPrompt) -> None:
        """Keys would go to whichever pane is active, which can change between two of them."""
        guests = self._workspace.guests_of(self._live.id)
        if guests or (not request.force and tmux.is_client(self._live.foreground_command())):
            ways = "".join(f". {self._workspace.whereabouts(it.tab_id)}" for it in guests)
            problem = f"tab {self._live.id} shows tmux, where any pane might get the text"
            raise RoostError("no-agent", f"{problem}; nothing was typed{ways}")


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
