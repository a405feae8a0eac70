"""What the inbox asks of the daemon. It outlasts the screen, as a prompt may wait for minutes."""

from collections.abc import Callable

from roost_protocol.client import Json
from roost_protocol.ref import Ref
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts

Done = Callable[[], None]
Refused = Callable[[str], None]
# Given an agent's ref and name, and a turn or None for all of its changes.
OpenReview = Callable[[str, str, int | None], None]


def agent_of(item: Json) -> str:
    """By its own ref if it has one, so that nothing reaches a later agent in the same tab."""
    return str(item.get("agent") or item["ref"])


class Desk:
    def __init__(self, stage: Stage, toasts: Toasts, review: OpenReview) -> None:
        self.review = review
        self.stage, self.toasts, self._link = stage, toasts, stage.link
        # What was typed and not yet sent, by the item that it was for.
        self.drafts: dict[str, str] = {}
        # By item: prompts that are on their way, and items whose prompt was refused.
        self._sending: dict[str, str] = {}
        self._refused: dict[str, Json] = {}

    def items(self) -> list[Json]:
        """A refused prompt keeps its item here, even if the daemon has closed that."""
        found = {item["id"]: item for item in self._link.fleet.inbox()}
        for key, item in self._refused.items():
            found[key] = found.get(key, item) | {"unsent": item["unsent"]}
        return [item for key, item in found.items() if key not in self._sending]

    def drop_orphaned_drafts(self) -> None:
        kept = {item["id"] for item in self.items()}
        self.drafts = {key: text for key, text in self.drafts.items() if key in kept}

    def unsent_prompts(self) -> list[str]:
        return [*self._sending.values(), *(it["unsent"]["text"] for it in self._refused.values())]

    def fetch(self, item: Json, then: Callable[[Json], None], refused: Refused) -> None:
        if item["kind"] == "alert":
            then({})
        else:
            ask = self._link.ask
            ask("inbox.get", lambda got: then(got["item"]), refused, item_id=item["id"])

    def answer(self, item: Json, option: Json, text: str, done: Done, refused: Refused) -> None:
        def answered(_: Json) -> None:
            self.drafts.pop(item["id"], None)
            self.toasts.say(f"{item['title']}: {option['label']}", "finished", 2)
            done()

        chosen = {"option": str(option["number"])} | ({"text": text} if text else {})
        where = {"tab_id": item["ref"], "dialog_id": item["dialog_id"]}
        self._link.ask("dialog.answer", answered, refused, **where, **chosen)

    def mark_seen(self, item: Json, done: Done, refused: Refused) -> None:
        self.drafts.pop(item["id"], None)
        self._refused.pop(item["id"], None)
        if all(it["id"] != item["id"] for it in self._link.fleet.inbox()):
            done()
        elif item["kind"] == "alert":
            alert = {"tab_id": item["ref"], "generation": item["generation"]}
            self._link.ask("tab.clear_notification", lambda _: done(), refused, **alert)
        else:
            self._link.ask("inbox.seen", lambda _: done(), refused, item_id=item["id"])

    def prompt(self, item: Json, text: str, came_back: Done) -> None:
        key = item["id"]

        def begun(_: Json) -> None:
            self.mark_seen(item, lambda: forget(""), forget)

        def forget(_: str) -> None:
            self._sending.pop(key, None)

        def refused(why: str) -> None:
            forget(why)
            self.drafts[key] = text
            self._refused[key] = item | {"unsent": {"text": text, "why": why}}
            self.toasts.say(
                f"Your prompt for {item['title']} is kept in the inbox: {why}", "failed"
            )
            came_back()

        self._sending[key] = text
        self._refused.pop(key, None)
        self.toasts.say(f"Sending to {item['title']}…", seconds=2)
        self._link.ask("tab.prompt", begun, refused, tab_id=agent_of(item), text=text)

    def resume(self, item: Json, done: Done, refused: Refused) -> None:
        def resumed(result: Json) -> None:
            tab = Ref(Ref.parse(item["ref"]).host, Ref.parse(result["tab_id"]).name)
            if result.get("offer"):
                self.toasts.say(f"It cannot be repeated exactly: tab {tab} has the command.")
            else:
                self.toasts.say(f"Resuming in tab {tab}.", "finished", 4)
            done()

        session = {"session_id": item["session_id"]} if item.get("earlier_session") else {}
        self._link.ask("agent.resume", resumed, refused, tab_id=agent_of(item), **session)
