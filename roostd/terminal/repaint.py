"""Turn a terminal's state into output that recreates it in another terminal.

Cells are painted here, because the library's formatter drops hyperlinks and rows that have only a
background, and lets a style run on over the gap after it. The formatter supplies the rest.

Order matters. Cells go first, while the receiver still has its default modes, margins and
character set. Setting margins or origin mode moves the cursor, so the cursor comes after those;
and a pending wrap is made by printing, so the other modes come after the cursor.
"""

import re
from functools import lru_cache

from roostd.terminal.ghostty import Cell, Color, Row, Style, Terminal

_ORIGIN, _CURSOR_BLINK, _SIDE_MARGINS, _GRAPHEMES = 6, 12, 69, 2027
_ALTERNATE_SCREEN_MODES = (1049, 1047, 47)
# These resize (3), save the cursor (1048), freeze the display (2026), or ask for reports that the
# daemon already sends (2033, 2048).
_NEVER_REPLAYED = (3, 1048, 2026, 2033, 2048)
_NOT_WITH_OTHER_MODES = {_ORIGIN, _SIDE_MARGINS, _GRAPHEMES}.union(
    _ALTERNATE_SCREEN_MODES, _NEVER_REPLAYED
)

_STEADY_CURSOR_CODES = {"BLOCK": 2, "UNDERLINE": 4, "BAR": 6}
_ATTRIBUTE_CODES = {
    "bold": "1",
    "faint": "2",
    "italic": "3",
    "blink": "5",
    "inverse": "7",
    "invisible": "8",
    "strikethrough": "9",
    "overline": "53",
}
_PLAIN = Style()
_BLANK = Cell("", 1, _PLAIN, "")
_RESET_STYLE = "\x1b[0m"
_RESET_CHARSETS = "\x1b(B\x1b)B\x1b*B\x1b+B\x0f"
_WIDE_SPACE = "\u3000"


def repaint(terminal: Terminal, history_rows: int) -> bytes:
    """Describe `terminal`, which is spoiled in the process: pass a copy."""
    cols = terminal.number("COLS")
    unfinished = terminal.continuation() or b""
    rows = _read_rows(terminal, history_rows)
    visible = rows[-terminal.number("ROWS") :]
    graphemes = _set_mode(_GRAPHEMES) if terminal.mode(_GRAPHEMES) else ""
    final_state = _final_state(terminal, visible)

    # From here on the copy is driven, to show what it has no getter for.
    terminal.feed(b"\x18")
    screens = _paint(rows, cols) + _saved_cursor(terminal, visible) + _reset_cursor(terminal)
    if terminal.number("ACTIVE_SCREEN", "int"):
        screens = _primary_under_alternate(terminal, history_rows) + screens
    return (graphemes + screens + final_state).encode(errors="replace") + unfinished


def _read_rows(terminal: Terminal, history_rows: int) -> list[Row]:
    history = terminal.number("SCROLLBACK_ROWS", "size_t")
    wanted = min(history, history_rows)
    return list(terminal.rows(history - wanted, wanted + terminal.number("ROWS")))


def _primary_under_alternate(terminal: Terminal, history_rows: int) -> str:
    """Paint the primary screen, then switch away from it the way that the program did."""
    switch = next(filter(terminal.mode, _ALTERNATE_SCREEN_MODES), 47)
    terminal.feed(b"\x1b[?%dl" % switch)
    rows = _read_rows(terminal, history_rows)
    return (
        _paint(rows, terminal.number("COLS"))
        + _state(terminal, "kitty_keyboard")
        + _cursor_shape(terminal)
        + _saved_cursor(terminal, rows[-terminal.number("ROWS") :])
        + _set_mode(switch)
        + _reset_cursor(terminal)
        + ("\x1b[0 q" if _cursor_shape(terminal) else "")
    )


def _final_state(terminal: Terminal, visible: list[Row]) -> str:
    region = _state(terminal, "scrolling_region")
    vertical = re.search(r"(\d+);\d+r", region)
    horizontal = re.search(r"(\d+);\d+s", region)
    top = int(vertical[1]) - 1 if vertical else 0
    left = int(horizontal[1]) - 1 if horizontal else 0
    modes = "".join(
        match[0]
        for match in re.finditer(r"\x1b\[(\??)(\d+)[hl]", _state(terminal, "modes"))
        if not (match[1] and int(match[2]) in _NOT_WITH_OTHER_MODES)
    )
    return (
        _tab_stops(terminal)
        + (_set_mode(_SIDE_MARGINS) if terminal.mode(_SIDE_MARGINS) else "")
        + region
        + _place_cursor(terminal, visible, top, left)
        + _cursor_shape(terminal)
        + modes
        + _state(terminal, "keyboard", "hyperlink", "kitty_keyboard")
    )


def _state(terminal: Terminal, *parts: str) -> str:
    return terminal.state_as_vt(*parts).decode(errors="replace")


def _set_mode(number: int) -> str:
    return f"\x1b[?{number}h"


def _tab_stops(terminal: Terminal) -> str:
    # The usual ones are left unsaid: they would stop short of the edge of a wider receiver.
    fresh = Terminal.new(terminal.number("COLS"), 1)
    stops, usual = _state(terminal, "tabstops"), _state(fresh, "tabstops")
    fresh.close()
    return "" if stops == usual else stops


def _cursor_shape(terminal: Terminal) -> str:
    """Nothing unless the program chose a shape, so that the user's own default stays."""
    code = cursor_code(terminal)
    return f"\x1b[{code} q" if code else ""


