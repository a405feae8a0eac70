"""Press the keys for one option.

Each key is written in the same `apply` as a look that finds the dialog unchanged. None is ever
repeated: a slow agent would take the second for whatever the first one opened.
"""

from collections.abc import Callable
from time import monotonic

import trio

from roost_protocol import RoostError
from roostd.brands.input_box import View
from roostd.brands.menu import TextOption
from roostd.core.agent import Agent, Dialog, State
from roostd.daemon.feature import LiveTab, Reactor
from roostd.features.dialogs import rules, sight
from roostd.features.dialogs.sight import Sight
from roostd.features.dialogs.watching import Recent
from roostd.terminal.screen import BRACKETED_PASTE

LOOK_SECONDS = 0.03
# How long an agent has to draw what a key did.
REACT_SECONDS = 8.0
# Some agents take an Enter that closely follows text for a part of it.
AFTER_TEXT_SECONDS = 0.3
APPLICATION_ARROWS = 1
ENTER = "\r"


def gone(why: str) -> RoostError:
    return RoostError("dialog-gone", f"{why}; nothing was chosen")


class Presser:
    def __init__(
        self, reactor: Reactor, live: LiveTab, agent: Agent, first: Sight, recent: Recent
    ) -> None:
        self._reactor, self._live, self._agent, self._recent = reactor, live, agent, recent
        self._first, self._keys = first, recent.keys
        self.dialog: Dialog = agent.dialogs[0]
        self._name = f"dialog {agent.name_of(self.dialog)}"
        # Its labels change as text goes into one.
        self._is_typing = False
        self.may_have_answered = False

    async def choose(self, index: int, text: str) -> None:
        """Return once the dialog has closed."""
        choice, deaf = self._first.menu.choices[index], sight.rules_of(self._live).deaf_seconds
        await trio.sleep(max(self._recent.shown_at + deaf - monotonic(), 0))
        if choice.key and not text:
            await self._type_key(choice.key)
        else:
            await self._move_to(index)
            if choice.text and text:
                await self._fill_in(index, choice.text, text)
            last = choice.text.without_text if choice.text and not text else ENTER
            await self._press(last, at=index, answers=True)
        await self._wait_until(self._has_closed, "the keys were pressed, but it is still open")

    async def _type_key(self, key: str) -> None:
        """Enter follows only where the program shows that it is waiting for the line's end."""
        live, before = self._live, self._live.view()
        if key == ENTER or live.pump.edits_lines():
            await self._press(key.removesuffix(ENTER) + ENTER, answers=True)
            return
        await self._press(key, answers=True)

        def is_echoed() -> bool:
            return self._is_open() and _shows_typed(before, live.view(), key)

        await self._wait_until(lambda: is_echoed() or self._has_closed(), "it ignored the key")
        await trio.sleep(AFTER_TEXT_SECONDS)
        with self._reactor.apply(live.id):
            if is_echoed() and self._recent.keys == self._keys:
                self._write(ENTER)

    async def _move_to(self, index: int) -> None:
        menu, at = self._first.menu, self._first.selected
        if at is None:
            raise RoostError("unreadable", "its screen does not show which option is selected")
        if at == index and menu.pointed is None:
            # A colour may mean something else, unless it follows the arrows.
            at = await self._step(at, -1 if at else 1)
        while at != index:
            at = await self._step(at, 1 if index > at else -1)

    async def _step(self, at: int, step: int) -> int:
        screen = self._live.pump.screen
        is_application = screen.mode(APPLICATION_ARROWS) and not screen.input_modes().kitty_flags
        letter = ("DC" if self._first.menu.is_sideways else "AB")[step > 0]
        await self._press(("\x1bO" if is_application else "\x1b[") + letter, at=at)

        def has_moved() -> bool:
            return (now := self._look()) is not None and now.selected == at + step

        await self._wait_until(has_moved, "its selection did not follow; nothing was chosen")
        return at + step

    async def _fill_in(self, index: int, how: TextOption, text: str) -> None:
        screen = self._live.pump.screen
        pasted = f"\x1b[200~{text}\x1b[201~" if screen.mode(BRACKETED_PASTE) else text
        for keys in filter(None, (how.opens, pasted)):
            before = await self._press(keys, at=index)
            self._is_typing = True

            def is_drawn(before: list[str] = before) -> bool:
                return self._look() is not None and self._rows_from(index) != before

            await self._wait_until(is_drawn, "it did not show the text; nothing was chosen")
            await trio.sleep(AFTER_TEXT_SECONDS)

    async def _press(self, keys: str, *, at: int | None = None, answers: bool = False) -> list[str]:
        """Return the rows from that option down, as they were."""
        before: list[str] = []

        def is_pressed() -> bool:
            if (now := self._look()) is None:
                return False
            if at not in (None, now.selected):
                raise gone(f"the selection in {self._name} has moved")
            before.extend(self._rows_from(at or 0))
            if answers:
                self._retire_id()
            self._write(keys)
            return True

        with trio.move_on_after(REACT_SECONDS / 4):  # It may be halfway through a redraw.
            while not self._holds(is_pressed):
                await trio.sleep(LOOK_SECONDS)
            return before
        raise gone(f"{self._name} has left the screen")

    def _retire_id(self) -> None:
        """Saved before the key. After a crash the screen may still show the dialog, and a
        repeated answer would go to the next one."""
        self.may_have_answered = self.dialog.was_left = True
        self._reactor.workspace.agents.save(self._agent)
        self._reactor.saver.save()

    def _rows_from(self, index: int) -> list[str]:
        now = sight.look(self._live)
        return list(self._live.view().rows[now.menu.choices[index].row :]) if now else []

    def _write(self, keys: str) -> None:
        """Not by `live.type`, whose listeners would take these for a draft."""
        live = self._live
        live.pump.write(keys.encode())
        live.typed_at, live.tab.had_input = monotonic(), True

    def _look(self) -> Sight | None:
        """Our menu, or None if none is drawn in full. Anything else ends the answer."""
        if not self._is_open():
            raise gone(f"{self._name} has closed")
        if self._recent.keys != self._keys:
            raise gone(f"someone else has typed in {self._name}")
        if (now := sight.look(self._live)) and not self._is_ours(now):
            if rules.is_half_drawn(self._first.menu, now.menu):
                return None
            raise gone(f"{self._name} has changed")
        return now

    def _is_ours(self, now: Sight) -> bool:
        ours, theirs = self._first.menu, now.menu
        if self._is_typing:
            return (ours.question, len(ours.choices)) == (theirs.question, len(theirs.choices))
        return ours.digest == theirs.digest

    def _is_open(self) -> bool:
        agent = self._agent
        waits = not self._live.closed and self._live.agent is agent and agent.state is State.WAITING
        return waits and any(it is self.dialog for it in agent.dialogs)

    def _has_closed(self) -> bool:
        return not (self._is_open() and (now := sight.look(self._live)) and self._is_ours(now))

    def _holds(self, condition: Callable[[], bool]) -> bool:
        with self._reactor.apply(self._live.id):
            if self._reactor.stopping:
                raise RoostError("shutting-down", "the daemon is stopping")
            return condition()

    async def _wait_until(self, condition: Callable[[], bool], otherwise: str) -> None:
        """It must hold at two looks in a row, since one may find a screen half drawn."""
        held = 0
        with trio.move_on_after(REACT_SECONDS):
            while (held := held + 1 if self._holds(condition) else 0) < 2:
                await trio.sleep(LOOK_SECONDS)
            return
        raise RoostError("stalled", f"{self._name}: {otherwise}. Look at the tab")


def _shows_typed(before: View, now: View, key: str) -> bool:
    was = before.rows[before.row].ljust(before.column)[: before.column]
    return now.row == before.row and now.rows[now.row] == was + key
