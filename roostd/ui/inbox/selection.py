"""Which item a key is meant for. Pure, with the time passed in.

The user presses a key for what they saw a moment ago, so:

- The selection is an item, never a position, and only the user moves it.
- Rows keep their order. What arrives goes last, and what vanishes stays as a dead row.
- An item that has just arrived, changed or come up next takes no action until it has been on the
  screen for `STEADY_SECONDS`. A key in that time starts it again, so a held key acts once.
"""

from dataclasses import dataclass
from math import inf

from roost_protocol.client import Json

STEADY_SECONDS = 0.5
# A dead row keeps its place for at least this long.
LINGER_SECONDS = 2.0


@dataclass(eq=False)
class Entry:
    item: Json
    # With its dialog or reply, once that has come.
    whole: Json | None = None
    gone_at: float | None = None
    # What the daemon is doing about it, or why that failed.
    busy: str = ""
    trouble: str = ""
    # Infinite until it has been drawn. The wait is counted from then.
    steady_at: float = inf
    wait: float = STEADY_SECONDS

    @property
    def gone(self) -> bool:
        return self.gone_at is not None

    @property
    def options(self) -> list[Json]:
        return list((self.whole or {}).get("dialog", {}).get("options", []))

    def unsettle(self) -> None:
        self.steady_at, self.wait = inf, STEADY_SECONDS

    def fill(self, whole: Json) -> bool:
        """Say whether this replaces a dialog that the user may have read."""
        changed = self.whole is not None and self.whole.get("dialog") != whole.get("dialog")
        self.whole = whole
        if changed:
            self.unsettle()
        return changed


def identity(item: Json) -> tuple[str, str]:
    return item["id"], item.get("dialog_id", "")


class Selection:
    def __init__(self, items: list[Json], start_ref: str = "") -> None:
        self.entries = [Entry(item, wait=0) for item in items]
        wanted = [entry for entry in self.entries if entry.item["ref"] == start_ref]
        self.current = next(iter(wanted or self.entries), None)
        # The daemon may answer a call before its event says that the item has closed.
        self._finished: set[tuple[str, str]] = set()

    def follow(self, items: list[Json], now: float) -> None:
        fresh = {identity(item): item for item in items}
        self._finished &= fresh.keys()
        for entry in self.entries:
            if item := fresh.pop(identity(entry.item), None):
                entry.item, entry.gone_at = item, None
            elif not entry.gone:
                entry.gone_at = now
        for item in (item for key, item in fresh.items() if key not in self._finished):
            self._add(Entry(item))
        self.current = self.current or next(iter(self.entries), None)

    def _add(self, new: Entry) -> None:
        """An agent's alert comes a moment before its item, which then takes over that row."""
        for at, old in enumerate(self.entries):
            if old.gone and (old.item["kind"], old.item["ref"]) == ("alert", new.item["ref"]):
                self.entries[at] = new
                self.current = new if self.current is old else self.current
                return
        self.entries.append(new)

    def drawn(self, now: float) -> None:
        for entry in self.entries:
            if entry.steady_at == inf:
                entry.steady_at = now + entry.wait

    def admits(self, now: float) -> bool:
        """Whether a key pressed now may act on the selected item."""
        entry = self.current
        if entry and now < entry.steady_at:
            entry.unsettle()
            return False
        return entry is not None and not entry.busy

    def move(self, by: int, now: float) -> None:
        if self.current is None:
            return
        at = self.entries.index(self.current) + by
        ahead = self.entries[at:] if by > 0 else self.entries[: at + 1][::-1]
        target = next((entry for entry in ahead if not _has_lingered(entry, now)), None)
        if target is None and self.current.gone:
            self.finish(self.current)
        self.current = target or self.current
        self.entries = [
            entry
            for entry in self.entries
            if entry is self.current or not _has_lingered(entry, now)
        ]

    def finish(self, entry: Entry) -> None:
        """The user has dealt with it. If they are still on it, they go on to the next."""
        self._finished.add(identity(entry.item))
        if entry is not self.current:
            return  # It dies in place, so that no row moves under the user.
        at = self.entries.index(entry)
        onward = [it for it in self.entries[at + 1 :] + self.entries[:at] if not it.gone]
        self.entries = [it for it in self.entries if it in onward]
        self.current = next(iter(onward), None)
        if self.current:
            self.current.unsettle()

    def expect_again(self, item: Json) -> None:
        self._finished.discard(identity(item))


def _has_lingered(entry: Entry, now: float) -> bool:
    return entry.gone_at is not None and now - entry.gone_at >= LINGER_SECONDS
