"""What a page reads when it is opened. Reading marks nothing as seen."""

import trio
from starlette.requests import Request
from starlette.responses import Response

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.mirror import on_host
from roost_protocol.ref import Ref
from roost_protocol.text import plain
from roostd.web.api import asked, markdown, refusals, views
from roostd.web.api.board import Board
from roostd.web.daemon import Daemon
from roostd.web.replies import Refusal, reply

TURNS_PER_PAGE = 5
GONE = "That is no longer in the inbox."


class Reading:
    def __init__(self, daemon: Daemon, board: Board) -> None:
        self._daemon, self._board = daemon, board
        self._threads = trio.CapacityLimiter(1)

    async def item(self, request: Request) -> Response:
        item_id = asked.query_of(request, asked.Item).id
        await self._board.wait_briefly(lambda: self._board.up)
        listed, host = self._board.items().get(item_id), Ref.parse(item_id).host
        if listed and (listed["kind"] == "alert" or listed["stale"]):
            return reply({"item": listed})
        if item_id.startswith("alert "):
            raise Refusal(404, "not-found", GONE)
        try:
            whole = (await self._daemon.call("inbox.get", item_id=item_id))["item"]
        except RoostError as error:
            raise Refusal(404, error.code, GONE) if error.code == "not-found" else error from None
        # The revision is from before the call, so a change meanwhile makes the page ask again.
        revision = listed["revision"] if listed else 0
        found: Json = {"item": views.item_of(on_host(whole, host)) | {"revision": revision}}
        if dialog := whole.get("dialog"):
            found["dialog"] = views.dialog_of(dialog)
            if why := dialog.get("unreadable"):
                found["dialog"]["unreadable"] = refusals.trouble(why)
        if text := whole.get("reply"):
            found["reply"] = await self._parsed(text)
        if offer := whole.get("resume_offer"):
            found["resume_offer"] = offer | {"command": views.as_code(offer["command"])}
        return reply(found)

    async def replies(self, request: Request) -> Response:
        it = asked.query_of(request, asked.Replies)
        kept = (await self._daemon.call("tab.turns", tab_id=it.ref))["turns"]
        older = [turn for turn in kept if it.before is None or turn["number"] < it.before]
        older.sort(key=lambda turn: -turn["number"])
        turns = [await self._turn(it.ref, turn) for turn in older[:TURNS_PER_PAGE]]
        return reply({"turns": turns, "more": len(older) > TURNS_PER_PAGE})

    async def diff(self, request: Request) -> Response:
        it = asked.query_of(request, asked.Diff)
        diff = await self._daemon.call("diff.get", tab_id=it.ref, turn=it.turn)
        warnings = [refusals.sentence(warning) for warning in diff.get("warnings", ())]
        shown = await trio.to_thread.run_sync(views.diff_of, diff, limiter=self._threads)
        return reply(shown | {"warnings": warnings})

    async def choices(self, request: Request) -> Response:
        it = asked.query_of(request, asked.Choices)
        await self._board.require(it.host)
        installed = await self._daemon.call_on(it.host, "brand.installed")
        found = await self._daemon.call_on(it.host, "directory.suggest", text=it.directory)
        brands = [{"name": b["name"], "title": plain(b["title"])} for b in installed["brands"]]
        directories = [path for path in found["directories"] if path.isprintable()]
        return reply({"brands": brands, "directories": directories})

    async def _turn(self, ref: str, turn: Json) -> Json:
        shown: Json = {
            it: turn[it] for it in ("number", "started_at", "ended_at", "outcome") if it in turn
        }
        if reason := turn.get("reason"):
            shown["reason"] = plain(reason)
        if "outcome" in turn:
            listed = await self._daemon.call("tab.turns", tab_id=ref, reply_of=turn["number"])
            if text := next((it["reply"] for it in listed["turns"] if it.get("reply")), None):
                shown["reply"] = await self._parsed(text)
        return shown

    async def _parsed(self, text: str) -> list[markdown.Node]:
        """In a thread, so that a long reply holds up no stream."""
        return await trio.to_thread.run_sync(markdown.tree_of, text, limiter=self._threads)
