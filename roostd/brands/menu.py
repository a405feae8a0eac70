"""A manifest's `[menu]`, and the options that it finds on a screen.

A menu is numbered rows, rows with a pointer, a line of keys such as `[y] yes`, or what the
manifest's `row` or `column` matches. Of several, the lowest on the screen counts.
"""

import re
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import Literal, NamedTuple

from roostd.brands import tables
from roostd.brands.input_box import View

MAX_OPTIONS = 30
MAX_ROWS_BELOW, MAX_ROWS_BETWEEN, MAX_HEAD_ROWS = 7, 6, 12
# A row that ends this near the edge, given the next row's first word, has wrapped.
WRAP_MARGIN = 6

_FRAMES = "│┃║"
_POINTER = "[❯›❭>●▶▸►→➜]"
_NUMBERED = re.compile(rf" *(?:({_POINTER}) ?|[·○] )?(\d\d?)(?:[.)]|(?<=[❭·] \d)) +(\S.*)")
_POINTED = re.compile(rf" *{_POINTER} (?=\S)")
_RADIO = re.compile(r"^[○◯◉●] ")
_CHECKBOX = re.compile(r"\[[ x✓✔]\] |[☐☑☒] ")
_KEY_THEN_LABEL = re.compile(r"(?:^|(?<=\s))\[(\w|enter|esc)\] +(\w[^\[]*)", re.IGNORECASE)
_KEY_IN_LABEL = re.compile(r"(?<!\w)[(\[]([A-Za-z])[)\]]([a-z][\w' ]*)")
_YES_OR_NO = re.compile(r"[(\[](y|yes)/(n|no)[)\]][:?> ]*$", re.IGNORECASE)
_NAMED_KEYS = {"enter": "\r", "esc": "\x1b"}
_TEXT = re.compile(r"[^\s─-▟]")
_EDGE = re.compile(r" *[╭┌╔]?[─━═]{8}")
# What changes while a question stays the same: wrapping, frames, spinners and timers.
_PASSING = re.compile(r"\b\d+(?:\.\d+)?m?s\b|[^\w!-~]")


class TextOption(tables.Table, frozen=True):
    """An option that takes the user's own words."""

    label: str
    # It does so only while this is on the screen.
    hint: str = ""
    # The text is typed at the option, after the key `opens`; or it is the next prompt.
    goes: Literal["inline", "prompt"] = "inline"
    opens: str = ""
    # The key that chooses it with no text. Empty if there is none.
    without_text: str = "\r"

    def __post_init__(self) -> None:
        tables.check_patterns(self.label, self.hint)


class MenuRules(tables.Table, frozen=True):
    # Their group `options` has the labels: side by side, or one to a row.
    row: str = ""
    column: str = ""
    # A dialog's first row, if no frame or rule marks it; and the rows of a list that are no option.
    top: str = ""
    skip: str = ""
    digit_chooses: bool = False
    # Agents ignore a key that comes as a dialog opens.
    deaf_seconds: float = 0.6
    text: tuple[TextOption, ...] = (
        TextOption(r"(?i)^type (something|a response|your own)", without_text=""),
    )

    def __post_init__(self) -> None:
        tables.check_patterns(self.row, self.column, self.top, self.skip)
        if any(it and "(?P<options>" not in it for it in (self.row, self.column)):
            raise ValueError("`row` and `column` need a group (?P<options>...)")
        if not 0 <= self.deaf_seconds <= 5:
            raise ValueError("`deaf_seconds` must be from 0 to 5")


class Choice(NamedTuple):
    label: str
    row: int
    column: int
    # What to type for it. With none, it is reached with the arrows.
    key: str = ""
    is_pointed: bool = False
    text: TextOption | None = None


