"""Sends one push for each inbox item that is still open once the user has left the keyboard."""

from roostd.daemon.feature import Context
from roostd.features.push.ledger import Ledger
from roostd.features.push.ntfy import Ntfy
from roostd.features.push.presence import Presence
from roostd.features.push.pushing import Pusher
from roostd.features.push.watchers import Watchers


def install(context: Context) -> None:
    presence, ledger = Presence(context), Ledger(context.reactor)
    pusher = Pusher(context, presence, ledger)
    ntfy, watchers = Ntfy(context.reactor), Watchers(pusher.review_soon)
    pusher.channels.update(ntfy=ntfy, client=watchers)
    for part in (presence, ledger, ntfy, watchers):
        context.serve(part)
    context.add_checks(ntfy.checks)
    context.on_started(pusher.review_soon)
