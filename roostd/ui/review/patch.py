"""One file's patch as numbered lines. Pure. The text is not yet safe to show."""

import re
from typing import NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,12})(?:,\d+)? \+(\d{1,12})(?:,\d+)? @@")
# The rest of git's header only repeats the file's name.
_WORTH_SHOWING = ("old mode ", "new mode ")
CODE_SIGNS = ("+", "-", " ")
HUNK, REMARK = "@", "\\"


class Line(NamedTuple):
    sign: str
    text: str
    # In the old file for a removed line, and else in the new one. 0 if it is no line of either.
    number: int = 0


def parse(patch: str) -> list[Line]:
    lines: list[Line] = []
    old = new = 0
    in_hunk = False
    # Not splitlines(), which also ends a line at a form feed or a carriage return.
    for raw in patch.removesuffix("\n").split("\n"):
        sign = raw[:1]
        if in_hunk and sign == "-":
            lines.append(Line(sign, raw[1:], old))
            old += 1
        elif in_hunk and sign in ("+", " ", ""):
            lines.append(Line(sign or " ", raw[1:], new))
            old, new = old + (sign != "+"), new + 1
        elif hunk := _HUNK.match(raw):
            lines.append(Line(HUNK, raw))
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
        elif sign == REMARK or raw.startswith(_WORTH_SHOWING):
            lines.append(Line(REMARK, raw.removeprefix("\\ ")))
        else:
            in_hunk = False  # A file that became a link has a second header.
    return lines
