"""What a tab's terminal shows, kept whether or not anyone is attached."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from roostd import __version__
from roostd.system.limits import MAX_SCROLLBACK_ROWS, SCROLLBACK_ROWS
from roostd.terminal import ghostty
from roostd.terminal.corrections import CorrectedInput
from roostd.terminal.repaint import cursor_code, repaint

if TYPE_CHECKING:  # The UI makes no dumps, and starts sooner without the ops' shapes.
    from roost_protocol.ops.tabs import Dump, ResolvedDump

BRACKETED_PASTE = 2004
BUILD = ghostty.BUILD
# The wire clamps a request for history to this.
MAX_DUMPED_ROWS = 10_000
DEFAULT_FOREGROUND = "#e5e5e5"
DEFAULT_BACKGROUND = "#1e1e1e"

# History is limited by bytes, since a limit on lines makes scrolling several times slower.
# A cell costs a little over 9, and the library frees whole pages, so two more are allowed for.
_BYTES_PER_CELL = 10
_PAGE_BYTES = 512 * 1024
_ORIGIN, _WRAPAROUND = 6, 7
# No escape sequence selects this shape, so it shows that the program has not chosen one.
_HOLLOW_CURSOR = 3
# Cancels the sequence in progress, and opens an OSC with no meaning to swallow the rest of it.
_DISCARD_SEQUENCE = b"\x18\x1b]99999;"


_INPUT_MODES = (1, 9, 47, 66, 1000, 1002, 1003, 1005, 1006, 1007, 1015, 1047, 1049, 2004)


class InputModes(NamedTuple):
    """What decides the bytes that a key, a click or a paste sends."""

    dec: frozenset[int] = frozenset()
    kitty_flags: int = 0
    modify_other_keys: bool = False


class Screen:
    """A terminal emulator with no display.

    `on_reply` gets the answers to the program's queries, to be written to its PTY. Both callbacks
    run inside `feed` or `resize`, and must not call back into the screen.
    """

    def __init__(
        self,
        cols: int,
        rows: int,
        on_reply: Callable[[bytes], None] | None = None,
        on_bell: Callable[[], None] | None = None,
        *,
        scrollback: int = SCROLLBACK_ROWS,
    ) -> None:
        self._adopt(ghostty.Terminal.new(cols, rows), on_reply, on_bell, scrollback)
        self.set_colors(DEFAULT_FOREGROUND, DEFAULT_BACKGROUND)
        self._terminal.set("DEFAULT_CURSOR_STYLE", "int", _HOLLOW_CURSOR)

    @classmethod
    def load(cls, data: bytes) -> "Screen":
        """Carry on from what `save` returned. Raises ValueError if it is damaged."""
        screen = cls.__new__(cls)
        screen._adopt(ghostty.Terminal.decode(data), None, None, MAX_SCROLLBACK_ROWS)
        return screen

    def _adopt(
        self,
        terminal: ghostty.Terminal,
        on_reply: Callable[[bytes], None] | None,
        on_bell: Callable[[], None] | None,
        scrollback: int,
    ) -> None:
        self._terminal = terminal
        self._input = CorrectedInput(terminal)
        self.cols = terminal.number("COLS")
        self.rows = terminal.number("ROWS")
        terminal.set("SCROLLBACK_MAX_LINES", "size_t", None)
        terminal.set("KITTY_IMAGE_STORAGE_LIMIT", "uint64_t", 0)
        terminal.set("GLYPH_PROTOCOL", "bool", False)
        # A title is text of the program's choosing, and a report would type it into the shell.
        terminal.set("TITLE_REPORT", "bool", False)
        self.connect(on_reply, on_bell, scrollback=scrollback)

    def connect(
        self,
        on_reply: Callable[[bytes], None] | None,
        on_bell: Callable[[], None] | None,
        *,
        scrollback: int,
    ) -> None:
        """Put it to work for a tab. A recovered screen first catches up with nobody listening."""
        self._scrollback = scrollback
        self._limit_history(self.cols, self.rows)
        if on_reply:
            self._terminal.answer_queries(on_reply, f"roostd {__version__}")
        if on_bell:
            self._terminal.report_bells(on_bell)

    def feed(self, data: bytes) -> None:
        self._input.feed(data)

    def resize(self, cols: int, rows: int) -> None:
        # Reflowing under the smaller of the two limits would lose history.
        self._limit_history(max(cols, self.cols), max(rows, self.rows))
        # Without wraparound, lines would be cut instead of reflowed, through wide characters too.
        with self._terminal.forcing_mode(_WRAPAROUND, True):
            self._terminal.resize(cols, rows)
        self.cols, self.rows = cols, rows
        self._limit_history(cols, rows)

    def _limit_history(self, cols: int, rows: int) -> None:
        cells = (self._scrollback + rows) * (cols + 1)  # A row's header is the size of a cell.
        limit = cells * _BYTES_PER_CELL + 2 * _PAGE_BYTES
        self._terminal.set("SCROLLBACK_MAX_BYTES", "size_t", limit)

    def set_colors(self, foreground: str, background: str) -> None:
        """Set the default colours, each as `#rrggbb`."""
        colors = {"FOREGROUND": _parse_color(foreground), "BACKGROUND": _parse_color(background)}
        for name, color in colors.items():
            self._terminal.set(f"COLOR_{name}", "GhosttyColorRgb", color)

    def compress(self) -> None:
        """Shrink the history in memory. It takes milliseconds, so wait until the tab is idle."""
        self._terminal.compress()

    def close(self) -> None:
        """Free the terminal. Any later use but `close` raises ValueError."""
        self._terminal.close()

    def mode(self, number: int) -> bool:
        """Whether a DEC private mode is set, such as 2004 for bracketed paste."""
        return self._terminal.mode(number)

    def dump(self, scrollback: int | None = None) -> "Dump":
        """The screen as text, with the last `scrollback` rows of history, oldest first."""
        from roost_protocol.ops.tabs import Cursor, Dump

        terminal = self._terminal
        kept = min(self.history_rows(), self._scrollback)
        wanted = min(scrollback or 0, kept, MAX_DUMPED_ROWS)
        return Dump(
            cols=self.cols,
            rows=self.rows,
            rows_text=self.text(0, self.rows),
            scrollback_rows=kept,
            cursor=Cursor(
                row=terminal.number("CURSOR_Y"),
                col=terminal.number("CURSOR_X"),
                visible=terminal.flag("CURSOR_VISIBLE"),
            ),
            scrollback_text=self.text(-wanted, wanted) if scrollback else None,
        )

    def dump_resolved(self) -> "ResolvedDump":
        """Each cell with text or a background, in the colours it shows: swapped if inverse."""
        from roost_protocol.ops.tabs import Cell, ResolvedDump

        terminal = self._terminal
        palette = terminal.palette()
        default_fg, default_bg = terminal.color("FOREGROUND"), terminal.color("BACKGROUND")

        def resolve(color: ghostty.Color, default: ghostty.Rgb) -> str:
            rgb = palette[color] if isinstance(color, int) else color or default
            return "#" + bytes(rgb).hex()

        cells = []
        for y, row in enumerate(self.cells(0, self.rows)):
            for x, (text, width, style, _) in enumerate(row.cells):
                has_background = style.background is not None or style.inverse
                if not has_background and not (width and text):
                    continue
                fg = resolve(style.foreground, default_fg)
                bg = resolve(style.background, default_bg)
                cells.append(
                    Cell(
                        row=y,
                        col=x,
                        text=text or " ",
                        fg=bg if style.inverse else fg,
                        bg=fg if style.inverse else bg,
                        has_explicit_bg=has_background,
                        bold=style.bold,
                        italic=style.italic,
                        inverse=style.inverse,
                    )
                )
        return ResolvedDump(cols=self.cols, rows=self.rows, cells=cells)

    def history_rows(self) -> int:
        return self._terminal.number("SCROLLBACK_ROWS", "size_t")

    def cells(self, first: int, count: int) -> list[ghostty.Row]:
        """Row 0 is the top of the screen, and the history's rows are negative."""
        return list(self._terminal.rows(self.history_rows() + first, count))

    def text(self, first: int, count: int) -> list[str]:
        return self._terminal.text(self.history_rows() + first, count)

    def changed_rows(self, *, everything: bool = False) -> list[tuple[int, ghostty.Row]]:
        """The rows that may differ from the last call's, with their numbers."""
        dirty = self._terminal.dirty_rows()
        first, last = (
            (0, self.rows - 1) if everything else (min(dirty, default=0), max(dirty, default=-1))
        )
        return list(enumerate(self.cells(first, last - first + 1), first)) if last >= 0 else []

    def cursor(self) -> tuple[int, int, bool, int]:
        """Its column and row, whether it shows, and its DECSCUSR shape."""
        terminal = self._terminal
        x, y = terminal.number("CURSOR_X"), terminal.number("CURSOR_Y")
        return x, y, terminal.flag("CURSOR_VISIBLE"), cursor_code(terminal)

    def input_modes(self) -> InputModes:
        return InputModes(
            frozenset(filter(self.mode, _INPUT_MODES)),
            self._terminal.number("KITTY_KEYBOARD_FLAGS", "uint8_t"),
            b">4;2m" in self._terminal.state_as_vt("keyboard"),
        )

    def repaint(self, *, history: bool = True) -> bytes:
        """Output that brings a fresh terminal of this size to this state, ready for more."""
        copy = ghostty.Terminal.decode(self.save())
        try:
            return repaint(copy, self._scrollback if history else 0)
        finally:
            copy.close()

    def save(self) -> bytes:
        """The whole state, even in the middle of a sequence, for `load` in the same `BUILD`."""
        if self._terminal.continuation() is None:
            self._terminal.feed(_DISCARD_SEQUENCE)
        try:
            return self._terminal.encode()
        except ghostty.LibraryError:
            _erase_halved_characters(self._terminal)
            return self._terminal.encode()


