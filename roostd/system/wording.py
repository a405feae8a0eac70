"""What the UI and the web page both make of a `Mirror`. Pure."""

from roost_protocol.client import Json
from roost_protocol.mirror import Mirror
from roost_protocol.text import undecorated
from roost_protocol.times import reset_of


def shows_agent(tab: Json) -> bool:
    return bool(tab["hook_active"] or "ending" in tab)


def state_of(tab: Json) -> str:
    return "limited" if "limit" in tab else str(tab.get("ending") or tab["agent_lifecycle"])


def name_of(tab: Json) -> str:
    """Agents animate a symbol at the front of their titles, which would fight with our mark."""
    title: str = tab.get("session_name") or tab["title"]
    return title if tab["user_titled"] or "session_name" in tab else undecorated(title)


def activity_of(tab: Json, now: float) -> str:
    if limit := tab.get("limit"):
        return reset_of(limit, now) or "usage limit"
    return str(tab.get("waiting_for") or tab.get("ending") or tab.get("presence") or state_of(tab))


def inbox_of(mirror: Mirror) -> list[Json]:
    """The daemon's items, then the alerts that are about none of them, as from a script."""
    items = [{"title": item["ref"]} | item for item in mirror.open_items()]
    covered = {item["ref"] for item in items}
    alerts = (it for it in mirror.places() if "notification" in it and it["ref"] not in covered)
    return items + sorted(map(_alert_item, alerts), key=lambda item: item["at"])


def _alert_item(tab: Json) -> Json:
    alert = tab["notification"]
    return {key: tab[key] for key in ("ref", "stale", "project")} | {
        "id": f"alert {tab['ref']} {alert['generation']}",
        "kind": "alert",
        "generation": alert["generation"],
        "title": name_of(tab),
        "text": ": ".join(filter(None, (alert["title"], alert["body"]))),
        "at": alert["at"],
    }


def spelled_out(line: str) -> str:
    """For a line of code, where dropping a control character could hide part of what is run."""
    line = line.expandtabs(4)
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
