"""What only an agent's transcript tells: a reply, or an ending that no hook reports."""

import os
import stat
from functools import partial

import trio

from roost_protocol.events import RowRemoved, TabClosed
from roost_protocol.ref import Ref
from roost_protocol.text import plain
from roostd.brands import BRANDS, Brand, payload
from roostd.brands.base import Json
from roostd.core import reconcile
from roostd.core.agent import Agent, State
from roostd.core.model import TabState
from roostd.core.turns import key_of
from roostd.daemon.tabs.live_tab import LiveTab, Terminals
from roostd.system.loop import Debounce

MAX_TAIL_BYTES = 1024 * 1024
MAX_RECORDS = 64
REPLY_SECONDS = 3.0
REREAD_SECONDS = 0.05
# A transcript may be written a little after the screen.
SECOND_LOOK_SECONDS = 0.5
# No output of a pane that is out of sight reaches us, so its row is looked at while it works.
ROW_LOOK_SECONDS = 2.0


def last_records(path: str) -> list[Json]:
    """The last lines of a JSONL file, oldest first. A hook names the path: it may be anything."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            about = os.fstat(file.fileno())
            if not stat.S_ISREG(about.st_mode):
                return []
            file.seek(max(about.st_size - MAX_TAIL_BYTES, 0))
            lines = file.read(MAX_TAIL_BYTES).splitlines()[-MAX_RECORDS:]
    except (OSError, ValueError):
        return []
    return [record for line in lines if (record := payload.decode(line))]


class Transcripts:
    def __init__(self, terminals: Terminals) -> None:
        self._reactor, self._turns = terminals.reactor, terminals.reactor.workspace.turns
        # Replies that may not be written yet, by tab and turn.
        self._pending: dict[tuple[str, int], trio.Event] = {}
        # By tab: the second look, and the file's path and size at the last one.
        self._looks: dict[str, Debounce] = {}
        self._seen: dict[str, tuple[str, int]] = {}
        self._row_looks: dict[str, Debounce] = {}
        terminals.on_settled.append(self._on_settled)
        self._reactor.listen(TabClosed, lambda it, host: self._forget(str(Ref(host, it.tab_id))))
        self._reactor.listen(RowRemoved, lambda it, host: self._forget(str(Ref(host, it.row_id))))

    def fetch_reply(self, brand: Brand, agent: Agent, stop: Json) -> None:
        key, path = (agent.tab_id, agent.session.last_turn), agent.session.transcript
        if (find := brand.reply_in) is None or not path:
            return
        settled = self._pending.setdefault(key, trio.Event())

        async def look() -> None:
            reply = None
            with trio.move_on_after(REPLY_SECONDS):
                while (reply := find(last_records(path), stop)) is None:
                    await trio.sleep(REREAD_SECONDS)
            with self._reactor.apply():
                self._turns.keep_reply(*key, reply)
            self._pending.pop(key, None)
            settled.set()

        self._reactor.loop.spawn(look)

    async def reply_to(self, tab_id: str, number: int) -> str | None:
        if (settled := self._pending.get((tab_id, number))) is not None:
            await settled.wait()
        return self._reactor.stored_text("reply", key_of(tab_id, number))

    def follow_row(self, row: TabState) -> None:
        agent = self._reactor.status(row).agent
        if not (agent and agent.state is State.WORKING and agent.session.transcript):
            return

        def look() -> None:
            self._look_for_ending(row)
            self.follow_row(row)

        if (brand := BRANDS.get(agent.source)) and (brand.interrupted_in or brand.failed_in):
            later = Debounce(self._reactor.loop, ROW_LOOK_SECONDS, look)
            self._row_looks.setdefault(row.wire.id, later).request()

    def _on_settled(self, live: LiveTab) -> None:
        for tab in (live.tab, *self._reactor.workspace.seats_in(live.id)):
            if (agent := self._reactor.status(tab).agent) and agent.open_turn:
                self._look_for_ending(tab)
                again = partial(self._look_for_ending, tab)
                look = Debounce(self._reactor.loop, SECOND_LOOK_SECONDS, again)
                self._looks.setdefault(tab.wire.id, look).postpone()

    def _look_for_ending(self, tab: TabState) -> None:
        with self._reactor.apply(tab.wire.id):
            status = self._reactor.status(tab)
            if (agent := status.agent) is None or not agent.present or agent.terminal.state:
                return
            brand, turn = BRANDS.get(agent.source), self._turns.find(tab.wire.id, agent.open_turn)
            tells = brand and (brand.interrupted_in or brand.failed_in)
            if not (brand and tells and turn and self._has_grown(agent)):
                return
            records = last_records(agent.session.transcript)
            named = agent.hooks.turn_keys if agent.hooks else {}
            keys = [key for key, number in named.items() if number == turn.number]
            if brand.interrupted_in and brand.interrupted_in(records, turn.started_at):
                reconcile.silently_interrupted(status, agent)
            elif brand.failed_in and (words := brand.failed_in(records, keys)):
                words = plain(words[: payload.MAX_BODY_CHARS])
                is_limit = brand.usage_limit.marks(words, "")
                reconcile.silently_failed(status, agent, words, is_limit=is_limit)

    def _has_grown(self, agent: Agent) -> bool:
        path, seen = agent.session.transcript, self._seen.get(agent.tab_id)
        try:
            self._seen[agent.tab_id] = (path, os.path.getsize(path))
        except (OSError, ValueError):
            return False
        return seen != self._seen[agent.tab_id]

    def _forget(self, ref: str) -> None:
        self._seen.pop(ref, None)
        for looks in (self._looks, self._row_looks):
            if look := looks.pop(ref, None):
                look.cancel()
