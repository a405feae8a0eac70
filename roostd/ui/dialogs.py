"""The boxes that open over the panes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import urwid

from roost_protocol.limits import MAX_NAME_CHARS
from roostd.ui.dialog import Dialog
from roostd.ui.model import fuzzy_score
from roostd.ui.theme import Markup
from roostd.ui.widgets import row, text, width_of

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


class Prompt(Dialog):
    footer = "enter ok · esc cancel"

    def __init__(self, title: str, initial: str, then: Callable[[str], object]) -> None:
        self.title, self._then = title, then
        self.edit = urwid.Edit(("accent", "› "), initial, wrap="any")

    def body(self, height: int) -> list[Any]:
        return [self.edit]

    def press(self, key: str) -> None:
        if key == "enter":
            self.closed = True
            self._then(self.edit.edit_text)
        elif key == "ctrl u":
            self.edit.set_edit_text("")
        elif key and (len(key) > 1 or len(self.edit.edit_text) < MAX_NAME_CHARS):
            self.edit.keypress((self.columns,), key)

    def paste(self, text: str) -> None:
        for letter in filter(str.isprintable, text[:MAX_NAME_CHARS]):
            self.press(letter)


class Choice(NamedTuple):
    label: str
    act: Callable[[], object]
    note: str = ""
    mark: tuple[str, str] = ("", " ")
    detail: str = ""

    def draw(self, *, selected: bool, width: int = 0) -> Any:
        """Given a width, the selected one wraps, so that each can be read whole."""
        style, mark = self.mark
        left = [(style, f" {mark} "), ("bold" * selected, self.label), ("dim", f"  {self.detail}")]
        right = [("dim", f" {self.note} ")]
        if selected and 0 < width < width_of([*left, *right]) - 2 * (not self.detail):
            return hanging(left[0], [*left[1:], *right], "selected")
        return row(left if self.detail else left[:2], right, "selected" * selected)


def hanging(lead: tuple[str, str], rest: Markup, base: str = "") -> Any:
    """`rest` wraps beside `lead`."""
    columns = [(width_of([lead]), text([lead], base)), text(rest, base, wrap="space")]
    return urwid.AttrMap(urwid.Columns(columns), {None: base})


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
        matching = self._matching()
        head: list[Any] = [self.edit, *[urwid.Divider()] * (height > 5)]
        if not matching:
            self._shown, self.in_view = range(0), None
            return [*head, text([("dim", self._empty)], wrap="space")]
        chosen = matching[self._at].draw(selected=True, width=self.columns)
        spare = height - sum(it.rows((self.columns,)) for it in [*head, chosen])
        room = min(max(spare + 1, 1), MAX_CHOICES_SHOWN)
        first = max(self._at - room + 1, 0)
        self._shown = range(first, min(first + room, len(matching)))
        self.in_view = len(head) + self._at - first
        rows = [
            chosen if at == self._at else matching[at].draw(selected=False) for at in self._shown
        ]
        return [*head, *rows]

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

    @property
    def takes_text(self) -> bool:
        return False

    def press(self, key: str) -> None:
        self.box.top += STEPS.get(key, 0)
        self.closed = key in ("y", "Y", "n", "N")
        if key in ("y", "Y"):
            self._then()


class Page(Dialog):
    footer = "↑↓ scroll · any other key closes"
    width = 56

    def __init__(self, title: str, lines: Sequence[Markup]) -> None:
        self.title, self._lines = title, lines

    @property
    def takes_text(self) -> bool:
        return False

    def body(self, height: int) -> list[Any]:
        """A line's first part, if it is short and ends in a gap, is a heading for the rest."""
        return [
            hanging(line[0], line[1:])
            if len(line) > 1 and line[0][1].endswith("  ") and len(line[0][1]) < self.columns // 2
            else text(line, wrap="space")
            for line in self._lines
        ]

    def press(self, key: str) -> None:
        self.box.top += STEPS.get(key, 0)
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
        self._name_width = max(map(len, found)) + 2
        self._moved = False
        widest = self.BESIDE_FILES + self._name_width + max(map(len, found.values()))
        self.width = max(self.width, widest)

    @property
    def takes_text(self) -> bool:
        return False

    def body(self, height: int) -> list[Any]:
        rows = [self._row(at, name) for at, name in enumerate(self._found)]
        head = [text([("", self._about)], wrap="space"), urwid.Divider()]
        if sum(it.rows((self.columns,)) for it in [*head, *rows]) > height:
            # Enter also saves the rows that are out of view, so they are named first.
            ticked = ", ".join(name for name in self._found if name in self._chosen) or "none"
            head.insert(0, text([("accent", f"Enter wires: {ticked}")], wrap="space"))
        # It opens at the top, where the question is.
        self.in_view = len(head) + self._at if self._moved else None
        return [*head, *rows]

    def _row(self, at: int, name: str) -> Any:
        box, base = " [x] " if name in self._chosen else " [ ] ", "selected" * (at == self._at)
        parts = [("bold", name.ljust(self._name_width)), ("dim", self._found[name])]
        return hanging(("accent", box), parts, base)

    def press(self, key: str) -> None:
        self._moved = True
        if key in STEPS:
            self._at = (self._at + STEPS[key]) % len(self._found)
        elif key == " ":
            self._chosen ^= {list(self._found)[self._at]}
        elif key in ("enter", "n"):
            self.closed = True
            self._then([name for name in self._found if name in self._chosen and key == "enter"])

    def click(self, line: int) -> None:
        if -len(self._found) <= line < 0:
            self._at = len(self._found) + line
            self.press(" ")
