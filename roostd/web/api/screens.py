"""A copy of a tab's screen, made from its attach frames, as runs of styled text. No I/O."""

from itertools import groupby

from roost_protocol import attach
from roost_protocol.client import Json
from roost_protocol.limits import MAX_COLUMNS, MAX_ROWS
from roost_protocol.text import plain
from roostd.terminal.ghostty import Cell, Color, Style
from roostd.terminal.screen import Screen

SYNCHRONIZED_OUTPUT = 2026
_CUBE_LEVELS = (0, 95, 135, 175, 215, 255)


class Replica:
    def __init__(self, cols: int, rows: int) -> None:
        self.screen: Screen | None = None
        self.has_exited = False
        self._size, self._frames = (cols, rows), attach.FrameSplitter()
        # A snapshot replaces the screen only once it is whole.
        self._incoming: Screen | None = None
        self._rows: dict[int, list[Json]] = {}

    @property
    def is_mid_redraw(self) -> bool:
        return self.screen is not None and self.screen.mode(SYNCHRONIZED_OUTPUT)

    def feed(self, data: bytes) -> None:
        for kind, payload in self._frames.feed(data):
            if kind == attach.OUTPUT and self.screen:
                self.screen.feed(payload[attach.SEQUENCE.size :])
            elif kind == attach.RESIZED and len(payload) == attach.SIZE_BODY.size:
                self._size = attach.SIZE_BODY.unpack(payload)[:2]
            elif kind == attach.SNAPSHOT:
                self._take_snapshot(payload)
            elif kind == attach.EXIT:
                self.has_exited = True

    def picture(self) -> Json | None:
        if (screen := self.screen) is None:
            return None
        for y, row in screen.changed_rows(everything=not self._rows):
            self._rows[y] = _runs(row.cells)
        x, y, shows, _ = screen.cursor()
        picture = {"cols": screen.cols, "rows": [self._rows[y] for y in range(screen.rows)]}
        return picture | ({"cursor": {"row": y, "col": x}} if shows else {})

    def close(self) -> None:
        for screen in filter(None, (self.screen, self._incoming)):
            screen.close()

    def _take_snapshot(self, payload: bytes) -> None:
        cols, rows = self._size  # A host chooses these, and we allocate for them.
        size = min(max(cols, 1), MAX_COLUMNS), min(max(rows, 1), MAX_ROWS)
        self._incoming = self._incoming or Screen(*size, scrollback=0)
        self._incoming.feed(payload)
        if not payload:
            if self.screen:
                self.screen.close()
            self.screen, self._incoming, self._rows = self._incoming, None, {}


def picture_of(text: str) -> Json:
    lines = plain(text).split("\n")[-MAX_ROWS:]
    return {"cols": max(80, *map(len, lines)), "rows": [[{"text": line}] for line in lines]}


def _runs(cells: list[Cell]) -> list[Json]:
    return [
        {"text": "".join(map(_text_of, run))} | _look_of(style)
        for style, run in groupby((it for it in cells if it.width), lambda it: it.style)
    ]


def _text_of(cell: Cell) -> str:
    return ("" if cell.style.invisible else plain(cell.text)) or " " * cell.width


def _look_of(style: Style) -> Json:
    colors = {"fg": style.foreground, "bg": style.background}
    flags = {"bold": style.bold, "dim": style.faint, "italic": style.italic}
    flags |= {"underline": bool(style.underline), "inverse": style.inverse}
    look: Json = {name: _color(color) for name, color in colors.items() if color is not None}
    return look | {name: True for name, is_set in flags.items() if is_set}


def _color(color: Color) -> int | str:
    if not isinstance(color, int):
        return "#" + bytes(color or ()).hex()
    if color < 16:
        return color
    if color >= 232:
        return "#" + bytes([8 + 10 * (color - 232)] * 3).hex()
    return "#" + bytes(_CUBE_LEVELS[(color - 16) // step % 6] for step in (36, 6, 1)).hex()
