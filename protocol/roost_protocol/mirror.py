"""A client's copy of the projects and tabs: one snapshot, then events.

Subscribe first, take the snapshot, and apply every event of the stream. An event that the snapshot
already holds does no lasting harm, since each says what a thing now is. Unknown events and fields
are passed over. No event carries `last_active` or `dropped_reports`, which stay as listed.

It keeps plain dicts, so that a command need not import msgspec, and it trusts their shapes.
"""

from typing import NamedTuple

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL, Ref
from roost_protocol.text import one_line

# A daemon keeps this much of an alert's title and body. The event has them whole.
ALERT_CHARS = 300
URGENCY = {"failed": 0, "waiting": 1}
KIND_ORDER = ("dialog", "failed", "died", "limited", "resume", "done")
# The fields of a tab that each event sets. Like a listing, an event may leave out an unset one.
TAB_FIELDS = {
    "tab.state_changed": ("state",),
    "tab.cwd_changed": ("cwd",),
    "tab.session_name_changed": ("session_name",),
    "tab.overlaps_changed": ("overlaps",),
    "tab.checkout_changed": ("checkout",),
    "tab.conflicts_changed": ("conflicts",),
    "tab.ports_changed": ("ports",),
    "tab.resume_offer_changed": ("resume_offer",),
    "agent_report.changed": (
        *("state", "shell_state", "agent_lifecycle", "lifecycle_since"),
        *("hook_active", "ownership", "waiting_for", "presence", "limit", "ending"),
    ),
}


class Machine(NamedTuple):
    label: str
    id: str
    # Why its tabs are stale, or "" while it is connected.
    trouble: str
    projects: list[Json]
    rows: list[Json]

    @classmethod
    def of(cls, host: Json, projects: list[Json], rows: list[Json]) -> "Machine":
        trouble = "" if host["state"] == "connected" else host.get("reason") or host["state"]
        return cls(host["label"], host["id"], trouble, projects, rows)


class Mirror:
    """It takes over the result of a `tab.list`, or of a `fleet.list` for a stream of all hosts."""

    def __init__(self, listing: Json | None = None) -> None:
        listing = listing or {"projects": []}
        self.projects: list[Json] = listing["projects"]
        self.machines = {LOCAL: Machine(LOCAL, "", "", self.projects, listing.get("rows", []))}
        for entry in listing.get("hosts", []):
            machine = Machine.of(entry["host"], entry["projects"], entry.get("rows", []))
            self.machines[machine.label] = machine
        # By ref, in the order shown. Each also has its `ref`, `host`, `stale` and `project`.
        self.tabs: dict[str, Json] = {}
        # The same for agents in tmux panes or outside. Each also has `tab_ref`, which may be "".
        self.rows: dict[str, Json] = {}
        # The open items of each host's inbox, by their ids there.
        self.items = {LOCAL: _by_id(listing)}
        self.items |= {entry["host"]["label"]: _by_id(entry) for entry in listing.get("hosts", [])}
        # A host was listed afresh, which no event describes: take a new snapshot.
        self.outdated = False
        self._index()

    def apply(self, event: Json, now: float) -> None:
        """Take an `{"event", "data"}`, with its batch's `host` if that has one."""
        name, data = event["event"], event["data"]
        machine = self.machines.get(event.get("host", LOCAL))
        if name == "host.changed":
            self._change_host(data["host"], removed=data.get("removed", False))
            self._index()
        elif machine and name in ("row.changed", "row.removed"):
            _change_rows(machine.rows, data)
            self._index_rows()
        elif machine and name == "inbox.changed":
            items, item = self.items.setdefault(machine.label, {}), data["item"]
            items[item["id"]] = item
            if "closed" in item:
                del items[item["id"]]
        elif machine and _rearrange(machine.projects, name, data):
            self._index()
        elif tab := self.tabs.get(ref_of(event)):
            _change_tab(tab, name, data, now)

    def rows_in(self, tab_ref: str) -> list[Json]:
        return [row for row in self.rows.values() if row["tab_ref"] == tab_ref]

    def places(self) -> list[Json]:
        """Each agent's place once: the rows, and the tabs that do not stand for rows."""
        hosting = {row["tab_ref"] for row in self.rows.values()}
        own = (tab for ref, tab in self.tabs.items() if ref not in hosting or _has_own_alert(tab))
        return [*own, *self.rows.values()]

    def needy(self) -> list[Json]:
        """The failed, then the waiting, then those with an unseen alert; the longest wait first."""
        current = (tab for tab in self.places() if not tab["stale"])
        return sorted(
            (tab for tab in current if tab["state"] == "needs_input" or tab["has_notification"]),
            key=lambda tab: (URGENCY.get(tab["agent_lifecycle"], 2), tab.get("lifecycle_since", 0)),
        )

    def open_items(self) -> list[Json]:
        """The inbox of all hosts, in order. Ids and refs name their host."""
        found = (
            on_host(item, label) | {"stale": bool(machine.trouble)}
            for label, machine in self.machines.items()
            for item in self.items.get(label, {}).values()
        )
        return sorted(found, key=inbox_order)

    def _change_host(self, host: Json, *, removed: bool) -> None:
        known = self.machines.get(host["label"])
        projects, rows = (known.projects, known.rows) if known else ([], [])
        if removed:
            self.machines.pop(host["label"], None)
            self.items.pop(host["label"], None)
        elif host["state"] == "connected":
            self.outdated = True  # Its old tabs stay stale until the snapshot replaces them.
        else:
            self.machines[host["label"]] = Machine.of(host, projects, rows)
            # A host that is lost keeps its tabs, and one that the user disconnects does not.
            self.outdated |= bool(projects) and not host.get("tabs")

    def _index(self) -> None:
        self.tabs = {}
        for host, _, trouble, projects, _ in self.machines.values():
            for project_position, project in enumerate(projects):
                project["position"] = project_position
                for position, tab in enumerate(project["tabs"]):
                    ref = str(Ref(host, tab["id"]))
                    tab.update(position=position, project_id=project["id"])
                    tab.update(ref=ref, host=host, stale=bool(trouble), project=project["name"])
                    self.tabs[ref] = tab
        self._index_rows()

    def _index_rows(self) -> None:
        self.rows = {}
        for host, _, trouble, _, rows in self.machines.values():
            for row in rows:
                ref, tab = (
                    str(Ref(host, row["id"])),
                    self.tabs.get(str(Ref(host, row.get("tab") or ""))),
                )
                row.update(ref=ref, host=host, stale=bool(trouble))
                row.update(tab_ref=tab["ref"] if tab else "", project=tab["project"] if tab else "")
                self.rows[ref] = row


