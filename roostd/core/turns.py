"""Recent turns, kept by tab so that they can be read after the agent and the tab have gone."""

from collections import deque
from collections.abc import Iterator
from itertools import takewhile

from msgspec import structs

from roost_protocol.events import TurnChanged
from roost_protocol.shapes import Turn
from roost_protocol.text import plain
from roostd.core import limits
from roostd.core.changes import Changes

# The last line of a reply that is not whole, whoever cut it. `plugins/forward.js` has a copy.
CUT_MARK = "[roostd: the rest of this reply was cut]"


class Turns:
    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._by_tab: dict[str, dict[int, Turn]] = {}
        self._closed_tabs: deque[str] = deque()

    def of(self, tab_id: str) -> list[Turn]:
        return list(self._by_tab.get(tab_id, {}).values())

    def after(self, turn: Turn) -> Iterator[Turn]:
        """Its tab's later turns, the newest first."""
        kept = reversed(self._by_tab.get(turn.tab_id, {}).values())
        return takewhile(lambda it: it.number > turn.number, kept)

    def all(self) -> list[Turn]:
        return [turn for kept in self._by_tab.values() for turn in kept.values()]

    def find(self, tab_id: str, number: int) -> Turn | None:
        return self._by_tab.get(tab_id, {}).get(number)

    def add(self, turn: Turn) -> None:
        kept = self._by_tab.setdefault(turn.tab_id, {})
        kept[turn.number] = turn
        if len(kept) > limits.MAX_TURNS_PER_TAB:
            self._delete(kept.pop(next(iter(kept))))

    def save(self, turn: Turn) -> None:
        self._changes.unsaved["turn", key_of(turn.tab_id, turn.number)] = turn

    def keep_reply(self, tab_id: str, number: int, reply: str | None) -> None:
        """Replies go to the store, and are read from there when asked for."""
        if reply is None or (turn := self.find(tab_id, number)) is None:
            return
        is_cut = len(reply) > limits.MAX_REPLY_CHARS or reply.endswith(CUT_MARK)
        kept = plain(reply.removesuffix(CUT_MARK)[: limits.MAX_REPLY_CHARS])
        if is_cut:
            kept = f"{kept.rstrip()}\n{CUT_MARK}".lstrip("\n")
        self._changes.unsaved["reply", key_of(tab_id, number)] = kept
        if is_cut != bool(turn.reply_cut):
            turn.reply_cut = is_cut or None
            self.save(turn)

    def publish(self, turn: Turn) -> None:
        self.save(turn)
        self._changes.emit(TurnChanged(structs.replace(turn)))

    def forget(self, turn: Turn, *, keep_outline: bool) -> None:
        """Its outline is its number, times and outcome."""
        self._delete(turn)
        if keep_outline:
            turn.reason = turn.reply_cut = None
            self.save(turn)
        else:
            del self._by_tab[turn.tab_id][turn.number]

    def retire(self, tab_id: str) -> None:
        """Note that a tab has closed, and forget the turns of the one that closed longest ago."""
        if tab_id in self._by_tab:
            self._closed_tabs.append(tab_id)
        if len(self._closed_tabs) > limits.MAX_CLOSED_TABS_WITH_TURNS:
            for turn in self._by_tab.pop(self._closed_tabs.popleft()).values():
                self._delete(turn)

    def revive(self, tab_id: str) -> None:
        if tab_id in self._closed_tabs:
            self._closed_tabs.remove(tab_id)

    def _delete(self, turn: Turn) -> None:
        unsaved, key = self._changes.unsaved, key_of(turn.tab_id, turn.number)
        unsaved["turn", key] = unsaved["reply", key] = None


def key_of(tab_id: str, number: int) -> str:
    return f"{tab_id}.{number}"
