"""The two streams: the fleet, and one tab's screen.

A screen comes from an attach that asks for no focus and sends nothing. So it neither resizes the
tab nor counts as a look at it.
"""

import math
from contextlib import closing, suppress
from functools import partial
from itertools import count

import trio
from starlette.requests import Request
from starlette.responses import Response

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.web.api import asked, refusals
from roostd.web.api.board import Board
from roostd.web.api.screens import Replica, picture_of
from roostd.web.api.streams import Emit, EventStream
from roostd.web.daemon import Connection, Daemon
from roostd.web.replies import Refusal

MAX_EVENT_STREAMS, MAX_SCREEN_STREAMS = 64, 16
FRAME_SECONDS = 0.1
# A program that never ends its synchronized update is shown anyway after this long.
MAX_HOLD_SECONDS = 0.5
REATTACH_SECONDS = 0.5
CLOSED = {"code": "closed", "message": "This agent's tab has closed."}
NO_TAB = {
    "code": "no-screen",
    "message": "It runs in tmux or outside a tab, so has no screen here.",
}
NO_AGENT = {"code": "not-found", "message": "There is no agent in that tab."}


class Watching:
    def __init__(self, daemon: Daemon, board: Board) -> None:
        self._daemon, self._board = daemon, board
        self._event_slots = trio.Semaphore(MAX_EVENT_STREAMS)
        self._screen_slots = trio.Semaphore(MAX_SCREEN_STREAMS)
        self._picture_ids = count(1)

    async def events(self, request: Request) -> Response:
        _require_room(self._event_slots)
        return EventStream(self._tell_fleet)

    async def screen(self, request: Request) -> Response:
        ref = asked.query_of(request, asked.Agent).ref
        _require_room(self._screen_slots)
        return EventStream(partial(self._tell_screen, ref))

    async def _tell_fleet(self, emit: Emit) -> None:
        async with self._event_slots:
            await self._board.wait_briefly(lambda: self._board.up)
            with self._board.reader() as reader:
                while True:
                    await emit(*await self._board.next_for(reader))

    async def _tell_screen(self, ref: str, emit: Emit) -> None:
        """After `away` it goes on, with a screen once the tab is back. Other refusals end it."""
        board, host = self._board, Ref.parse(ref).host
        async with self._screen_slots:
            while True:
                try:
                    await board.require(host)
                    return await emit("refused", await self._show(ref, emit))
                except (RoostError, Refusal) as error:
                    refusal = refusals.of(error) if isinstance(error, RoostError) else error
                await emit("refused", {"code": refusal.code, "message": refusal.message})
                if refusal.code != "away":
                    return None
                await trio.sleep(REATTACH_SECONDS)
                await board.wait_until(lambda: board.reaches(host))

    async def _show(self, ref: str, emit: Emit) -> Json:
        """Returns why there is no more to show."""
        board = self._board
        if ref in board.mirror.rows:
            return NO_TAB
        if ref not in board.mirror.tabs:
            with suppress(RoostError):
                if last := (await self._daemon.call("agent.get", tab_id=ref)).get("screen"):
                    await emit("screen", picture_of(last) | {"id": next(self._picture_ids)})
            return CLOSED
        if not board.agent(ref) and all(it["ref"] != ref for it in board.items().values()):
            return NO_AGENT  # A plain shell is none of the page's business.
        async with self._daemon.connect() as connection:
            size = await connection.attach(ref, repaints=True, history=False)
            with closing(Replica(size["snapshot_cols"], size["snapshot_rows"])) as replica:
                await self._relay(connection, replica, emit)
        return CLOSED

    async def _relay(self, connection: Connection, replica: Replica, emit: Emit) -> None:
        """While a slow page is written to, nothing is read, and the daemon skips to a snapshot."""
        sent, sent_at = None, -math.inf
        while not replica.has_exited:
            replica.feed(await connection.receive_bytes())
            changed_at = trio.current_time()
            while not replica.has_exited:
                due = changed_at + MAX_HOLD_SECONDS * replica.is_mid_redraw
                with trio.move_on_at(max(due, sent_at + FRAME_SECONDS)) as waiting:
                    replica.feed(await connection.receive_bytes())
                if waiting.cancelled_caught:
                    break
            if (picture := replica.picture()) and picture != sent:
                await emit("screen", picture | {"id": next(self._picture_ids)})
                sent = picture
            sent_at = trio.current_time()


def _require_room(slots: trio.Semaphore) -> None:
    if not slots.value:
        raise Refusal(429, "busy", "Too many pages are open. Close one, and try again.")