def on_host(item: Json, host: str) -> Json:
    """An inbox item, with the names by which another machine knows its parts."""
    named = (field for field in ("id", "ref", "agent") if field in item)
    return item | {field: str(Ref(host, item[field])) for field in named}


def inbox_order(item: Json) -> tuple[bool, int, float]:
    """What can be acted on now comes first, then by kind, then the longest wait."""
    kind = KIND_ORDER.index(item["kind"]) if item["kind"] in KIND_ORDER else len(KIND_ORDER)
    return item.get("stale", False), kind, item["at"]


def _by_id(listing: Json) -> dict[str, Json]:
    return {item["id"]: item for item in listing.get("inbox", [])}


def ref_of(event: Json) -> str:
    """The tab that an event is about, or ""."""
    data = event["data"]
    tab_id = data.get("turn", data).get("tab_id") or data.get("tab", {}).get("id")
    return str(Ref(event.get("host", LOCAL), tab_id)) if tab_id else ""


def _change_tab(tab: Json, name: str, data: Json, now: float) -> None:
    changes = {field: data.get(field) for field in TAB_FIELDS.get(name, ())}
    match name:
        case "tab.title_changed":
            changes = {"title": data["title"], "user_titled": data.get("user_titled", False)}
        case "tab.password_input":
            changes = {"password_input": data["password_input"] or None}
        case "hook_active.changed":
            changes = {"hook_active": data["active"]}
        case "tab.notification":
            pending = tab.get("notification") if data["has_pending"] else None
            changes = {"has_notification": data["has_pending"], "notification": pending}
        case "notification.fired":
            # One that is listed already keeps its time.
            if tab.get("notification", {}).get("generation") != data["generation"]:
                alert = {part: one_line(data[part], ALERT_CHARS) for part in ("title", "body")}
                tab["notification"] = alert | {"generation": data["generation"], "at": int(now)}
                tab["notification"] |= {"agent": data["agent"]} if "agent" in data else {}
    for field, value in changes.items():
        if value is None:
            tab.pop(field, None)
        else:
            tab[field] = value


def _has_own_alert(tab: Json) -> bool:
    return "notification" in tab and "agent" not in tab["notification"]


def _change_rows(rows: list[Json], data: Json) -> None:
    new = [data["row"]] if "row" in data else []
    row_id = new[0]["id"] if new else data["row_id"]
    at = next((at for at, row in enumerate(rows) if row["id"] == row_id), len(rows))
    rows[at : at + 1] = new


def _rearrange(projects: list[Json], name: str, data: Json) -> bool:
    """False if the event is not one that adds, removes, moves or selects."""
    match name:
        case "project.created" if not _find(projects, data["project"]["id"]):
            projects.append(data["project"])
        case "project.renamed" if project := _find(projects, data["project_id"]):
            project["name"] = data["name"]
        case "project.deleted" if project := _find(projects, data["project_id"]):
            projects.remove(project)
        case "projects.reordered":
            _put_first(projects, data["project_ids"])
        case "tab.opened" if project := _find(projects, data["tab"]["project_id"]):
            if not _find(project["tabs"], data["tab"]["id"]):
                project["tabs"].append(data["tab"])
        case "tab.closed":
            for project in projects:
                project["tabs"] = [tab for tab in project["tabs"] if tab["id"] != data["tab_id"]]
        case "tabs.reordered" if project := _find(projects, data["project_id"]):
            _put_first(project["tabs"], data["tab_ids"])
        case "active.changed":
            for tab in (tab for project in projects for tab in project["tabs"]):
                tab["is_active"] = tab["id"] == data["tab_id"]
        case _:
            return False
    return True


def _find(items: list[Json], item_id: str) -> Json | None:
    return next((item for item in items if item["id"] == item_id), None)


def _put_first(items: list[Json], ids: list[str]) -> None:
    place = {item_id: index for index, item_id in enumerate(ids)}
    items.sort(key=lambda item: place.get(item["id"], len(place)))
