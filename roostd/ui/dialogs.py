"""The boxes that open over the panes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import urwid

from roost_protocol.limits import MAX_NAME_CHARS
from roostd.ui.keys import Mouse
from roostd.ui.model import fuzzy_score
from roostd.ui.theme import Markup, row, text

MAX_CHOICES_SHOWN = 14
STEPS = {
    "up": -1,
    "ctrl p": -1,
    "shift tab": -1,
    "down": 1,
    "ctrl n": 1,
    "tab": 1,
    "page up": -10,
    "page down": 10,
}


class Dialog:
    title = ""
    footer = ""
    width = 68
    closed = False

    def body(self, height: int) -> list[Any]:
        raise NotImplementedError

    def press(self, key: str) -> None:
        self.closed = True

    def cancel(self) -> None:
        self.closed = True

    def paste(self, text: str) -> None:
        """A piece of a paste, which is never taken as keys."""

    def on_fleet(self) -> None:
        """The tabs or the inbox have changed."""

    def uncover(self) -> None:
        """It is back, after another had its place and its news."""
        self.on_fleet()

    def click(self, line: int) -> None:
        """`line` counts up from the last one of the body, which is -1."""

    def render(self, width: int, height: int) -> Any:
        footer = [urwid.Divider(), text([("dim", self.footer)])]
        content = urwid.Padding(urwid.Pile(self.body(max(height - 4, 1)) + footer), left=1, right=1)
        box = urwid.LineBox(
            urwid.AttrMap(content, {None: "plain"}),
            self.title,
            title_align="left",
            title_attr="bold accent",
            tlcorner="╭",
            trcorner="╮",
            blcorner="╰",
            brcorner="╯",
        )
        return urwid.AttrMap(box, {None: "accent"}).render((width,), focus=True)


class FullScreen(Dialog):
    """It takes the place of the panes, whose tabs then do not count as seen."""

    def point(self, mouse: Mouse) -> None:
        raise NotImplementedError


class Prompt(Dialog):
    footer = "enter ok · esc cancel"

    def __init__(self, title: str, initial: str, then: Callable[[str], object]) -> None:
        self.title, self._then = title, then
        self.edit = urwid.Edit(("accent", "› "), initial, wrap="clip")

    def body(self, height: int) -> list[Any]:
        return [self.edit]

    def press(self, key: str) -> None:
        if key == "enter":
            self.closed = True
            self._then(self.edit.edit_text)
        elif key == "ctrl u":
            self.edit.set_edit_text("")
        elif key and (len(key) > 1 or len(self.edit.edit_text) < MAX_NAME_CHARS):
            self.edit.keypress((self.width,), key)

    def paste(self, text: str) -> None:
        for letter in filter(str.isprintable, text[:MAX_NAME_CHARS]):
            self.press(letter)


class Choice(NamedTuple):
    label: str
    act: Callable[[], object]
    note: str = ""
    mark: tuple[str, str] = ("", " ")
    detail: str = ""

    def draw(self, *, selected: bool) -> Any:
        style, mark = self.mark
        left = [(style, f" {mark} "), ("bold" * selected, self.label), ("dim", f"  {self.detail}")]
        return row(left, [("dim", f" {self.note} ")], "selected" * selected)


class Picker(Prompt):
    footer = "↑↓ move · enter choose · esc close"

    def __init__(
        self, title: str, choices: Sequence[Choice], empty: str = "Nothing matches."
    ) -> None:
        super().__init__(title, "", lambda _: self._choose())
        self._choices, self._empty = choices, empty
        self._at = 0
        self._shown = range(0)

    def body(self, height: int) -> list[Any]:
        matching, room = self._matching(), min(max(height - 2, 1), MAX_CHOICES_SHOWN)
        first = max(self._at - room + 1, 0)
        self._shown = range(first, min(first + room, len(matching)))
        rows = [matching[at].draw(selected=at == self._at) for at in self._shown]
        return [self.edit, urwid.Divider(), *(rows or [text([("dim", self._empty)])])]

    def press(self, key: str) -> None:
        if key in STEPS:
            self._at = min(max(self._at + STEPS[key], 0), max(len(self._matching()) - 1, 0))
        else:
            super().press(key)
            self._at = 0

    def click(self, line: int) -> None:
        if -len(self._shown) <= line < 0:
            self._at = self._shown[line]
            self.press("enter")

    def _matching(self) -> list[Choice]:
        query = self.edit.edit_text
        scored = [(fuzzy_score(query, f"{c.label} {c.detail} {c.note}"), c) for c in self._choices]
        scored.sort(key=lambda pair: pair[0] or 0)
        return [choice for score, choice in scored if score is not None]

    def _choose(self) -> None:
        if matching := self._matching():
            matching[self._at].act()


class Confirm(Dialog):
    footer = "y yes · n no"

    def __init__(self, title: str, question: str, then: Callable[[], object]) -> None:
        self.title, self._question, self._then = title, question, then

    def body(self, height: int) -> list[Any]:
        return [text([("", self._question)], wrap="space")]

    def press(self, key: str) -> None:
        self.closed = key in ("y", "Y", "n", "N")
        if key in ("y", "Y"):
            self._then()


class Page(Dialog):
    footer = "↑↓ scroll · any other key closes"
    width = 56

    def __init__(self, title: str, lines: Sequence[Markup]) -> None:
        self.title, self._lines, self._top = title, lines, 0

    def body(self, height: int) -> list[Any]:
        self._top = max(min(self._top, len(self._lines) - height), 0)
        return [text(line) for line in self._lines[self._top : self._top + height]]

    def press(self, key: str) -> None:
        self._top += STEPS.get(key, 0)
        self.closed = key not in STEPS


class Consent(Dialog):
    title = "Agent hooks"
    footer = "space toggle · enter save · n none · esc later"
    ABOUT = (
        "To show what each agent is doing, roostd adds hooks to its settings. Nothing else in "
        "those files changes, and `roostctl agent uninstall --all` restores them exactly."
    )
    BESIDE_FILES = 9  # Columns, for the border and the box.

    def __init__(
        self,
        found: dict[str, str],
        own_files: str,
        chosen: set[str],
        then: Callable[[list[str]], object],
    ) -> None:
        """`found` has each agent's name and the files that would be written."""
        self._found, self._chosen, self._then, self._at = found, chosen, then, 0
        self._about = self.ABOUT + f" Your answer is kept in {own_files}." * bool(own_files)
        self._name_width, self._top, self._shown = max(map(len, found)) + 2, 0, len(found)
        # An agent has one row, and no file may be cut from it.
        widest = self.BESIDE_FILES + self._name_width + max(map(len, found.values()))
        self.width = max(self.width, widest)

    def body(self, height: int) -> list[Any]:
        about, names = text([("", self._about)], wrap="space"), list(self._found)
        room = height - about.rows((self.width - 4,)) - 1
        self._shown = min(len(names), max(room, 1))
        lowest, highest = self._at - self._shown + 1, min(self._at, len(names) - self._shown)
        self._top = min(max(self._top, lowest), highest)
        window = names[self._top : self._top + self._shown]
        # Enter also saves the rows that are out of view, so they are named.
        unseen = [name for name in names if name not in window]
        more = f"↑↓ {len(unseen)} more: {', '.join(unseen)}" if unseen else ""
        rows = []
        for at, name in enumerate(window, self._top):
            box = " [x] " if name in self._chosen else " [ ] "
            parts = [
                ("accent", box),
                ("bold", name.ljust(self._name_width)),
                ("dim", self._found[name]),
            ]
            rows.append(row(parts, base="selected" * (at == self._at)))
        return [about, text([("accent", more)]), *rows]

    def press(self, key: str) -> None:
        if key in STEPS:
            self._at = (self._at + STEPS[key]) % len(self._found)
        elif key == " ":
            self._chosen ^= {list(self._found)[self._at]}
        elif key in ("enter", "n"):
            self.closed = True
            self._then([name for name in self._found if name in self._chosen and key == "enter"])

    def click(self, line: int) -> None:
        if -self._shown <= line < 0:
            self._at = self._top + self._shown + line
            self.press(" ")
