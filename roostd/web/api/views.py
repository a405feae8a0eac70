"""Agents, items and dialogs as the page gets them. Pure."""

from roost_protocol.client import Json
from roost_protocol.mirror import inbox_order
from roost_protocol.ref import Ref
from roost_protocol.text import one_line, plain
from roostd.system.wording import activity_of, name_of, spelled_out, state_of

MAX_NAME_CHARS, MAX_LINE_CHARS = 200, 400


def agent_in(place: Json, now: float) -> Json:
    """`place` is a tab or a row."""
    state, owner = state_of(place), place.get("ownership", {})
    has_left = place.get("presence") == "gone"
    if state == "inactive":
        state = "gone" if has_left else "idle"
    activity = activity_of(place, now)
    agent = {
        "ref": place["ref"],
        "host": place["host"],
        "name": one_line(name_of(place), MAX_NAME_CHARS),
        "project": one_line(place["project"], MAX_NAME_CHARS),
        "brand": one_line(owner.get("source", ""), MAX_NAME_CHARS),
        "state": state,
        "since": place.get("lifecycle_since") or place["created_at"],
        "doing": state if activity == "inactive" else one_line(activity, MAX_LINE_CHARS),
        "stale": place["stale"],
        "can_type": "tab_ref" not in place
        and state != "died"
        and place.get("presence") not in ("gone", "suspended"),
    }
    if checkout := place.get("checkout"):
        agent["branch"] = one_line(checkout["branch"], MAX_NAME_CHARS)
        agent |= {count: checkout.get(count, 0) for count in ("files", "added", "removed")}
    if conflicts := place.get("conflicts"):
        agent["conflicts"] = [one_line(branch, MAX_NAME_CHARS) for branch in conflicts]
    return agent


def tabless_agent(item: Json) -> Json:
    """One whose tab has closed is listed for as long as it has an item."""
    state = "died" if item["kind"] == "died" else "gone"
    return {
        "ref": item["ref"],
        "host": Ref.parse(item["ref"]).host,
        "name": item["title"],
        "project": item["project"],
        "brand": item["brand"],
        "state": state,
        "since": item["at"],
        "doing": state,
        "stale": item["stale"],
        "can_type": False,
    }


def item_of(item: Json) -> Json:
    return {
        "id": item["id"],
        "ref": item["ref"],
        "kind": item["kind"],
        "title": one_line(item.get("title") or item["ref"], MAX_NAME_CHARS),
        "project": one_line(item.get("project", ""), MAX_NAME_CHARS),
        "brand": one_line(item.get("source", ""), MAX_NAME_CHARS),
        "text": plain(item["text"]),
        "at": item["at"],
        "stale": item.get("stale", False),
        "rank": inbox_order(item)[1] + 100 * item.get("stale", False),
    } | {key: item[key] for key in ("dialog_id", "turn", "agent", "closed") if key in item}


def dialog_of(dialog: Json) -> Json:
    exact = {key: as_code(dialog[key]) for key in ("command", "edit") if key in dialog}
    prose = {key: plain(dialog[key]) for key in ("text", "detail") if key in dialog}
    paths = [spelled_out(path) for path in dialog.get("paths", [])]
    options = [it | {"label": plain(it["label"])} for it in dialog.get("options", [])]
    return dialog | exact | prose | {"paths": paths, "options": options}


def diff_of(diff: Json) -> Json:
    def file_of(file: Json) -> Json:
        names: Json = {key: spelled_out(file[key]) for key in ("path", "old_path") if key in file}
        if patch := file.get("patch"):
            names["patch"] = as_code(patch.replace("\r\n", "\n"))
        return file | names

    return diff | {"files": [file_of(file) for file in diff["files"]]}


def as_code(text: str) -> str:
    """A browser hides control characters, and obeys those that reverse a line."""
    return "\n".join("\t".join(map(spelled_out, it.split("\t"))) for it in text.split("\n"))
