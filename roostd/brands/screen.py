"""A manifest's `[[screen]]` rules, and what they make of a screen.

A rule matches if all of its patterns are found in its region and none of its `none` is. Of the
rules that match, `waiting` comes before `working`, that before an ending (`limited`, `failed`,
`interrupted`), and that before `ready`. Among equals, the lowest on the screen wins.

Text stays on a screen after it has stopped being true. So in the `bottom` region a match is old if:

- it is a dialog, with a `ready` or `working` match below it, or many rows of text;
- the program prints line by line, and has since shown its prompt, with or without typed text;
- it is `ready`, and such a program has left that prompt, or gone on printing.

The core tells an earlier turn's ending from a new one, since that needs a memory.
"""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from roost_protocol.shapes import DialogKind
from roostd.brands import tables
from roostd.brands.input_box import View
from roostd.brands.tables import PATTERN_SECONDS
from roostd.core.agent import Seen, Sighting

MAX_RULES = 128
MAX_PATTERN_CHARS = 512
BOTTOM_ROWS = 15
MAX_QUIET_SECONDS = 30
MAX_ROWS_BELOW_DIALOG, MAX_ROWS_BELOW_PROMPT = 6, 2
MAX_PROMPT_WORDS = 4
PRECEDENCE: tuple[Seen, ...] = ("waiting", "working", "limited", "failed", "interrupted", "ready")
TOO_SLOW = "a pattern took too long"
_TEXT = re.compile(r"[^\s─-▟]")

Pattern = Annotated[str, Meta(min_length=1, max_length=MAX_PATTERN_CHARS)]


class Rule(tables.Table, frozen=True):
    id: str
    state: Seen
    all: Annotated[tuple[Pattern, ...], Meta(min_length=1)]
    none: tuple[Pattern, ...] = ()
    region: Literal["bottom", "screen", "cursor-line", "title"] = "bottom"
    rows: Annotated[int, Meta(ge=1)] = BOTTOM_ROWS
    kind: DialogKind = "permission"
    text: str = ""
    disabled: bool = False
    # For a screen that looks the same at work and at rest, but for the output that keeps coming.
    quiet_seconds: Annotated[float, Meta(ge=0, le=MAX_QUIET_SECONDS)] = 0

    def problem(self) -> str | None:
        import regex

        for pattern in (*self.all, *self.none):
            try:
                regex.compile(pattern)
            except regex.error as error:
                return f"'{pattern}' is not a regular expression: {error}"
        return None


class Finding(NamedTuple):
    """What one rule made of the screen."""

    rule: Rule
    # Why it does not count. Empty if it does.
    miss: str = ""
    # The lowest row of its match, and the row that its first pattern is found in.
    row: int = -1
    line: str = ""
    reason: str = ""


class Reading(NamedTuple):
    findings: list[Finding]
    view: View

    def best(self, *states: Seen) -> Finding | None:
        """The match that counts, among these states or all."""
        found = (it for it in self.findings if not it.miss)
        found = (it for it in found if it.rule.state in (states or PRECEDENCE))
        return min(found, key=lambda it: (PRECEDENCE.index(it.rule.state), -it.row), default=None)

    @property
    def is_ready(self) -> bool:
        """The agent's input has the keyboard."""
        return self.best("ready") is not None and self.best("waiting", "working") is None

    def sighting(self) -> Sighting | None:
        if (found := self.best()) is None:
            return None
        rule, ready = found.rule, self.best("ready") if self.is_ready else None
        if rule.state in ("working", "ready"):  # Their rows may hold a prompt.
            return Sighting(rule.state, rule.id)
        below = len(_text_rows(self.view, found.row + 1))
        text = found.reason or rule.text or found.line
        return Sighting(rule.state, rule.id, text, rule.kind, below, ready.rule.id if ready else "")


def read_screen(rules: Sequence[Rule], view: View, title: str) -> Reading:
    found = [_try(rule, view, title) for rule in rules if not rule.disabled]
    matches = [it for it in found if not it.miss]
    prompts = _prompt_rows([it.rule for it in found], view) if matches else []
    aged = [it._replace(miss=it.miss or _age(it, matches, prompts, view)) for it in found]
    return Reading(aged, view)


