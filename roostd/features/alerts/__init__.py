"""Takes alerts to the user, unless they are looking at that tab already."""

from contextlib import suppress
from functools import partial

from roost_protocol import RoostError, events
from roost_protocol.ops.table import Empty
from roost_protocol.ops.tabs import ClientView
from roost_protocol.ref import Ref
from roost_protocol.shapes import Row, Tab
from roost_remote.failures import LinkFailure
from roost_remote.link import Link
from roostd.core.seats import row_of
from roostd.core.workspace import is_seat
from roostd.daemon.feature import DONE, Caller, Context, handler
from roostd.features.alerts.notifier import Notifier, Subject
from roostd.system.allowance import Allowance

ALERT_BURST = 4
SECONDS_PER_ALERT = 5.0


def install(context: Context) -> None:
    context.serve(Alerts(context))


class Alerts:
    def __init__(self, context: Context) -> None:
        self._reactor, self._links = context.reactor, context.links
        self._notifier = Notifier(context.reactor.loop)
        self._views, self._on_viewed = context.terminals.views, context.terminals.on_viewed
        self._allowances: dict[Ref, Allowance] = {}
        # Those with an alert that waits for its allowance to grow.
        self._deferred: set[Ref] = set()
        listen = context.reactor.listen
        listen(events.NotificationFired, self._on_fired)
        listen(events.TabClosed, lambda it, host: self._allowances.pop(Ref(host, it.tab_id), None))
        listen(events.InboxAlerted, self._on_item)
        listen(events.RowAlerted, lambda it, host: self._alert(Ref(host, it.row_id)))
        listen(events.RowRemoved, lambda it, host: self._allowances.pop(Ref(host, it.row_id), None))

    @handler
    def view(self, params: ClientView, caller: Caller) -> Empty:
        self._views[caller] = set(map(Ref.parse, params.tab_ids))
        caller.cleanups["view"] = lambda: self._views.pop(caller)
        for ref in self._views[caller]:
            self._mark_seen(ref)
            for listener in self._on_viewed:
                listener(ref)
        return DONE

    def _on_fired(self, fired: events.NotificationFired, host: str) -> None:
        if not is_seat(fired.tab_id):  # Its row alerts, as a host's does.
            self._alert(Ref(host, fired.tab_id))

    def _on_item(self, alerted: events.InboxAlerted, host: str) -> None:
        item = alerted.item
        subject = Subject(None, item.title, item.source, "failed")
        self._notifier.deliver(Ref(host, item.ref), subject, alerted.title, item.text)

    def _alert(self, ref: Ref) -> None:
        """Deliver the tab's pending notification, if the user has not seen it by then."""
        if ref in self._deferred and not self._views:
            return
        if (tab := self._tab(ref)) is None or tab.notification is None:
            return
        screen = Ref(ref.host, tab.tab or "") if isinstance(tab, Row) and tab.in_view else ref
        if any(screen in refs for refs in self._views.values()):
            self._mark_seen(ref)
        elif ref not in self._deferred and not tab.notification.agent:  # A row delivers its own.
            allowance = self._allowances.setdefault(ref, Allowance(ALERT_BURST, SECONDS_PER_ALERT))
            if wait := allowance.take():
                self._deferred.add(ref)
                self._reactor.loop.call_later(wait, partial(self._try_again, ref))
            else:
                pending = tab.notification
                self._notifier.deliver(ref, Subject.of(tab), pending.title, pending.body)

    def _try_again(self, ref: Ref) -> None:
        with self._reactor.apply():
            self._deferred.discard(ref)
            self._alert(ref)

    def _mark_seen(self, ref: Ref) -> None:
        async def clear(link: Link, generation: int) -> None:
            with suppress(LinkFailure, RoostError):  # It stays pending, for the next look to clear.
                op = "tab.clear_notification"
                await link.call(op, object, tab_id=ref.name, generation=generation)

        if (tab := self._tab(ref)) is None or tab.notification is None:
            return
        if link := self._link(ref):
            self._reactor.loop.spawn(partial(clear, link, tab.notification.generation))
        else:
            self._reactor.workspace.clear_notification(self._reactor.workspace.place(ref.name))

    def _link(self, ref: Ref) -> Link | None:
        return next((link for link in self._links.values() if link.host.label == ref.host), None)

    def _tab(self, ref: Ref) -> Tab | None:
        if link := self._link(ref):
            return link.tab(ref.name)
        place = self._reactor.workspace.find_place(str(ref))
        return (row_of(place) if place.seat else place.wire) if place else None
