"""One list of what needs the user: dialogs, failures, deaths, limits, offers and replies."""

from roostd.daemon.feature import Context
from roostd.features.inbox.following import Follower
from roostd.features.inbox.items import Items
from roostd.features.inbox.ops import InboxOps


def install(context: Context) -> None:
    items = Items(context.reactor)
    follower = Follower(context, items)
    context.advise(follower)
    context.serve(InboxOps(context, items, follower))