def _try(rule: Rule, view: View, title: str) -> Finding:
    import regex  # Not `re`, which cannot give up. Only the daemon pays for the import.

    top, text = _region(rule, view, title)
    ends, reason = [], ""
    try:
        for pattern in rule.all:
            every = regex.finditer(pattern, text, regex.MULTILINE, timeout=PATTERN_SECONDS)
            if (last := max(every, key=lambda it: it.end(), default=None)) is None:
                return Finding(rule, f"'{pattern}' is not found")
            ends.append(last.start() + len(last[0].rstrip()))
            reason = reason or last.groupdict().get("reason") or ""
        for pattern in rule.none:
            if regex.search(pattern, text, regex.MULTILINE, timeout=PATTERN_SECONDS):
                return Finding(rule, f"'{pattern}' is found, and is in `none`")
    except TimeoutError:
        return Finding(rule, TOO_SLOW)
    row = text.count("\n", 0, max(ends))
    line = text.split("\n")[text.count("\n", 0, ends[0])].strip(" │┃")
    return Finding(rule, "", -1 if rule.region == "title" else top + row, line, reason)


def _region(rule: Rule, view: View, title: str) -> tuple[int, str]:
    """Its first row, and its text."""
    if rule.region == "title":
        return 0, title
    top, end = 0, len(view.rows)
    if rule.region == "cursor-line":
        top, end = view.row, view.row + 1
    elif rule.region == "bottom":
        top = min(_text_rows(view)[-rule.rows :], default=0)
    rows = list(view.rows[top:end])
    if top <= view.row < end:  # A prompt's trailing blank is part of it.
        rows[view.row - top] = rows[view.row - top].ljust(view.column)
    return top, "\n".join(rows).rstrip("\n")


def _age(found: Finding, matches: list[Finding], prompts: list[int], view: View) -> str:
    """Why a match is only old text."""
    if found.rule.region != "bottom":
        return ""
    state, below = found.rule.state, _text_rows(view, found.row + 1)
    newer = [it for it in matches if it.row > found.row and it.rule.state in ("ready", "working")]
    if state == "waiting" and newer:
        return f"it is old: rule `{newer[0].rule.id}` matches below it"
    if state == "ready" and found.row in prompts and found.row < view.row:
        return f"it is old: the cursor has left that prompt, for row {view.row + 1}"
    prompts = [row for row in prompts if row > found.row]
    # A spinner may stand right above the input, and an ending is followed by one prompt.
    passed = {"waiting": prompts, "working": len(below) > 1 and prompts, "ready": False}
    if passed.get(state, len(prompts) > 1):
        return f"it is old: row {prompts[0] + 1} below it is a prompt"
    too_far = state == "waiting" and len(below) > MAX_ROWS_BELOW_DIALOG
    too_far |= state == "ready" and _prints_lines(view) and len(below) > MAX_ROWS_BELOW_PROMPT
    return f"it is old: {len(below)} rows of text are below it" if too_far else ""


def _prints_lines(view: View) -> bool:
    return view.cursor_shows and not _text_rows(view, view.row + 1)


def _prompt_rows(rules: Sequence[Rule], view: View) -> list[int]:
    """The rows that were `ready` before anything was typed in them."""
    ready = [rule for rule in rules if rule.state == "ready" and rule.region != "title"]

    def is_prompt(row: str) -> bool:
        words = row.split(" ")
        starts = (" ".join(words[: count + 1]) + " " for count in range(MAX_PROMPT_WORDS))
        views = [View([start.rstrip()], 0, len(start)) for start in starts]
        return any(not _try(rule, it, "").miss for it in views for rule in ready)

    bottom = _text_rows(view)[-BOTTOM_ROWS:] if _prints_lines(view) else []
    return [row for row in bottom if is_prompt(view.rows[row])]


def _text_rows(view: View, start: int = 0) -> list[int]:
    """The rows with more than blanks and borders."""
    return [row for row in range(start, len(view.rows)) if _TEXT.search(view.rows[row])]
