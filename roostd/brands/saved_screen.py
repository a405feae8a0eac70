"""A screen in a file: its rows, after any lines that give its title and its cursor.

@title ~/src/app
@cursor 20 2 hidden
"""

import re

from roostd.brands.input_box import View

_HEADER = re.compile(r"@title (.*)|@cursor (\d{1,4}) (\d{1,4})( hidden)?")


def dump(view: View, title: str) -> str:
    cursor = f"@cursor {view.row} {view.column}" + " hidden" * (not view.cursor_shows)
    return "\n".join([*[f"@title {title}"] * bool(title), cursor, *view.rows]).rstrip("\n")


def parse(text: str) -> tuple[View, str]:
    """With no `@cursor`, the cursor follows the last text."""
    rows, title, cursor = text.rstrip("\r\n").splitlines(), "", None
    while rows and (header := _HEADER.fullmatch(rows[0])):
        del rows[0]
        if header[2]:
            cursor = (int(header[2]), int(header[3]), not header[4])
        else:
            title = header[1]
    last = max((number for number, row in enumerate(rows) if row.strip()), default=0)
    row, column, shows = cursor or (last, len(rows[last]) if rows else 0, True)
    rows += [""] * (row + 1 - len(rows))
    return View([it.rstrip() for it in rows], row, column, shows), title
