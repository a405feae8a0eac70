"""List the inbox of this machine and its hosts, and take items out of it."""

import time
from contextlib import suppress
from functools import partial

import trio
from msgspec import convert, structs, to_builtins

from roost_protocol import RoostError, events
from roost_protocol.mirror import inbox_order, on_host
from roost_protocol.ops import inbox as ops
from roost_protocol.ops.table import Empty
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.shapes import InboxItem
from roost_remote.conversation import Conversation
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd.core.turns import CUT_MARK
from roostd.daemon.feature import DONE, Context, handler
from roostd.features.inbox.following import Follower
from roostd.features.inbox.items import MAX_HISTORY_ITEMS, MAX_OPEN_ITEMS, Items
from roostd.features.inbox.rules import READ_AT_A_GLANCE

HOST_SECONDS = 3
# A hook tells of a dialog before it is drawn. This must leave a host the time to answer.
DRAW_SECONDS, LOOK_SECONDS = 1.5, 0.03
MAX_LISTED_REPLY_CHARS = 4000


class InboxOps:
    def __init__(self, context: Context, items: Items, follower: Follower) -> None:
        self._reactor, self._links, self._reply_to = (
            context.reactor,
            context.links,
            context.reply_to,
        )
        self._items, self._follower, self._views = items, follower, context.terminals.views
        context.terminals.on_viewed.append(self._on_viewed)
        context.reactor.listen(events.InboxChanged, self._on_changed)

    @handler
    async def list_items(self, params: ops.InboxList) -> ops.Inbox:
        inbox = ops.Inbox([])
        async with trio.open_nursery() as nursery:
            for link in self._links.values() if params.all_hosts else ():
                nursery.start_soon(self._add_hosts, inbox, link, params.history)
            await self._wait_drawn()
            for item in [*self._items.open.values(), *self._items.history() * params.history]:
                inbox.items.append(_shortened(await self._whole(item)))
        inbox.items.sort(key=_order)
        return inbox

    @handler
    async def get(self, params: ops.InboxGet) -> ops.WholeItem:
        return ops.WholeItem(await self._whole(self._item(params.item_id)))

    @handler
    def seen(self, params: ops.InboxSeen) -> Empty:
        self._follower.catch_up()  # The tab's alert may by now be that of a newer item.
        if not (item := self._item(params.item_id)).closed:
            self._follower.dismiss(item)
        return DONE

    async def _wait_drawn(self) -> None:
        """So that a dialog which has only just opened is listed with its options."""

        def is_awaited(item: InboxItem) -> bool:
            dialog = self._follower.dialog_of(item)
            return bool(dialog and not dialog.options) and time.time() - item.at < DRAW_SECONDS

        self._follower.catch_up()
        with trio.move_on_after(DRAW_SECONDS):
            while any(map(is_awaited, self._items.open.values())):
                await trio.sleep(LOOK_SECONDS)
                self._follower.catch_up()

    def _item(self, item_id: str) -> InboxItem:
        if item_id not in self._items.all:
            raise RoostError("not-found", f"the inbox has no item {item_id!r}; see `roost inbox`")
        return self._items.all[item_id]

    async def _whole(self, item: InboxItem) -> InboxItem:
        agent = self._reactor.workspace.agents.by_id.get((item.agent or "")[1:])
        reply = await self._reply_to(agent.tab_id, item.turn) if agent and item.turn else None
        return structs.replace(item, reply=reply, dialog=self._follower.dialog_of(item))

    async def _add_hosts(self, inbox: ops.Inbox, link: Link, history: bool) -> None:
        label, theirs = link.host.label, None
        with trio.move_on_after(HOST_SECONDS), suppress(LinkFailure):
            try:
                theirs = await _ask(link, history) if link.connected else None
            except RoostError:
                inbox.warnings.append(f"{label} has no inbox: run `roost host update {label}`")
        if theirs is None:
            theirs = [structs.replace(item, stale=True) for item in link.items()]
            if reason := link.status.reason:
                inbox.warnings.append(f"{label} is {link.status.state}: {reason}")
        inbox.items += convert([on_host(it, label) for it in to_builtins(theirs)], list[InboxItem])

    def _on_viewed(self, ref: Ref) -> None:
        link = self._link(ref.host)
        for item in link.items() if link else self._items.at(ref.name):
            if item.ref == ref.name:
                self._glance_at(item, ref.host)

    def _on_changed(self, changed: events.InboxChanged, host: str) -> None:
        if any(Ref(host, changed.item.ref) in refs for refs in self._views.values()):
            self._glance_at(changed.item, host)

    def _glance_at(self, item: InboxItem, host: str) -> None:
        async def tell(link: Link) -> None:
            with suppress(LinkFailure, RoostError):  # It stays, for the next look to take.
                await link.call("inbox.seen", object, item_id=item.id)

        if item.closed or item.kind not in READ_AT_A_GLANCE:
            return
        if host == LOCAL:
            self._items.close(item, "seen")
        elif link := self._link(host):
            self._reactor.loop.spawn(partial(tell, link))

    def _link(self, label: str) -> Link | None:
        return next((link for link in self._links.values() if link.host.label == label), None)


async def _ask(link: Link, history: bool) -> list[InboxItem]:
    """Not `link.call`, which would fold a command's lines into one."""
    async with await link.dial() as stream:
        inbox = await Conversation(stream).call("inbox.list", ops.Inbox, history=history)
    return inbox.items[: MAX_OPEN_ITEMS + MAX_HISTORY_ITEMS]


def _shortened(item: InboxItem) -> InboxItem:
    if item.reply and len(item.reply) > MAX_LISTED_REPLY_CHARS:
        item.reply = f"{item.reply[:MAX_LISTED_REPLY_CHARS]}\n{CUT_MARK}"
    return item


def _order(item: InboxItem) -> tuple[object, ...]:
    if item.closed:
        return (True, -(item.closed_at or 0))
    return (False, inbox_order({"kind": item.kind, "at": item.at, "stale": item.stale}))
