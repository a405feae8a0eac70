"""Finds replies, here and on the hosts, and decides how long they are kept."""

from roostd.daemon.feature import Context, StoredReplies
from roostd.features.search.finding import Finder
from roostd.features.search.forgetting import Forgetter


def install(context: Context) -> None:
    replies = StoredReplies(context.reactor.saver)
    context.serve(Finder(context, replies))
    context.serve(Forgetter(context, replies))
