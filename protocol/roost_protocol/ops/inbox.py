"""Ops on the inbox."""

from roost_protocol.ops.table import Id, Params, op
from roost_protocol.shapes import InboxItem, Shape


class Inbox(Shape):
    items: list[InboxItem]
    # Of hosts whose items are missing or stale.
    warnings: list[str] = []


@op("inbox.list", Inbox, read_only=True)
class InboxList(Params):
    """List what needs the user, the most urgent first, with dialogs and the starts of replies."""

    all_hosts: bool = False
    history: bool = False


class WholeItem(Shape):
    item: InboxItem


@op("inbox.get", WholeItem, read_only=True)
class InboxGet(Params):
    """One item, with its whole dialog or reply. Its refs are as its own host knows them."""

    item_id: Id


@op("inbox.seen")
class InboxSeen(Params):
    """Take an item out of the inbox. This dismisses a death, and answers no dialog."""

    item_id: Id
