"""Sees each open item through to its push: one task an item and channel, and none while idle."""

from collections import defaultdict
from contextlib import suppress
from functools import partial

import trio
from msgspec.structs import replace

from roost_protocol import RoostError, events
from roost_protocol.ops.inbox import WholeItem
from roost_protocol.ops.push import Claim, Push, PushClaim, PushRelease
from roost_protocol.ref import LOCAL
from roost_protocol.shapes import Dialog, InboxItem
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd import settings
from roostd.core import projection
from roostd.daemon.feature import Context
from roostd.features.push import rules
from roostd.features.push.channel import Channel, Undelivered
from roostd.features.push.ledger import HERE, Errand, Ledger
from roostd.features.push.presence import Presence
from roostd.system.allowance import Allowance
from roostd.system.limits import PUSH_RETRY_SECONDS
from roostd.system.loop import Debounce

REVIEW_SECONDS = 0.05
MAX_PUSHES_IN_FLIGHT = 4
PUSH_BURST = 30
SECONDS_PER_PUSH = 5.0
# While another sender has the item, or its host does not answer.
CLAIM_AGAIN_SECONDS = 3.0


class Pusher:
    def __init__(self, context: Context, presence: Presence, ledger: Ledger) -> None:
        self._reactor, self._links = context.reactor, context.links
        self._presence, self._ledger = presence, ledger
        self.channels: dict[str, Channel] = {}
        self._tasks: dict[Errand, trio.CancelScope] = {}
        # These finish even if their item closes, so that the ledger and doctor learn how it went.
        self._sending: set[Errand] = set()
        self._slots = defaultdict[str, trio.Semaphore](lambda: trio.Semaphore(MAX_PUSHES_IN_FLIGHT))
        self._allowances = defaultdict[str, Allowance](
            lambda: Allowance(PUSH_BURST, SECONDS_PER_PUSH)
        )
        self.review_soon = Debounce(context.reactor.loop, REVIEW_SECONDS, self._review).request
        for news in (events.InboxChanged, events.HostChanged):
            context.reactor.listen(news, lambda it, host: self.review_soon())

    def _review(self) -> None:
        channels = [name for name, channel in self.channels.items() if channel.is_open()]
        known = dict.fromkeys([*self._ledger.errands(), *self._tasks])
        if self._reactor.stopping or not (channels or known):
            return
        inboxes = {host: self._inbox(host) for host in (HERE, *self._links)}
        closed = []
        for errand in known:
            # What is known of a lost host's items is kept until it is back, or removed.
            inbox = inboxes.get(errand.host, {})
            if inbox is not None and errand.item not in inbox:
                closed.append(errand)
                if errand in self._tasks and errand not in self._sending:
                    self._tasks[errand].cancel()
        self._ledger.forget(closed)
        for host, inbox in inboxes.items():
            for errand in (Errand(name, host, item) for item in inbox or () for name in channels):
                if errand not in self._tasks and self._is_owed(errand):
                    self._tasks[errand] = self._reactor.loop.spawn(partial(self._run, errand))
        self._presence.reconsider()

    def _inbox(self, host: str) -> dict[str, InboxItem] | None:
        if host == HERE:
            return self._reactor.workspace.inbox
        link = self._links.get(host)
        return {item.id: item for item in link.items()} if link and link.connected else None

    def _is_owed(self, errand: Errand) -> bool:
        entry = self._ledger.entry(errand)
        return not entry.sent and entry.failures < rules.MAX_PUSH_TRIES

    async def _run(self, errand: Errand) -> None:
        wait: float | None = rules.SETTLE_SECONDS
        try:
            while wait is not None:
                await trio.sleep(wait)
                async with self._slots[errand.channel]:
                    await self._presence.wait_until_away()
                    self._sending.add(errand)
                    wait = await self._try(errand)
                    self._sending.remove(errand)
        finally:
            del self._tasks[errand]
            self._sending.discard(errand)

    async def _try(self, errand: Errand) -> float | None:
        """Returns the seconds until the next try, if there is to be one."""
        channel = self.channels[errand.channel]
        if (
            self._reactor.stopping
            or not channel.is_open()
            or not (push := await self._compose(errand))
        ):
            return None
        if wait := self._allowances[errand.channel].take():
            return wait
        if (answer := await self._claim(errand)) == "taken":
            return CLAIM_AGAIN_SECONDS
        if answer in ("sent", "closed"):
            self._ledger.note(errand, sent=answer == "sent")
            return None
        try:
            await channel.send(push)
        except Undelivered as error:
            failures = self._ledger.entry(errand).failures + 1
            self._ledger.note(errand, failures=failures if error.may_pass else rules.MAX_PUSH_TRIES)
            await self._release(errand, sent=False)
            return PUSH_RETRY_SECONDS[failures - 1] if self._is_owed(errand) else None
        self._ledger.note(errand, sent=True)
        await self._release(errand, sent=True)
        return None

    async def _compose(self, errand: Errand) -> Push | None:
        if (item := (self._inbox(errand.host) or {}).get(errand.item)) is None:
            return None
        workspace = self._reactor.workspace
        if link := self._links.get(errand.host):
            label, tab = link.host.label, link.tab(item.ref)
        else:
            label, tab = LOCAL, place.wire if (place := workspace.find_place(item.ref)) else None
        brand = workspace.traits_of(item.source).title
        details = settings.load().flag("push-details")
        dialog = await self._dialog_of(item, link) if details and item.dialog_id else None
        return rules.compose(replace(item, dialog=dialog), label, brand, tab, details=details)

    async def _dialog_of(self, item: InboxItem, link: Link | None) -> Dialog | None:
        if link:
            with suppress(LinkFailure, RoostError):
                return (await link.call("inbox.get", WholeItem, item_id=item.id)).item.dialog
            return None
        agent = self._reactor.workspace.agents.by_id.get((item.agent or "")[1:])
        dialogs = projection.describe(agent, None).dialogs if agent else []
        return next((dialog for dialog in dialogs if dialog.id == item.dialog_id), None)

    async def _claim(self, errand: Errand) -> str:
        if errand.host == HERE:
            return self._ledger.claim(PushClaim(errand.item, errand.channel)).answer
        if (link := self._links.get(errand.host)) is None:
            return "closed"
        try:
            claim = await link.call("push.claim", Claim, item=errand.item, channel=errand.channel)
        except LinkFailure:
            return "taken"
        except RoostError as error:  # A host that knows no claims sends no pushes.
            return "granted" if error.code == "unknown-op" else "taken"
        return claim.answer

    async def _release(self, errand: Errand, *, sent: bool) -> None:
        if errand.host == HERE:
            self._ledger.release(PushRelease(errand.item, errand.channel, sent))
        elif link := self._links.get(errand.host):
            with suppress(LinkFailure, RoostError):  # The claim lapses.
                await link.call(
                    "push.release", object, item=errand.item, channel=errand.channel, sent=sent
                )