def cursor_code(terminal: Terminal) -> int:
    """The cursor's shape as DECSCUSR numbers it. 0 is the terminal's own."""
    steady = _STEADY_CURSOR_CODES.get(terminal.cursor_shape())
    return steady - terminal.mode(_CURSOR_BLINK) if steady else 0


def _saved_cursor(terminal: Terminal, visible: list[Row]) -> str:
    """Restore the saved cursor in the copy, and return what saves the same in the receiver."""
    terminal.feed(b"\x1b8")
    return _place_cursor(terminal, visible, top=0, left=0) + "\x1b7"


def _reset_cursor(terminal: Terminal) -> str:
    """Undo in the receiver whatever placing the copy's cursor there has switched on."""
    return (
        _RESET_STYLE
        + ("\x1b[?6l" if terminal.mode(_ORIGIN) else "")
        + ('\x1b[0"q' if _state(terminal, "protection") else "")
        + (_RESET_CHARSETS if _state(terminal, "charsets") else "")
    )


def _place_cursor(terminal: Terminal, visible: list[Row], top: int, left: int) -> str:
    """Recreate all that DECSC saves. `top` and `left` are the receiver's margins."""
    x, y, last_character = terminal.number("CURSOR_X"), terminal.number("CURSOR_Y"), ""
    if terminal.flag("CURSOR_PENDING_WRAP") and x == terminal.number("COLS") - 1:
        cells = visible[y].cells
        if 0 < x < len(cells) and cells[x - 1].width == 2:
            x -= 1
        cell = cells[x] if x < len(cells) else _BLANK
        last_character = _sgr(cell.style) + (cell.text or " ")
        if cell.link:
            last_character = _link(cell.link) + last_character + _link("")
    if origin_mode := terminal.mode(_ORIGIN):
        x, y = max(x - left, 0), max(y - top, 0)
    return (
        (_set_mode(_ORIGIN) if origin_mode else "")
        + f"\x1b[{y + 1};{x + 1}H"
        + last_character
        + _RESET_STYLE
        + "".join(_state(terminal, part) for part in ("style", "protection", "charsets"))
    )


def _paint(rows: list[Row], cols: int) -> str:
    """Print rows from the top left, so that all but the last screenful scroll into the history."""
    out = ["\x1b[H"]
    for row, following in zip(rows, [*rows[1:], None], strict=True):
        cells = row.cells
        if following is None or not row.wrapped:
            paint_cells(cells, cols, out)
            out.append("\r\n" if following else "")
            continue
        # A terminal marks a row as wrapped only when printing runs off its end. That is done with
        # a plain space, since a style's background would fill the row that scrolls in.
        cells = cells + [_BLANK] * (cols - len(cells))
        first = following.cells[0] if following.cells else _BLANK
        last = cells[-1]
        ends_short = last.width == 0 and (cols == 1 or cells[-2].width != 2)
        if ends_short and first.width == 2:
            paint_cells(cells[:-1], cols, out)
            out.append(f"\x1b[{cols}G{_WIDE_SPACE}\r")
            continue
        if ends_short or (last.width and not last.text):
            background = None if ends_short else last.style.background
            cells[-1] = Cell(" ", 1, Style(background=background), "")
        paint_cells(cells, cols, out)
        out.append(" \r" if first.text else " \r\x1b[X")
    return "".join(out)


def paint_cells(cells: list[Cell], cols: int, out: list[str], left: int = 0) -> None:
    """Append one row that begins at column `left`, starting and ending with a plain pen."""
    pen, open_link, gap = _PLAIN, "", 0
    for x, (text, width, style, link) in enumerate(cells):
        if not width:
            continue
        if gap and (text or style != pen):
            out.append(_erased(gap, pen))
            gap = 0
        if style is not pen:
            if style != pen:
                out.append(_sgr(style))
            pen = style
        if link != open_link:
            out.append(_link(link))
            open_link = link
        if not text:
            gap += 1
            continue
        out.append(text)
        if (len(text) > 1 or (width == 2 and text == " ")) and x + width < cols:
            # Terminals disagree on how wide a cluster is. A wide space is what the line-drawing
            # character set makes of a wide character.
            out.append(f"\x1b[{left + x + width + 1}G")
    if gap:
        out.append(_erased(gap, pen))
    if pen != _PLAIN:
        out.append(_RESET_STYLE)
    if open_link:
        out.append(_link(""))


def _erased(count: int, style: Style) -> str:
    skip = f"\x1b[{count}C"
    return skip if style.background is None else f"\x1b[{count}X{skip}"


def _link(uri: str) -> str:
    return f"\x1b]8;;{uri}\x1b\\"


@lru_cache(maxsize=1024)
def _sgr(style: Style) -> str:
    codes = ["0", *(code for name, code in _ATTRIBUTE_CODES.items() if getattr(style, name))]
    if style.underline:
        codes.append("4" if style.underline == 1 else f"4:{style.underline}")
    for base, color in ((30, style.foreground), (40, style.background)):
        if color is not None:
            codes.append(_color_code(base, color))
    sequence = f"\x1b[{';'.join(codes)}m"
    if style.underline_color is not None:
        # On its own, as some terminals take no more than 16 parameters.
        sequence += f"\x1b[{_color_code(50, style.underline_color)}m"
    return sequence


def _color_code(base: int, color: Color) -> str:
    if isinstance(color, tuple):
        return "{};2;{};{};{}".format(base + 8, *color)
    if color is not None and color < 16 and base != 50:
        return str(base + color if color < 8 else base + 52 + color)
    return f"{base + 8};5;{color}"


def crop(cells: list[Cell], cols: int) -> list[Cell]:
    """The cells that fit in `cols`, without half of a wide character."""
    return cells[: cols - 1] if len(cells) >= cols and cells[cols - 1].width == 2 else cells[:cols]
