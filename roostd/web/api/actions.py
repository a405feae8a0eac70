"""The things that a page can do. None counts as a key at the desk, so none holds a push."""

import shlex
from hashlib import sha256

import trio
from msgspec import json
from starlette.requests import Request
from starlette.responses import Response

from roost_protocol import RoostError
from roost_protocol.client import Json
from roost_protocol.errors import NotRunning
from roost_protocol.ref import Ref
from roost_protocol.text import plain
from roostd.web.api import asked, photos, refusals
from roostd.web.api.board import Board
from roostd.web.api.once import Once, Work
from roostd.web.api.spawns import Spawns
from roostd.web.daemon import Daemon
from roostd.web.replies import Refusal, body_of, reply

# A turn may run, and a start-up dialog may wait, overnight.
QUEUE_SECONDS = 24 * 3600
RETRY_SECONDS, MAX_AWAY_SECONDS = 0.5, 300.0
# An answer presses several keys, and a spawn may check out a large repository.
SLOW_CALL_SECONDS = 600.0
MAX_PHOTOS_AT_ONCE = 4


class Actions:
    def __init__(self, daemon: Daemon, board: Board, once: Once, spawns: Spawns) -> None:
        self._daemon, self._board, self._once, self._spawns = daemon, board, once, spawns
        self._photo_slots = trio.Semaphore(MAX_PHOTOS_AT_ONCE)

    async def answer(self, request: Request) -> Response:
        it = await body_of(request, asked.Answer)

        async def work(progress: Json) -> Json:
            chosen = {"dialog_id": it.dialog_id, "option": str(it.option), "text": it.text or None}
            await self._call("dialog.answer", it.ref, **chosen)
            return {}

        return await self._do(request, it, work)

    async def prompt(self, request: Request) -> Response:
        it = await body_of(request, asked.Prompt)
        text = _with_photos(it.text.rstrip(), it.photos)
        if not plain(text).strip():
            raise Refusal(400, "empty", "There is nothing to send. Type something first.")
        token = _wire_token(request, it)

        async def work(progress: Json) -> Json:
            await self._board.require(Ref.parse(it.ref).host)
            return {"turn": await self._deliver(it.ref, text, token)}

        return await self._do(request, it, work, may_pend=True)

    async def key(self, request: Request) -> Response:
        it = await body_of(request, asked.Press)

        async def work(progress: Json) -> Json:
            dialog_id = it.dialog_id or await self._dismissed_dialog(it.ref)
            try:
                return await self._call("agent.press", it.ref, key=it.key, dialog_id=dialog_id)
            except RoostError as error:
                if error.code != "dialog-gone":
                    raise
                problem = "What the agent asks has just changed, so the key was not pressed."
                raise Refusal(409, error.code, problem) from None

        return await self._do(request, it, work)

    async def interrupt(self, request: Request) -> Response:
        it = await body_of(request, asked.OnAgent)
        return await self._do(request, it, lambda _: self._call("agent.interrupt", it.ref))

    async def seen(self, request: Request) -> Response:
        it = await body_of(request, asked.Seen)

        async def work(progress: Json) -> Json:
            if not it.id.startswith("alert "):
                await self._board.require(Ref.parse(it.id).host)
                await self._daemon.call("inbox.seen", item_id=it.id)
            elif item := self._board.items().get(it.id):
                generation = int(it.id.rpartition(" ")[2])
                await self._call("tab.clear_notification", item["ref"], generation=generation)
            return {}

        return await self._do(request, it, work)

    async def resume(self, request: Request) -> Response:
        it = await body_of(request, asked.OnAgent)

        async def work(progress: Json) -> Json:
            resumed = await self._call("agent.resume", it.ref)
            ref = str(Ref(Ref.parse(it.ref).host, Ref.parse(resumed["tab_id"]).name))
            await self._list(ref)
            return {"ref": ref} | ({"offer": resumed["offer"]} if "offer" in resumed else {})

        return await self._do(request, it, work)

    async def spawn(self, request: Request) -> Response:
        it = await body_of(request, asked.Spawn)
        token = _wire_token(request, it)

        async def work(progress: Json) -> Json:
            ref, warnings = await self._start_once(it, token)
            await self._list(ref)
            progress.update(ref=ref, warnings=warnings)
            try:
                if text := (it.prompt or "").rstrip():
                    await self._deliver(ref, text, token, when_idle=True)
            except (RoostError, Refusal) as error:
                why = (refusals.of(error) if isinstance(error, RoostError) else error).message
                problem = "The agent was started, but may not have got its prompt."
                raise Refusal(409, "undelivered", f"{problem} {why}") from None
            return progress

        return await self._do(request, it, work, may_pend=True)

    async def photo(self, request: Request) -> Response:
        it = asked.query_of(request, asked.OnAgent)
        async with self._photo_slots:
            data = await photos.receive(request)
            name = photos.name_for(data)

            async def work(progress: Json) -> Json:
                await self._board.require(Ref.parse(it.ref).host)
                return {"path": await photos.store(self._daemon, it.ref, name, data)}

            return await self._do(request, it, work, also=data)

    async def _do(
        self,
        request: Request,
        action: asked.Action,
        work: Work,
        *,
        may_pend: bool = False,
        also: bytes = b"",
    ) -> Response:
        digest = sha256(request.url.path.encode() + json.encode(action) + also).digest()
        device_id = request.state.device.id
        result = await self._once.do(device_id, action.token, digest, work, may_pend=may_pend)
        return reply(result, 202 if "pending" in result else 200)

    async def _call(self, op: str, ref: str, /, **params: object) -> Json:
        await self._board.require(Ref.parse(ref).host)
        return await self._daemon.call(op, SLOW_CALL_SECONDS, tab_id=ref, **params)

    async def _deliver(self, ref: str, text: str, token: str, *, when_idle: bool = False) -> int:
        """With its token, asking again after a restart or a lost link types nothing twice."""
        host = Ref.parse(ref).host
        prompt = {"tab_id": ref, "text": text, "token": token, "when_idle": when_idle}
        give_up_at = trio.current_time() + QUEUE_SECONDS
        while (left := give_up_at - trio.current_time()) > 0:
            try:
                async with self._daemon.connect() as connection:
                    begun = await connection.call("tab.prompt", queue_seconds=left, **prompt)
                return int(begun["turn"])
            except RoostError as error:
                if error.code not in refusals.AWAY:
                    raise
            await trio.sleep(RETRY_SECONDS)
            with trio.move_on_after(MAX_AWAY_SECONDS):
                await self._board.wait_until(lambda: self._board.reaches(host))
            if not self._board.reaches(host):
                break
        raise refusals.away(host)

    async def _start_once(self, it: asked.Spawn, token: str) -> tuple[str, list[str]]:
        """The agent's ref, and any warnings. The request may be from before this server began."""
        await self._board.require(it.host)
        if token in self._spawns.refs:
            if ref := self._spawns.refs[token]:
                return ref, []
            raise refusals.unsure()
        launch = await self._launch_of(it)
        self._spawns.note(token, None)
        try:
            spawned = await self._daemon.call_on(
                it.host, "agent.spawn", SLOW_CALL_SECONDS, **launch
            )
        except RoostError as error:
            if isinstance(error, NotRunning) or error.code not in refusals.AWAY:
                self._spawns.forget(token)
            raise
        ref = str(Ref(it.host, spawned["tab"]["id"]))
        self._spawns.note(token, ref)
        return ref, [refusals.sentence(warning) for warning in spawned.get("warnings", ())]

    async def _launch_of(self, it: asked.Spawn) -> Json:
        installed = (await self._daemon.call_on(it.host, "brand.installed"))["brands"]
        argv = next((brand["argv"] for brand in installed if brand["name"] == it.brand), None)
        if argv is None:
            raise Refusal(400, "not-installed", "That agent is not installed on that machine.")
        directory = it.directory.strip() or "~"
        cwd = directory if directory.startswith(("/", "~")) else f"~/{directory}"
        return {"argv": argv, "cwd": cwd, "worktree": (it.worktree or "").strip(), "login": True}

    async def _list(self, ref: str) -> None:
        """So that the page finds the new tab among its agents."""
        await self._board.wait_briefly(lambda: ref in self._board.mirror.tabs)
        if ref in self._board.mirror.tabs:
            self._board.note_started(ref)

    async def _dismissed_dialog(self, ref: str) -> str | None:
        """One that the user took out of the inbox is still open, but no page can name it."""
        agent = self._board.agent(ref)
        if not agent or agent["state"] != "waiting" or agent["stale"]:
            return None
        host, name = Ref.parse(ref)
        items = (await self._daemon.call_on(host, "inbox.list", history=True))["items"]
        newest: Json = next((it for it in items if it["ref"] == name and "dialog_id" in it), {})
        return str(newest["dialog_id"]) if newest.get("closed") == "seen" else None


def _wire_token(request: Request, action: asked.Action) -> str:
    """The same after a restart of this server, so the daemon knows a repeat that we do not."""
    return sha256(f"{request.state.device.id} {action.token}".encode()).hexdigest()[:32]


def _with_photos(text: str, paths: list[str]) -> str:
    """A path never comes first, where its slash would make the prompt a command."""
    return f"{text or 'See'} {shlex.join(paths)}" if paths else text
