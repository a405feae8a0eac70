"""The keys of the list of worktrees. Each change is asked about first, and none moves the focus."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import urwid

from roost_protocol.client import Json
from roostd.ui import model
from roostd.ui.dialog import FullScreen
from roostd.ui.inbox import detail
from roostd.ui.inbox.desk import OpenReview
from roostd.ui.inbox.drawing import Hints, filled, hint_rows
from roostd.ui.keys import Mouse
from roostd.ui.stage import Stage
from roostd.ui.toasts import Toasts
from roostd.ui.widgets import row, text
from roostd.ui.worktrees import drawing
from roostd.ui.worktrees.drawing import count
from roostd.ui.worktrees.listing import Listing, Tree

MOVES = {"up": -1, "k": -1, "shift tab": -1, "down": 1, "j": 1, "tab": 1}
PAGES = {"page up": -1, "page down": 1, " ": 1}
ONE_ROW_OF_HINTS_COLUMNS = 100
NONE_FOUND = "No tab is in a git repository. `roost spawn --worktree` makes a worktree."


class Message(NamedTuple):
    """With a `key`, it is a question, and that key is its yes."""

    words: str
    style: str = ""
    key: str = ""
    hint: str = ""
    act: Callable[[], None] = lambda: None


class Worktrees(FullScreen):
    def __init__(self, stage: Stage, toasts: Toasts, review: OpenReview) -> None:
        self._stage, self._toasts, self._review = stage, toasts, review
        self._listing = Listing(stage, self._follow)
        self._current: Tree | None = None
        self._message: Message | None = None
        self._busy = False
        self._first_row = self._top = 0
        self._page = 1
        self._shown: list[Tree | None] = []
        self._seen = self._signs_of_change()
        self._listing.reload()

    def on_fleet(self) -> None:
        if (signs := self._signs_of_change()) != self._seen:
            self._seen = signs
            self._listing.reload()

    @property
    def takes_text(self) -> bool:
        return False

    def press(self, key: str) -> None:
        message, tree = self._message, self._current
        if key in PAGES:
            self._top += PAGES[key] * self._page
        elif self._busy:
            return
        elif message and message.key:
            if key in (message.key, "n"):
                self._tell(None)
            if key == message.key:
                message.act()
        elif key == "r":
            self._tell(None)
            self._listing.reload()
        elif key == "q":
            self.closed = True
        elif tree and key in MOVES:
            trees = self._listing.trees
            self._select(trees[min(max(trees.index(tree) + MOVES[key], 0), len(trees) - 1)])
        elif tree and (key := "g" if key == "enter" else key) in self._offered(tree):
            self._run(tree, key)

    def cancel(self) -> None:
        self.closed = not self._asking
        self._tell(None)

    def point(self, mouse: Mouse) -> None:
        self._top += mouse.wheel
        if mouse.clicked and 0 < mouse.y <= len(self._shown) and not (self._asking or self._busy):
            if (tree := self._shown[mouse.y - 1]) in self._listing.trees:
                self._select(tree)
        self._stage.request_draw()

    def render(self, width: int, height: int) -> Any:
        footer = hint_rows(self._hints(), width, 1 if width >= ONE_ROW_OF_HINTS_COLUMNS else 2)
        room, fleet = max(height - 2 - len(footer), 1), self._stage.link.fleet
        listed = drawing.list_rows(self._listing.trees, self._current, fleet, width)
        lines = self._lines(width - 2)
        above = min(len(listed), max(room // 3, room - len(lines) - 1))
        at = next((at for at, (tree, _) in enumerate(listed) if tree is self._current), 0)
        first = min(max(self._first_row, at - above + 1), at - (above > 1), len(listed) - above)
        self._first_row = first = max(first, 0)
        self._shown = [tree for tree, _ in listed[first : first + above]]
        self._page = page = max(room - above, 1)
        self._top = top = max(min(self._top, len(lines) - page), 0)
        hidden = max(len(lines) - top - page, 0)
        more = f" ↓ {hidden} more: space " * bool(hidden)
        rows = [
            row([("bold accent", " Worktrees")], [("dim", " esc closes ")], "bar"),
            *(widget for _, widget in listed[first : first + above]),
            text([("bold accent", more), ("line", "─" * (width - len(more)))]),
            *filled([text([(style, f" {it}")]) for style, it in lines[top : top + page]], page),
        ]
        return urwid.Pile(rows + footer).render((width,))

    @property
    def _asking(self) -> bool:
        return bool(self._message and self._message.key)

    def _lines(self, width: int) -> list[detail.Styled]:
        message, listing = self._message, self._listing
        parts = [detail.prose(message.words, width, message.style)] if message else []
        if self._current:
            parts.append(drawing.about(self._current, width))
        else:
            parts.append(detail.prose("Reading…" if listing.loading else NONE_FOUND, width, "dim"))
        parts += [detail.prose(trouble, width, "waiting") for trouble in listing.troubles]
        return [line for part in parts for line in [("", ""), *part]][1:]

    def _hints(self) -> Hints:
        if self._message and self._message.key:
            return [(self._message.key, self._message.hint), ("n", "no")]
        if self._busy or self._current is None:
            return []
        return [*self._offered(self._current).items(), ("r", "reload")]

    def _signs_of_change(self) -> object:
        fields = ("ref", "checkout", "conflicts", "agent_lifecycle", "stale")
        return [[tab.get(it) for it in fields] for tab in self._stage.link.fleet.tabs.values()]

    def _follow(self) -> None:
        """The selection is a worktree, not a row. It starts at the focused tab's."""
        trees, old, focus = self._listing.trees, self._current, self._stage.arrangement.focus
        same = [tree for tree in trees if old and tree.key == old.key]
        if old and not same and self._asking:
            self._tell(Message(f"{drawing.name_of(old)} has gone.", "waiting"))
        near = [tree for tree in trees if (tree[:2] == old[:2] if old else focus in tree.tabs)]
        self._current = next(iter(same or near or trees), None)
        self._stage.request_draw()

    def _select(self, tree: Tree | None) -> None:
        self._current = tree
        self._tell(None)

    def _tell(self, message: Message | None) -> None:
        self._message, self._top = message, 0
        if message and (self._stage.dialog is not self or self.closed):
            self._toasts.say(message.words, message.style)
        self._stage.request_draw()

    def _tab_in(self, tree: Tree) -> Json | None:
        tabs = [tab for ref in tree.tabs if (tab := self._stage.link.fleet.tabs.get(ref))]
        return max(tabs, key=lambda tab: tab["hook_active"], default=None)

    def _offered(self, tree: Tree) -> dict[str, str]:
        facts, keys = tree.facts, dict[str, str]()
        if tree.branch and not facts.get("is_main"):
            keys |= {"m": "merge", "s": "squash", "x": "remove"}
            if facts["base"] in facts["conflicts"]:
                keys["h"] = "hand over"
        return keys | ({"d": "diff", "g": "go there"} if self._tab_in(tree) else {})

    def _run(self, tree: Tree, key: str) -> None:
        commits, tab = count(tree.facts["ahead"], "commit"), self._tab_in(tree)
        if key in ("m", "s"):
            verb = "Merge" if key == "m" else "Squash"
            question = f"{verb} {tree.branch} ({commits}) into {tree.facts['base']}?"
            merge = partial(self._merge, tree, squash=key == "s")
            self._tell(Message(question, "bold", "y", verb.lower(), merge))
        elif key == "x":
            question = f"Remove the worktree and the branch {tree.branch}?"
            self._tell(Message(question, "bold", "y", "remove", partial(self._remove, tree)))
        elif key == "h":
            self._hand_over(tree)
        elif key == "d" and tab:
            self._review(tab["ref"], model.name_of(tab), None)
        elif key == "g" and tab:
            self.closed = True
            self._stage.show(tab["ref"])

    def _merge(self, tree: Tree, *, squash: bool) -> None:
        def merged(result: Json) -> Message:
            if not result["commits"]:
                return Message(f"{result['base']} already has all of {tree.branch}.")
            what = f"{count(result['commits'], 'commit')} of {tree.branch}"
            verb = "Squashed" if squash else "Merged"
            return Message(f"{verb} {what} into {result['base']}.", "bold finished")

        offer = Message("", "failed", "h", "hand it to the agent", partial(self._hand_over, tree))
        self._call("worktree.merge", tree, merged, {"conflict": offer}, squash=squash)

    def _remove(self, tree: Tree, *, force: bool = False) -> None:
        def removed(result: Json) -> Message:
            dropped = "".join(f"\nDropped: {it}" for it in result["dropped"])
            return Message(f"Removed {tree.branch}.{dropped}", "bold finished")

        # Not `y`, which a double press of the first answer would give.
        act = partial(self._remove, tree, force=True)
        offer = Message("", "failed", "F", "remove it, and lose that", act)
        self._call("worktree.remove", tree, removed, {"would-lose": offer}, force=force)

    def _hand_over(self, tree: Tree) -> None:
        def drafted(result: Json) -> Message:
            prompt = result["prompt"]
            if not result.get("tab_id"):
                copy = partial(self._stage.clipboard.copy, prompt.encode(errors="replace"))
                words = f"No agent runs in {tree.branch}. Start one there with this prompt:"
                return Message(f"{words}\n\n{prompt}", "", "y", "copy it", copy)
            send = partial(self._send, tree, tree.ref(result["tab_id"]), prompt)
            return Message(f"Send this to its agent?\n\n{prompt}", "", "y", "send", send)

        self._call("worktree.handover", tree, drafted, {})

    def _send(self, tree: Tree, ref: str, prompt: str) -> None:
        """It may wait for minutes, so the list stays in use, and no question is replaced."""

        def tell(words: str, style: str) -> None:
            if self._asking or self._busy:
                self._toasts.say(words, style)
            else:
                self._tell(Message(words, style))

        tell(f"Sending to the agent in {tree.branch}…", "accent")
        self._stage.link.ask(
            "tab.prompt",
            lambda _: tell(f"The agent in {tree.branch} has the conflict.", "bold finished"),
            lambda why: tell(f"Not sent to the agent in {tree.branch}: {why}", "failed"),
            tab_id=ref,
            text=prompt,
        )

    def _call(
        self,
        op: str,
        tree: Tree,
        then: Callable[[Json], Message],
        offers: dict[str, Message],
        **params: object,
    ) -> None:
        """`offers` has the question that follows a refusal, by its code."""

        def settle(message: Message) -> None:
            self._busy = False
            self._tell(message)
            self._listing.reload()

        def refused(code: str, why: str) -> None:
            settle(offers.get(code, Message("", "failed"))._replace(words=why))

        if (where := self._listing.address_of(tree)) is None:
            refused("", f"Open a tab in {tree.repository} on {tree.host}, and try again.")
            return
        self._busy = True
        self._tell(Message("Working…", "dim"))
        params |= where | {"branch": tree.branch}
        self._stage.link.request(op, lambda result: settle(then(result)), refused, **params)
