"""Keeps the inbox in step with the tabs and the rows.

A signal only marks its place. The items follow a moment later, so a burst costs one pass, and a
state that lasts no longer than that makes no item.
"""

import time
from functools import partial

from msgspec import structs

from roost_protocol import events
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import Dialog, InboxItem
from roostd.core import projection
from roostd.core.advice import SILENCE, Advice
from roostd.core.agent import Agent, State
from roostd.core.model import Process, TabState
from roostd.core.turns import key_of
from roostd.daemon.feature import Adviser, Context, LiveTab, Occasion
from roostd.features.inbox import rules
from roostd.features.inbox.items import Items
from roostd.system.loop import Debounce

GATHER_SECONDS = 0.03
PLACE_EVENTS = (events.AgentReportChanged, events.ResumeOfferChanged, events.SessionNameChanged)


class Follower(Adviser):
    def __init__(self, context: Context, items: Items) -> None:
        self._reactor, self._workspace = context.reactor, context.reactor.workspace
        self._items, self._reply_to = items, context.reply_to
        self._later = Debounce(context.reactor.loop, GATHER_SECONDS, self.catch_up)
        self._marked: set[str] = set()
        # By place: the turn that each agent has just ended, and whether it has been seen since.
        self._ended: dict[str, dict[str | None, int]] = {}
        self._seen: set[str] = set()
        # By place: the result that its alert has just told of, which a notice may yet replace.
        self._reported: dict[str, InboxItem] = {}
        # Each open dialog as it was last announced, by its item's id.
        self._announced: dict[str, Dialog | None] = {}
        # The name and the project of each place, and its last keys with their time. Both are
        # needed for a moment after a tab has closed.
        self._names: dict[str, tuple[str, str]] = {}
        self._typed_in: dict[str, tuple[float, bytes]] = {}
        listen = context.reactor.listen
        for event in PLACE_EVENTS:
            listen(event, self._on_place_event)
        listen(events.TabOpened, self._on_opened)
        listen(events.TitleChanged, self._on_title)
        listen(events.TabClosed, self._on_place_event)
        listen(events.TabMoved, self._on_place_event)
        listen(events.RowRemoved, self._on_row_removed)
        listen(events.TurnChanged, self._on_turn)
        listen(events.NotificationChanged, self._on_notification)
        context.terminals.on_typed.append(self._on_typed)
        context.terminals.on_settled.append(self._on_settled)
        context.reactor.on_exit.append(self._on_exit)
        context.reactor.on_stopping.append(self._stop)
        context.on_started(self._start)

    def mark(self, place_id: str) -> None:
        self._marked.add(place_id)
        self._later.request()

    def catch_up(self) -> None:
        self._later.cancel()
        with self._reactor.apply():
            marked, self._marked = self._marked, set()
            for place_id in () if self._reactor.stopping else marked:
                self._follow(place_id, time.time())
            for item in [it for it in self._items.open.values() if marked and it.kind == "died"]:
                if rules.is_settled(self._workspace, item):
                    self._settle(item)

    def dialog_of(self, item: InboxItem) -> Dialog | None:
        agent = self._agent_of(item) if item.dialog_id else None
        dialogs = projection.describe(agent, None).dialogs if agent else []
        return next((dialog for dialog in dialogs if dialog.id == item.dialog_id), None)

    def dismiss(self, item: InboxItem) -> None:
        self._items.close(item, "seen")
        if (agent := self._agent_of(item)) and item.kind == "died":
            self._show_death(agent, died=False)
        place = self._workspace.find_place(item.ref)
        if place and not self._items.at(item.ref) and not rules.has_other_news(place):
            self._workspace.clear_notification(place)

    def advise(self, occasion: Occasion) -> Advice:
        """One dialog can take another's place with no event."""
        if occasion.agent.state is State.WAITING:
            self.mark(occasion.agent.tab_id)
        return SILENCE

    def _start(self) -> None:
        workspace = self._workspace
        for place in (*workspace.tabs.values(), *workspace.seats.values()):
            self._note_names(place)
            # The last daemon may have left before it listed this.
            if place.wire.has_notification and place.turn_count:
                self._ended.setdefault(place.wire.id, {None: place.turn_count})
            else:
                self._note_report(place)
        for ref in {
            *workspace.tabs,
            *workspace.seats,
            *(it.ref for it in self._items.open.values()),
        }:
            self.mark(ref)

    def _stop(self) -> None:
        """Only results: a death at this moment is likely the shutdown's own doing."""
        for place_id in self._marked - self._seen:
            self._add_results(place_id, self._workspace.find_place(place_id))

    def _on_place_event(self, event: events.EventData, host: str) -> None:
        if host == LOCAL:
            self.mark(event.tab_id)  # type: ignore[attr-defined]

    def _on_row_removed(self, removed: events.RowRemoved, host: str) -> None:
        if host == LOCAL:
            self.mark(removed.row_id)

    def _on_opened(self, opened: events.TabOpened, host: str) -> None:
        if host == LOCAL and (tab := self._workspace.tabs.get(opened.tab.id)):
            self._note_names(tab)

    def _on_title(self, changed: events.TitleChanged, host: str) -> None:
        if host == LOCAL and changed.user_titled:  # A program may animate its own.
            self.mark(changed.tab_id)

    def _on_turn(self, changed: events.TurnChanged, host: str) -> None:
        if host == LOCAL:
            turn = changed.turn
            self.mark(turn.tab_id)
            if turn.outcome:
                self._ended.setdefault(turn.tab_id, {})[turn.agent] = turn.number
                self._seen.discard(turn.tab_id)

    def _on_notification(self, changed: events.NotificationChanged, host: str) -> None:
        if host != LOCAL:
            return
        self.mark(changed.tab_id)
        if (place := self._workspace.find_place(changed.tab_id)) is None:
            return
        if not changed.has_pending:
            owner = self._workspace.agents.by_id.get(place.agent_id)
            # An agent that leaves, or goes on, takes its alert back unread.
            if owner and owner.state in rules.RESULTS:
                self._seen.add(changed.tab_id)
        elif not rules.has_other_news(place):
            self._seen.discard(changed.tab_id)
            self._note_report(place)

    def _note_report(self, place: TabState) -> None:
        agent = self._workspace.agents.by_id.get(place.agent_id)
        if agent and (item := rules.for_bare_result(place, agent)):
            self._reported[place.wire.id] = item

    def _on_typed(self, live: LiveTab, data: bytes) -> None:
        self._typed_in[live.id] = (time.time(), data[-rules.MAX_LAST_KEYS :])

    def _on_settled(self, live: LiveTab) -> None:
        if live.tab.wire.agent_lifecycle == "waiting":
            for place in (live.tab, *self._workspace.seats_in(live.id)):
                self.mark(place.wire.id)

    def _on_exit(self, process: Process) -> None:
        for agent in self._workspace.agents.by_id.values():
            if agent.watched == process:
                self.mark(agent.tab_id)

    def _follow(self, place_id: str, now: float) -> None:
        workspace, place = self._workspace, self._workspace.find_place(place_id)
        if named := place or workspace.vacated.get(place_id):
            self._note_names(named)
        standing = rules.standing(workspace, place, now) if place else []
        for item in self._items.at(place_id):
            if item.kind in rules.STANDING and not any(it.id == item.id for it in standing):
                self._items.close(item, "settled")
                self._announced.pop(item.id, None)
        for item in standing:
            dialog, before = self.dialog_of(item), self._announced.get(item.id)
            self._announced[item.id] = dialog
            self._put(item, tell_anyway=dialog != before)
        self._add_results(place_id, place)
        self._add_death(place_id, now)
        is_seen = place_id in self._seen
        for item in self._items.at(place_id):
            if is_seen and item.kind in rules.READ_AT_A_GLANCE:
                self._items.close(item, "seen")
            elif item.kind in rules.STANDING:
                continue
            elif rules.is_settled(workspace, item):
                self._settle(item)
            elif place or item.ref == item.agent:
                self._put(item)
            elif item.agent and rules.outlasts_its_tab(self._agent_of(item), now):
                self._items.put(structs.replace(item, ref=item.agent))
            else:
                self._items.close(item, "settled")
        self._seen.discard(place_id)
        self._announced = {
            key: it for key, it in self._announced.items() if key in self._items.open
        }
        if place is None:
            self._names.pop(place_id, None)
            self._typed_in.pop(place_id, None)

    def _settle(self, item: InboxItem) -> None:
        """A death takes its alert along, which no agent is left to take back."""
        self._items.close(item, "settled")
        place = self._workspace.find_place(item.ref) if item.kind == "died" else None
        alert = place.wire.notification if place else None
        # The item may have gained its exit status since.
        if place and alert and alert.body and item.text.startswith(alert.body):
            self._workspace.clear_notification(place)

    def _add_results(self, place_id: str, place: TabState | None) -> None:
        workspace = self._workspace
        for number in self._ended.pop(place_id, {}).values():
            turn = workspace.turns.find(place_id, number)
            if not (turn and (agent := workspace.agents.by_id.get((turn.agent or "")[1:]))):
                continue
            reply = self._reactor.stored_text("reply", key_of(place_id, number))
            if item := rules.for_turn(turn, agent, reply):
                self._put(self._placed(item, place))
                if reply is None and item.kind == "done":
                    self._reactor.loop.spawn(partial(self._add_reply, item.id, place_id, number))
        # After the turns: the alert of one that is listed makes no second item.
        item = self._reported.pop(place_id, None)
        if item and not rules.is_settled(workspace, item):
            listed = self._items.at(place_id)
            if not any(it.turn and (it.agent, it.kind) == (item.agent, item.kind) for it in listed):
                self._put(item)

    async def _add_reply(self, item_id: str, place_id: str, number: int) -> None:
        reply = (await self._reply_to(place_id, number) or "").strip()
        if reply and not self._reactor.stopping:
            with self._reactor.apply():
                if item := self._items.open.get(item_id):
                    self._items.put(structs.replace(item, text=reply))

    def _add_death(self, place_id: str, now: float) -> None:
        workspace, agent = self._workspace, self._workspace.agents.newest_in(place_id)
        if agent is None or agent.end is None or now - agent.end[1] > rules.TOGETHER_SECONDS:
            return
        last = workspace.turns.find(place_id, agent.session.last_turn)
        by_hand = rules.was_ended_by_hand(agent, *self._typed_in.get(place_id, (0.0, b"")))
        if (item := rules.for_death(agent, last, by_hand=by_hand)) is None:
            return
        tab, known = workspace.tabs.get(place_id), self._items.all.get(item.id)
        if known is None or not known.closed:  # Its exit status may come a moment later.
            self._put(self._placed(item, tab))
        if known is None:
            self._show_death(agent, died=True)
            title = workspace.traits_of(agent.source).title
            if tab:
                workspace.notify(tab, title, item.text, now)
            else:
                workspace.changes.emit(events.InboxAlerted(self._items.all[item.id], title))

    def _show_death(self, agent: Agent, *, died: bool) -> None:
        agent.died = died
        self._workspace.agents.save(agent)
        if tab := self._workspace.tabs.get(agent.tab_id):
            self._reactor.status(tab).show()

    def _placed(self, item: InboxItem, place: TabState | None) -> InboxItem:
        """With its place's names, and known by its agent if that place has gone."""
        title, project = self._names.get(item.ref, (item.title, item.project))
        ref = item.ref if place or not item.agent else item.agent
        return structs.replace(item, ref=ref, title=title, project=project)

    def _put(self, item: InboxItem, *, tell_anyway: bool = False) -> None:
        title, project = self._names.get(item.ref, (item.title, item.project))
        named = structs.replace(item, title=title, project=project)
        self._items.put(named, tell_anyway=tell_anyway)

    def _note_names(self, place: TabState) -> None:
        wire, project = place.wire, self._workspace.projects.get(place.wire.project_id)
        self._names[wire.id] = (rules.name_of(wire), project.name if project else "")

    def _agent_of(self, item: InboxItem) -> Agent | None:
        return self._workspace.agents.by_id.get((item.agent or "")[1:])
