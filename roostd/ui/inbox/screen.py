"""The inbox's keys, and what each does to the selected item."""

from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import Any

from roost_protocol.client import Json
from roostd.ui.dialog import FullScreen
from roostd.ui.inbox.composer import MAX_DRAFT_CHARS, Composer
from roostd.ui.inbox.desk import Desk, Done, Refused, agent_of
from roostd.ui.inbox.drawing import Drawing, Hints
from roostd.ui.inbox.selection import Entry, Selection
from roostd.ui.keys import Mouse

MOVES = {"up": -1, "shift tab": -1, "down": 1, "tab": 1}
PAGES = {"page up": -1, "page down": 1, " ": 1}
PICKS = {"left": -1, "right": 1}
WHEEL_ROWS = 3
PROMPTABLE = ("done", "failed", "limited")
RESUMABLE = ("died", "resume")


class Inbox(FullScreen):
    title, empty = "Inbox", "Nothing needs you."

    def __init__(self, desk: Desk, start_ref: str = "") -> None:
        self._desk, self._stage = desk, desk.stage
        self._selection = Selection(self._items(), start_ref)
        self._drawing = Drawing(self.title, self.empty)
        # These belong to the entry that is shown, and go when another is.
        self._shown: Entry | None = None
        self._picked: Json | None = None
        self._composer: Composer | None = None
        self._latest_fetch: object = None
        self._show_current()

    def on_fleet(self) -> None:
        self._selection.follow(self._items(), monotonic())
        self._show_current()

    def uncover(self) -> None:
        self.on_fleet()
        self.refresh()

    def refresh(self, item_id: str = "") -> None:
        """Fetch the shown item again, if it is this one or none is named."""
        entry = self._shown
        if entry is None or item_id not in ("", entry.item["id"]):
            return
        # Each call has its own connection, so an older answer may come last.
        fetch = self._latest_fetch = object()

        def arrived(whole: Json) -> None:
            asked = whole.get("dialog", {}).get("id")
            if fetch is self._latest_fetch and asked == entry.item.get("dialog_id"):
                entry.trouble = entry.trouble if entry.whole else ""
                if entry.fill(whole) and not self._composer:
                    self._picked = None
                self._stage.request_draw()

        def refused(why: str) -> None:
            if entry.whole is None and "unsent" not in entry.item:
                entry.trouble = why
                self._stage.request_draw()

        self._fetch(entry.item, arrived, refused)

    def render(self, width: int, height: int) -> Any:
        now, entry = monotonic(), self._shown
        self._selection.drawn(now)
        if (wait := entry.steady_at - now if entry else 0) > 0:
            self._stage.request_draw(wait)
        hints = [("", "…")] if wait > 0 and not self._composer else self._hints()
        picked = self._picked["number"] if self._picked else None
        return self._drawing.render(self._selection, picked, self._composer, hints, width, height)

    @property
    def takes_text(self) -> bool:
        return self._composer is not None

    def press(self, key: str) -> None:
        entry = self._shown
        if key in PAGES and not (self._composer and len(key) == 1):
            self._drawing.top += PAGES[key] * max(self._drawing.page - 1, 1)
        elif entry and self._composer:
            self._compose(entry, self._composer, key)
        elif key in MOVES:
            self._selection.move(MOVES[key], monotonic())
        elif entry and self._selection.admits(monotonic()) and not entry.gone:
            self._act(entry, key)
        self._show_current()

    def cancel(self) -> None:
        self.closed = not (self._composer or self._picked)
        self._put_down()

    def paste(self, text: str) -> None:
        if self._shown and self._composer:
            if not self._composer.insert(text):
                cut = f"The paste was cut: the box holds {MAX_DRAFT_CHARS} characters."
                self._desk.toasts.say(cut, "failed")
            self._desk.drafts[self._shown.item["id"]] = self._composer.text

    def point(self, mouse: Mouse) -> None:
        self._drawing.top += mouse.wheel * WHEEL_ROWS
        for rect, target in self._drawing.targets if mouse.clicked else []:
            if not rect.holds(mouse.x, mouse.y):
                continue
            if isinstance(target, Entry) and target in self._selection.entries:
                self._selection.current = target
            elif isinstance(target, int) and not self._composer:
                self.press(str(target))
        self._show_current()

    def _items(self) -> list[Json]:
        return self._desk.items()

    def _fetch(self, item: Json, then: Callable[[Json], None], refused: Refused) -> None:
        self._desk.fetch(item, then, refused)

    def _show_current(self) -> None:
        if self._shown is not self._selection.current:
            self._shown, self._drawing.top = self._selection.current, 0
            self._put_down()
            self.refresh()
        self._stage.request_draw()

    def _put_down(self) -> None:
        """The draft stays with the desk."""
        self._picked = self._composer = None

    def _offered(self, entry: Entry) -> dict[str, str]:
        """The keys that act on this item, with their hints."""
        item, keys = entry.item, {}
        if item["kind"] in PROMPTABLE and item["ref"] in self._stage.link.fleet.tabs:
            keys["p"] = "prompt"
        if item.get("turn") and item["kind"] != "dialog":
            keys["d"] = "diff"
        if item["kind"] in RESUMABLE:
            keys["r"] = "resume"
        keys["s"] = "dismiss" if item["kind"] in RESUMABLE or "unsent" in item else "seen"
        if self._stage.link.fleet.has_place(item["ref"]):
            keys["g"] = "go there"
        if self._copyable(entry):
            keys["y"] = "copy"
        return keys

    def _hints(self) -> Hints:
        entry = self._shown
        if self._composer:
            return [("enter", "send"), ("ctrl-j", "new line"), ("esc", "back")]
        if entry is None or entry.gone or entry.busy:
            return [("↑↓", "move")] * bool(entry)
        if self._picked:
            return [("enter", f"answer {self._picked['number']}"), ("esc", "back")]
        choose = [(f"1-{min(len(entry.options), 9)}", "choose")] * bool(entry.options)
        return [*choose, *self._offered(entry).items(), ("↑↓", "move")]

    def _act(self, entry: Entry, key: str) -> None:
        item, picked, self._picked = entry.item, self._picked, None
        if key == "enter" and picked:
            self._answer(entry, picked, "")
        elif key in PICKS and (options := entry.options):
            at = options.index(picked) + PICKS[key] if picked in options else 0
            self._picked = options[at % len(options)]
        elif key.isdecimal():
            self._picked = next((it for it in entry.options if it["number"] == int(key)), None)
        # In a dialog's tab, a second Enter would approve it.
        elif key == "enter" and item["kind"] != "dialog":
            self._act(entry, "g")
        elif key in self._offered(entry):
            self._run(entry, key)
        elif len(key) == 1:
            entry.unsettle()  # A sentence, perhaps, whose other letters are no commands either.

    def _run(self, entry: Entry, key: str) -> None:
        item, desk = entry.item, self._desk
        if key == "p":
            self._composer = Composer("Prompt", desk.drafts.get(item["id"], ""))
        elif key == "d":
            desk.review(agent_of(item), item["title"], item["turn"])
        elif key == "r":
            desk.resume(item, *self._begin(entry, "Resuming…"))
        elif key == "s":
            desk.mark_seen(item, *self._begin(entry, "…"))
        elif key == "y":
            self._stage.clipboard.copy(self._copyable(entry).encode(errors="replace"))
            desk.toasts.say("Copied.", seconds=2)
        elif key == "g":
            self.closed = True
            self._stage.show(item["ref"])

    def _copyable(self, entry: Entry) -> str:
        unsent, whole = entry.item.get("unsent", {}), entry.whole or {}
        return str(unsent.get("text") or whole.get("reply") or "")

    def _answer(self, entry: Entry, option: Json, text: str) -> None:
        if option.get("takes_text") and not self._composer:
            draft = self._desk.drafts.get(entry.item["id"], "")
            self._picked, self._composer = option, Composer("Text, if any", draft)
        else:
            self._put_down()
            self._desk.answer(entry.item, option, text, *self._begin(entry, "Answering…"))

    def _compose(self, entry: Entry, composer: Composer, key: str) -> None:
        if key != "enter":
            composer.press(key)
            self._desk.drafts[entry.item["id"]] = composer.text
        elif self._picked is None:
            if not composer.text.strip():
                return
            self._desk.prompt(entry.item, composer.text, partial(self._came_back, entry.item))
            self._selection.finish(entry)
        elif self._picked not in entry.options:
            entry.trouble = "The options have changed. Esc goes back, and keeps your text."
        elif not entry.gone and self._selection.admits(monotonic()):
            self._answer(entry, self._picked, composer.text.strip())

    def _came_back(self, item: Json) -> None:
        if isinstance(inbox := self._stage.dialog, Inbox):
            inbox._selection.expect_again(item)
            inbox.on_fleet()

    def _begin(self, entry: Entry, doing: str) -> tuple[Done, Refused]:
        """The entry takes no key until the daemon has called one of these."""

        def done() -> None:
            entry.busy = ""
            self._selection.finish(entry)
            self._show_current()

        def refused(why: str) -> None:
            entry.busy, entry.trouble = "", why
            if self._stage.dialog is not self or entry is not self._shown:
                self._desk.toasts.say(f"{entry.item['title']}: {why}", "failed")
            self.refresh()
            self._stage.request_draw()

        entry.busy, entry.trouble = doing, ""
        return done, refused