class Menu(NamedTuple):
    choices: list[Choice]
    # What the dialog says above its options, and whether that is known to be all its own.
    head: str
    is_framed: bool

    @property
    def is_sideways(self) -> bool:
        return self.choices[0].row == self.choices[-1].row

    @property
    def pointed(self) -> int | None:
        found = [at for at, choice in enumerate(self.choices) if choice.is_pointed]
        return found[0] if len(found) == 1 else None

    @property
    def takes_several(self) -> bool:
        return any(_CHECKBOX.match(choice.label) for choice in self.choices)

    @property
    def question(self) -> str:
        return _PASSING.sub("", self.head)

    @property
    def digest(self) -> str:
        """It is the same wherever the pointer is, and however the text wraps."""
        parts = [self.question, *(_PASSING.sub("", choice.label) for choice in self.choices)]
        return sha256("\n".join(parts).encode()).hexdigest()[:16]


def read_menu(rules: MenuRules, view: View, width: int) -> Menu | None:
    rows = [re.sub(f"[{_FRAMES}█]", " ", row).rstrip() for row in view.rows]
    candidates = [
        *_declared(rules, view.rows),
        *_numbered(rules, rows, view, width),
        *_pointer_lists(rules, rows, width),
        *_keyed(rows, view, width),
    ]
    choices = max(candidates, key=lambda it: it[-1].row, default=None)
    if not choices or len(choices) > MAX_OPTIONS:
        return None
    if sum(bool(_TEXT.search(row)) for row in rows[choices[-1].row + 1 :]) > MAX_ROWS_BELOW:
        return None
    first, screen = choices[0], "\n".join(rows)
    top, is_framed = _top(rules, view.rows, first.row)
    head = [*rows[top : first.row], *[rows[first.row][: first.column]] * _is_keyed(first)]
    return Menu(
        [it._replace(text=_text_option(rules, it.label, screen)) for it in choices],
        "\n".join(row.strip() for row in head if _TEXT.search(row)),
        is_framed,
    )


def _is_keyed(choice: Choice) -> bool:
    return bool(choice.key) and not choice.key.isdecimal()


def _text_option(rules: MenuRules, label: str, screen: str) -> TextOption | None:
    fitting = (it for it in rules.text if tables.search(it.label, label))
    return next((it for it in fitting if not it.hint or tables.search(it.hint, screen)), None)


def _declared(rules: MenuRules, rows: Sequence[str]) -> Iterator[list[Choice]]:
    screen = "\n".join(rows)
    for pattern, label in ((rules.row, r"\S+(?: \S+)*"), (rules.column, r"\S.*\S")):
        # (?r) searches from the end, for the lowest.
        if pattern and (found := tables.search(f"(?r){pattern}", screen)) and found["options"]:
            choices = []
            for it in re.finditer(label, re.sub(f"[{_FRAMES}]", " ", found["options"])):
                above = screen[: found.start("options") + it.start()].split("\n")
                words = re.sub(r"^\d\. ", "", it[0])
                choices.append(Choice(words, len(above) - 1, len(above[-1])))
            if len(choices) > 1:
                yield choices


def _numbered(rules: MenuRules, rows: list[str], view: View, width: int) -> Iterator[list[Choice]]:
    runs: list[list[Choice]] = []
    edge = 0
    for number, row in enumerate(rows):
        found = _NUMBERED.fullmatch(row)
        if not found or (rules.skip and tables.search(rules.skip, row)):
            continue
        choice = Choice(_label(rows, number, found.start(3), width), number, found.start(3))
        choice = choice._replace(is_pointed=bool(found[1]))
        if found[2] == "1":
            runs.append([choice])
            edge = found.end(2)
        elif runs and (int(found[2]), found.end(2)) == (len(runs[-1]) + 1, edge):
            if number - runs[-1][-1].row <= MAX_ROWS_BETWEEN:
                runs[-1].append(choice)
    for run in (it for it in runs if len(it) > 1):
        is_asked = not any(it.is_pointed for it in run) and _prints_lines(view)
        if is_asked and not _awaits_key(rows, view, run[-1].row):
            continue
        has_keys = is_asked or (rules.digit_chooses and len(run) < 10)
        yield [it._replace(key=str(at) * has_keys) for at, it in enumerate(run, 1)]


def _label(rows: list[str], number: int, column: int, width: int) -> str:
    """With the rows that it wraps into, but not a description below it."""
    label = rows[number][column:]
    while _wraps(rows, number, column, width):
        number += 1
        label += " " + rows[number].strip()
    return " ".join(label.split())


