"""Tell a menu or a question on a screen from text that only quotes one.

An agent may report a dialog late, or never. But a prompt, a reply or a dialog that was answered
long ago can look the same, so a row counts only if it is new or the last thing drawn, and no
known text accounts for it.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from roostd.brands.input_box import Box, View

_POINTER = "[❯›>●▶▸►→➜]"
_CHOICE = r"(?:yes|no|allow|deny|approve|reject)\b"
_POINTED = re.compile(rf"^[\s│┃]*({_POINTER}) ?(\d[.)]\s.*|{_CHOICE}.*)", re.IGNORECASE)
_QUESTION = re.compile(
    rf"^[\s│┃]*[(\[]?\d[.)\]]\s+{_CHOICE}|[(\[]y(?:es)?/no?(?:/\w+)*[)\]]|\[y\] ?yes|\(y\)es"
    r"|do you trust|press enter to (?:continue|confirm)|permission required|allow once",
    re.IGNORECASE,
)
_OPTION = re.compile(rf"[\s│┃]*(?:{_POINTER} ?)?(?:[(\[]?\d[.)\]]\s|{_CHOICE})", re.IGNORECASE)
# What a dialog may have below its options: a border, a description, or the keys to press.
_FOOT = re.compile(r"[\s─-▟]*$|[│┃]? {2,}\w|.*\b(?:esc|enter) to |(?:choice|select)\b", re.I)
# A command or a file in a completion list, and the indent of a description that has wrapped.
_COMPLETION = re.compile(rf"[\s│┃]*(?:{_POINTER} ?)?(?:[/@]|\+ )[\w.]")
_WRAPPED = re.compile(r"[\s│┃]{6}")
# In the first column, this begins a reply.
_BULLET = "●"
# A program that reads by lines puts this before each of them. Other prompts mark only the first.
_LINE_PROMPT = ">"
# A label before an echo, and escapes that a program spells out.
_DRESSING = re.compile(r"^\W*(?:b['\"]|\w+[>:] )|(?:\\x1b|\^\[)?\[20[01]~|\\[nrt]")
# So much of a row, on each side of what looks like a question, must be in the text that it quotes.
CONTEXT_CHARS = 16


def looks_like_dialog(rows: Sequence[str]) -> bool:
    return any(map(_mark, rows))


class Quotes:
    """Texts that the screen may be showing."""

    def __init__(self, *texts: str) -> None:
        whole = "\n".join(texts)
        self._letters, self._unspaced = letters(whole), "".join(whole.split())
        self._line_starts = set(map(_start_of, whole.splitlines()))
        self._text_starts = {_start_of(text.lstrip().partition("\n")[0]) for text in texts}

    def count(self, row: str) -> int:
        """How many times the texts could put this row on a screen."""
        if pointed := _POINTED.match(row):
            # Its pointer is either quoted too, or the prompt in front of one of our lines.
            quoted = pointed[1] + "".join(pointed[2].split())[:3] in self._unspaced
            start = _start_of(pointed[2])
            lines = self._line_starts if pointed[1] == _LINE_PROMPT else self._text_starts
            if not quoted and not any(line.startswith(start) for line in lines):
                return 0
        row = _DRESSING.sub("", row)
        begin, end = found.span() if (found := _mark(row)) else (len(row), len(row))
        before, after = letters(row[:begin])[-CONTEXT_CHARS:], letters(row[end:])[:CONTEXT_CHARS]
        return self._letters.count(before + letters(row[begin:end]) + after)


def open_dialog(view: View, quotes: Quotes) -> bool:
    """Whether a dialog is the last thing on the screen, or has the cursor, or has hidden it."""
    rows = view.rows
    if not view.cursor_shows and ends_in_pointer_menu(rows):
        rows = rows[: _last_option(rows) + 1]
    return _ends_in_dialog(rows, quotes) or _ends_in_dialog(rows[: view.row + 1], quotes)


def _ends_in_dialog(rows: Sequence[str], quotes: Quotes) -> bool:
    for number in reversed(range(len(rows))):
        if _mark(rows[number]):
            if not all(map(quotes.count, _with_options(rows, number))):
                return True
        elif not (_OPTION.match(rows[number]) or _FOOT.match(rows[number])):
            break
    return False


def ends_in_pointer_menu(rows: Sequence[str]) -> bool:
    """Whether the last options on the screen are several, with a pointer."""
    options = list(takewhile(_OPTION.match, reversed(rows[: _last_option(rows) + 1])))
    return len(options) > 1 and any(map(_POINTED.match, options))


def menu_beside(view: View, box: Box, quotes: Quotes) -> bool:
    """Whether a menu with a pointer is the last thing above the input box, or is below it."""
    above, below = _sides(view, box)
    if above and above[-1].startswith("──"):
        above.pop()  # The box's edge, which may have a title in it.
    nearest = [*takewhile(lambda row: _OPTION.match(row) or _FOOT.match(row), reversed(above))]
    return _has_pointer_menu(nearest[::-1], quotes) or _has_pointer_menu(below, quotes)


def _has_pointer_menu(rows: Sequence[str], quotes: Quotes) -> bool:
    options = [row for row in rows if _OPTION.match(row)]
    has_pointer = any(_POINTED.match(row) and not row.startswith(_BULLET) for row in options)
    return has_pointer and len(options) > 1 and not all(map(quotes.count, options))


def new_dialog_beside(view: View, box: Box, before: Sequence[str], quotes: Quotes) -> bool:
    """Whether one has been drawn outside the input box since the screen was `before`."""
    above, below = _sides(view, box)
    if new_dialog([*above, *below], before, quotes):
        return True
    # Text that the box is showing does not account for a second copy of a menu.
    rows = [*above, *box.text.splitlines(), *below]
    return menu_beside(view, box, Quotes()) and new_dialog(rows, before, quotes)


def _sides(view: View, box: Box) -> tuple[list[str], list[str]]:
    above, below = view.rows[: box.rows.start], view.rows[box.rows.stop :]
    return _without_completions(above), _without_completions(below)


def _without_completions(rows: Sequence[str]) -> list[str]:
    kept, in_list = [], False
    for row in rows:
        wraps = in_list and _WRAPPED.match(row) and not _OPTION.match(row)
        in_list = bool(wraps or _COMPLETION.match(row))
        if not in_list:
            kept.append(row)
    return kept


def new_dialog(rows: Sequence[str], before: Sequence[str], quotes: Quotes) -> bool:
    """Whether a dialog, or any question, has been drawn since the screen was `before`."""
    old, added = Counter(map(letters, before)), Counter(map(letters, rows))
    added.subtract(old)
    for number, row in enumerate(rows):
        if (times := added[letters(row)]) > 0 and (_mark(row) or row.rstrip(" │┃").endswith("?")):
            if times > quotes.count(row) or not all(map(quotes.count, _with_options(rows, number))):
                return True
    return False


def letters(text: str) -> str:
    """What is left of a text however it is wrapped, indented or framed."""
    return re.sub(r"[\W_]+", "", text)


def _start_of(line: str) -> str:
    return letters(line)[:CONTEXT_CHARS]


def _last_option(rows: Sequence[str]) -> int:
    return max((number for number, row in enumerate(rows) if _OPTION.match(row)), default=0)


def _mark(row: str) -> re.Match[str] | None:
    return _POINTED.match(row) or _QUESTION.search(row)


def _with_options(rows: Sequence[str], number: int) -> Sequence[str]:
    end = number + 1
    while end < len(rows) and _OPTION.match(rows[end]):
        end += 1
    return rows[number:end]
