"""The replies that a search found, shown as the inbox shows its items."""

from collections.abc import Callable

from roost_protocol.client import Json
from roost_protocol.text import one_line
from roostd.ui.inbox.desk import Desk, Refused
from roostd.ui.inbox.screen import Inbox
from roostd.ui.inbox.selection import Entry

MAX_RESULTS = 100


class Found(Inbox):
    """It opens before the results have come, so that no key falls to a tab meanwhile."""

    def __init__(self, desk: Desk, query: str) -> None:
        self._found: list[Json] = []
        self.title, self.empty = f"Replies with {one_line(query, 40)}", "Searching…"
        super().__init__(desk)
        wanted = {"text": query, "all_hosts": True, "limit": MAX_RESULTS}
        self._stage.link.ask("replies.search", self._take, self._say, **wanted)

    def _take(self, result: Json) -> None:
        self._found = [_item(match) for match in result["results"]]
        for warning in result.get("warnings", []):
            self._desk.toasts.say(warning, "waiting")
        if result.get("more"):
            self._desk.toasts.say(f"These are the newest {MAX_RESULTS}. More words find fewer.")
        self._say("You have been through them all." if self._found else "No reply has those words.")

    def _say(self, why_empty: str) -> None:
        self._drawing.empty = why_empty
        self.on_fleet()

    def _items(self) -> list[Json]:
        return self._found

    def _fetch(self, item: Json, then: Callable[[Json], None], refused: Refused) -> None:
        def listed(result: Json) -> None:
            turn: Json = next((it for it in result["turns"] if it["number"] == item["turn"]), {})
            then({"reply": turn.get("reply") or ""})

        where = {"tab_id": item["ref"], "reply_of": item["turn"]}
        self._stage.link.ask("tab.turns", listed, refused, **where)

    def _offered(self, entry: Entry) -> dict[str, str]:
        keys = {key: what for key, what in super()._offered(entry).items() if key != "s"}
        return ({"r": "resume"} if entry.item.get("resumable") else {}) | keys


def _item(match: Json) -> Json:
    return match | {
        "id": f"found {match['ref']} {match['turn']}",
        "kind": "found",
        "title": match.get("title") or match["ref"],
        "project": f"turn {match['turn']}",
        "text": match["snippet"],
        "stale": False,
    }