def _erase_halved_characters(terminal: ghostty.Terminal) -> None:
    """Narrowing cuts the alternate screen's rows, in use or not. Where that leaves half of a wide
    character, the library (pyghostty 0.1.3) refuses to make a snapshot."""
    unfinished = terminal.continuation() or b""
    hidden = not terminal.number("ACTIVE_SCREEN", "int")
    terminal.feed(b"\x18\x1b[?47h" if hidden else b"\x18")
    back = b"\x1b[%d;%dH" % (terminal.number("CURSOR_Y") + 1, terminal.number("CURSOR_X") + 1)
    erasures = [
        b"\x1b[%d;%dH\x1b[X" % (y + 1, x + 1)
        for y, (cells, _) in enumerate(terminal.rows(0, terminal.number("ROWS")))
        for x, cell in enumerate(cells)
        if cell.width == 2 and (x + 1 == len(cells) or cells[x + 1].width)
    ]
    with terminal.forcing_mode(_ORIGIN, False):
        terminal.feed(b"".join(erasures) + back)
    terminal.feed((b"\x1b[?47l" if hidden else b"") + unfinished)


def _parse_color(text: str) -> ghostty.Rgb:
    if not re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        raise ValueError(f"not a #rrggbb colour: {text!r}")
    red, green, blue = bytes.fromhex(text[1:])
    return red, green, blue


def is_light(color: str) -> bool:
    red, green, blue = _parse_color(color)
    return 0.299 * red + 0.587 * green + 0.114 * blue > 127