def _wraps(rows: list[str], number: int, column: int, width: int) -> bool:
    below = rows[number + 1] if number + 1 < len(rows) else ""
    if not _TEXT.search(below) or below[:column].strip() or _NUMBERED.fullmatch(below):
        return False
    return len(rows[number]) + 1 + len(below.split()[0]) > width - WRAP_MARGIN


def _pointer_lists(rules: MenuRules, rows: list[str], width: int) -> Iterator[list[Choice]]:
    def beside(number: int, step: int, column: int) -> Iterator[int]:
        while 0 <= (number := number + step) < len(rows):
            row = rows[number]
            if rules.skip and tables.search(rules.skip, row):
                continue
            if row[:column].strip() not in ("", "○") or not _TEXT.match(row[column:]):
                return
            yield number

    for number, row in enumerate(rows):
        if (pointer := _POINTED.match(row)) and not _NUMBERED.fullmatch(row):
            column = pointer.end()
            listed = sorted([*beside(number, -1, column), number, *beside(number, 1, column)])
            is_radio = all("○" in rows[it][:column] for it in listed if it != number)
            if "●" in pointer[0] and not is_radio:
                continue  # It begins a reply.
            starts = [
                it for it in listed if it == listed[0] or not _wraps(rows, it - 1, column, width)
            ]
            labels = {it: _RADIO.sub("", _label(rows, it, column, width)) for it in starts}
            if len(labels) > 1:
                yield [Choice(labels[it], it, column, "", it == number) for it in starts]


def _keyed(rows: list[str], view: View, width: int) -> Iterator[list[Choice]]:
    run: list[Choice] = []
    for number, row in enumerate(rows):
        if number + 1 < len(rows) and len(row) >= width:
            continue  # It is read with its end.
        start = rows[number - 1] if number and len(rows[number - 1]) >= width else ""
        found = [
            Choice(label.strip(" ,/|•·:"), number, max(at - len(start), 0), key)
            for at, key, label in _keys_in(start + row)
        ]
        is_alone = len(found) == 1 and run and run[-1].row == number - 1
        run = [*run, *found] if is_alone else found
        is_menu = len(run) > 1 or (run and run[0].key == "\r")
        if is_menu and (not _prints_lines(view) or _awaits_key(rows, view, number)):
            yield run


def _keys_in(row: str) -> list[tuple[int, str, str]]:
    if asked := _YES_OR_NO.search(row):
        return [(asked.start(), asked[1].lower(), "Yes"), (asked.start(), asked[2].lower(), "No")]
    inside = [(it.start(), it[1].lower(), it[1] + it[2]) for it in _KEY_IN_LABEL.finditer(row)]
    before = _KEY_THEN_LABEL.finditer(row)
    return inside or [(it.start(), _NAMED_KEYS.get(it[1].lower(), it[1]), it[2]) for it in before]


def _prints_lines(view: View) -> bool:
    return view.cursor_shows and not any(map(_TEXT.search, view.rows[view.row + 1 :]))


def _awaits_key(rows: list[str], view: View, last: int) -> bool:
    """Whether a program that prints lines is still at this question, with nothing typed."""
    line = rows[view.row]
    if view.row == last:
        return not re.search(r"[:?>] *\w+$|[)\]] \w$", line)
    if any(map(_TEXT.search, rows[last + 1 : view.row])):
        return False
    return line.endswith((":", "?", ">")) or (view.row == last + 1 and not _TEXT.search(line))


def _top(rules: MenuRules, rows: Sequence[str], first: int) -> tuple[int, bool]:
    above = range(first - 1, -1, -1)
    for number in above if rules.top else ():
        if tables.search(rules.top, rows[number]):
            return number, True
    top = first
    while top and all(re.match(f" *[{_FRAMES}├]", row) for row in rows[top - 1 : top + 1]):
        top -= 1
    if any(map(_TEXT.search, rows[top:first])):
        return top, True
    texts = 0
    for number in above:
        texts += bool(_TEXT.search(rows[number]))
        if texts == MAX_HEAD_ROWS or (texts and _EDGE.match(rows[number])):
            return number, False
    return 0, False
