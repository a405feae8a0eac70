"""The fleet as the page shows it, and the changes that each open page has yet to get."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import trio

from roost_protocol.client import Json
from roost_protocol.mirror import Mirror, ref_of
from roost_protocol.ref import LOCAL, Ref
from roostd.system.wording import inbox_of, shows_agent
from roostd.web.api import refusals, views

# Changes that come sooner than this after one that was sent go together.
PUBLISH_SECONDS = 0.02
MAX_QUEUED_CHANGES = 64
# An agent's item follows its alert by a moment. Shown at once, the alert would flash in its place.
ALERT_DELAY_SECONDS = 0.15
# For a daemon that has only just started, or is restarting.
GRACE_SECONDS = 2.0


class Reader:
    """One open page. If it falls behind, a snapshot takes the place of what it missed."""

    def __init__(self) -> None:
        self.changes: deque[Json] = deque()
        self.needs_snapshot = True

    def take(self, change: Json) -> None:
        self.needs_snapshot |= len(self.changes) >= MAX_QUEUED_CHANGES
        if self.needs_snapshot:
            self.changes.clear()
        else:
            self.changes.append(change)


class Board:
    def __init__(self) -> None:
        self.mirror, self.up = Mirror(), False
        self._readers: set[Reader] = set()
        self._shown: Json = {"up": False, "hosts": [], "agents": {}, "items": {}}
        self._is_current = False
        self._changed = trio.Event()
        # Tabs that were opened from a page: their agents may have said nothing yet.
        self._started: set[str] = set()
        # By ref: when its new alert may be shown.
        self._alerts_due: dict[str, float] = {}
        # When the turns at a ref, an item, or anything on a host last changed. They count from
        # the clock, so that none repeats after a restart.
        self._stamps = count(time.time_ns() // 1_000_000)
        self._turn_stamps: dict[str, int] = {}
        self._item_stamps: dict[str, int] = {}
        self._host_stamps: dict[str, int] = {}

    def take_listing(self, listing: Json) -> None:
        self.mirror = Mirror(listing)
        kept = self._host_stamps if self.up else {}
        self._host_stamps = {it: kept.get(it) or next(self._stamps) for it in self.mirror.machines}
        self._started &= self.mirror.tabs.keys()
        self._turn_stamps = {it: at for it, at in self._turn_stamps.items() if self._place(it)}
        self._item_stamps = self._item_stamps if self.up else {}
        self.up = True
        self._note_change()

    def take_event(self, event: Json) -> None:
        self.mirror.apply(event, time.time())
        host, data = event["host"], event["data"]
        match event["event"]:
            case "turn.changed" if self._place(ref_of(event)):
                self._turn_stamps[ref_of(event)] = next(self._stamps)
            case "tab.closed" | "row.removed":
                ref = ref_of(event) or str(Ref(host, data["row_id"]))
                self._turn_stamps.pop(ref, None)
                self._alerts_due.pop(ref, None)
                self._started.discard(ref)
            case "notification.fired" | "row.alerted":
                ref = ref_of(event) or str(Ref(host, data["row_id"]))
                self._alerts_due[ref] = trio.current_time() + ALERT_DELAY_SECONDS
            case "inbox.changed":
                item_id = str(Ref(host, data["item"]["id"]))
                self._item_stamps[item_id] = next(self._stamps)
                if "closed" in data["item"]:
                    del self._item_stamps[item_id]
            case "replies.forgotten":
                self._host_stamps[host] = next(self._stamps)
            case "host.changed":
                self._host_stamps[data["host"]["label"]] = next(self._stamps)
        self._note_change()

    def take_loss(self) -> None:
        if self.up:
            self.up = False
            self._note_change()

    def note_started(self, ref: str) -> None:
        self._started.add(ref)
        self._note_change()

    def agent(self, ref: str) -> Json | None:
        self._publish()
        agents: dict[str, Json] = self._shown["agents"]
        return agents.get(ref)

    def items(self) -> dict[str, Json]:
        self._publish()
        items: dict[str, Json] = self._shown["items"]
        return items

    def reaches(self, host: str) -> bool:
        """True of an unknown host too, which the daemon is left to refuse."""
        machine = self.mirror.machines.get(host)
        return self.up and not (machine and machine.trouble)

    async def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self._changed.wait()

    async def wait_briefly(self, condition: Callable[[], object]) -> None:
        with trio.move_on_after(GRACE_SECONDS):
            await self.wait_until(condition)

    async def require(self, host: str) -> None:
        await self.wait_briefly(lambda: self.up)
        if not self.reaches(host):
            raise refusals.away(host if self.up else LOCAL)

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        self._readers.add(reader := Reader())
        try:
            yield reader
        finally:
            self._readers.remove(reader)

    async def next_for(self, reader: Reader) -> tuple[str, Json]:
        await self.wait_until(lambda: reader.needs_snapshot or reader.changes)
        if not reader.needs_snapshot:
            return "change", reader.changes.popleft()
        self._publish()
        reader.needs_snapshot = False
        lists = {part: list(self._shown[part].values()) for part in ("agents", "items")}
        return "snapshot", self._shown | lists | {"now": time.time()}

    async def keep_publishing(self) -> None:
        while True:
            with trio.move_on_at(min(self._alerts_due.values(), default=math.inf)):
                await self.wait_until(self._is_awaited)
            now = trio.current_time()
            for ref in [ref for ref, due in self._alerts_due.items() if due <= now]:
                del self._alerts_due[ref]
                self._is_current = False
            self._publish()
            await trio.sleep(PUBLISH_SECONDS)

    def _is_awaited(self) -> bool:
        return not self._is_current and bool(self._readers or self._alerts_due)

    def _note_change(self) -> None:
        self._is_current = False
        self._wake()

    def _wake(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    def _publish(self) -> None:
        if self._is_current:
            return
        before, self._shown, self._is_current = self._shown, self._look(), True
        if change := _difference(before, self._shown):
            for reader in self._readers:
                reader.take(change)
            self._wake()

    def _look(self) -> Json:
        now, lost = time.time(), {} if self.up else {"stale": True}
        inbox, held = inbox_of(self.mirror), self._alerts_due
        due = (it for it in inbox if it["kind"] != "alert" or it["ref"] not in held)
        items = {it["id"]: views.item_of(it | lost) for it in due}
        places = (it for it in self.mirror.places() if self._has_agent(it))
        agents = {it["ref"]: views.agent_in(it | lost, now) for it in places}
        for item in items.values():
            stamp = self._item_stamps.get(item["id"], 0)
            item["revision"] = max(stamp, self._stamp_of(item["ref"]))
            if not self._place(item["ref"]):
                agents.setdefault(item["ref"], views.tabless_agent(item))
        for ref, agent in agents.items():
            agent["turn"] = self._stamp_of(ref)
        machines = self.mirror.machines.values()
        hosts = [{"label": it.label, "trouble": refusals.trouble(it.trouble)} for it in machines]
        return {"up": self.up, "hosts": hosts, "agents": agents, "items": items}

    def _has_agent(self, place: Json) -> bool:
        if self.mirror.rows_in(place["ref"]):
            return False  # It only shows tmux, whose agents have rows of their own.
        is_known = "ownership" in place or "resume_offer" in place
        return shows_agent(place) or is_known or place["ref"] in self._started

    def _place(self, ref: str) -> Json | None:
        return self.mirror.tabs.get(ref) or self.mirror.rows.get(ref)

    def _stamp_of(self, ref: str) -> int:
        return max(self._turn_stamps.get(ref, 0), self._host_stamps.get(Ref.parse(ref).host, 0))


def _difference(before: Json, after: Json) -> Json:
    change = {part: after[part] for part in ("up", "hosts") if after[part] != before[part]}
    for part, removals in (("agents", "gone"), ("items", "closed")):
        old, new = before[part], after[part]
        if changed := [it for key, it in new.items() if old.get(key) != it]:
            change[part] = changed
        if removed := [key for key in old if key not in new]:
            change[removals] = removed
    return change
