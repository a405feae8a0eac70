"""When a push is due and what it may say, whichever way it travels. Pure."""

from hashlib import sha256

from roost_protocol.ops.push import Push
from roost_protocol.ref import Ref
from roost_protocol.shapes import InboxItem, Tab
from roost_protocol.text import one_line
from roostd.system.limits import PUSH_RETRY_SECONDS

# An item that closes at once, as when its tab is in view, was never the user's to deal with.
SETTLE_SECONDS = 1.0
MAX_PUSH_TRIES = len(PUSH_RETRY_SECONDS) + 1
# With these, a push fits the 4 KB of ntfy and of Web Push in any script.
MAX_NAME_CHARS = 60
MAX_DETAIL_CHARS = 400

HEADLINES = {
    "dialog": "needs an answer",
    "failed": "failed",
    "died": "died",
    "limited": "is at a usage limit",
    "resume": "can be resumed",
    "done": "finished",
}
URGENT_KINDS = ("dialog", "failed", "died")


def held_for(idle_seconds: float, after_seconds: float) -> float:
    """The seconds for which pushes must still wait."""
    return max(after_seconds - idle_seconds, 0)


def compose(item: InboxItem, host: str, brand: str, tab: Tab | None, *, details: bool) -> Push:
    """Without `details`, neither the item's text nor its title is read: a program wrote them."""
    given = (tab.session_name or (tab.title if tab.user_titled else "")) if tab else ""
    names = (item.title if details else given, item.project, str(Ref(host, item.ref)))
    *named, ref = (one_line(name, MAX_NAME_CHARS) for name in names)
    label = " · ".join(dict.fromkeys(filter(None, named)))
    place = f"{label} ({ref})" if label else f"Tab {ref}"
    command = item.dialog.command if item.dialog else None
    said = f"{item.text}: {command}" if command and command not in item.text else item.text
    text = one_line(said, MAX_DETAIL_CHARS) if details else ""
    return Push(
        title=f"{one_line(brand, MAX_NAME_CHARS) or 'An agent'} {HEADLINES[item.kind]}",
        body=f"{place}\n{text}".strip(),
        item_id=str(Ref(host, item.id)),
        urgency="high" if item.kind in URGENT_KINDS else "normal",
        tag=sha256(f"{item.id} {item.at}".encode()).hexdigest()[:32],
    )
