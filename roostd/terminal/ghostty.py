"""Typed access to libghostty-vt. No other module calls it.

pyghostty's own `Terminal` has no snapshots, formatter or compression, so this calls the C API.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from roostd.terminal.ghostty_abi import VERSION, ffi, lib

BUILD = f"pyghostty {VERSION}"

# The longest unfinished escape sequence that a snapshot can carry.
MAX_CONTINUATION_BYTES = 2 * 1024 * 1024
# Nothing is drawn, but size reports have to name some pixels.
CELL_WIDTH_PX, CELL_HEIGHT_PX = 8, 16

Rgb = tuple[int, int, int]
Color = Rgb | int | None  # An int is an index into the palette, and None is the default.

_scroll = ffi.cast(
    "void(*)(GhosttyTerminal, RoostViewport)",
    ffi.addressof(lib, "ghostty_terminal_scroll_viewport"),
)
_grid_ref = ffi.cast(
    "GhosttyResult(*)(GhosttyTerminal, RoostPoint, GhosttyGridRef*)",
    ffi.addressof(lib, "ghostty_terminal_grid_ref"),
)


class LibraryError(RuntimeError):
    pass


class Style(NamedTuple):
    foreground: Color = None
    background: Color = None
    underline_color: Color = None
    underline: int = 0
    bold: bool = False
    faint: bool = False
    italic: bool = False
    blink: bool = False
    inverse: bool = False
    invisible: bool = False
    strikethrough: bool = False
    overline: bool = False


class Cell(NamedTuple):
    """`text` is empty where nothing is written. `width` is 0 for the filler that follows a wide
    character, or that ends a row where one did not fit."""

    text: str
    width: int
    style: Style
    link: str


class Row(NamedTuple):
    cells: list[Cell]  # Without the untouched ones at the end.
    wrapped: bool


class Terminal:
    """Owns one native terminal. Options and values go by their C names, without the prefix."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._free = weakref.finalize(self, lib.ghostty_terminal_free, handle)
        self._tracker: Any = None
        self._kept_alive: list[object] = []
        self._callback_errors: list[BaseException] = []

    @classmethod
    def new(cls, cols: int, rows: int) -> "Terminal":
        handle = ffi.new("GhosttyTerminal*")
        check(lib.ghostty_terminal_new(ffi.NULL, handle, cols, rows), "creating a terminal")
        terminal = cls(handle[0])
        terminal.set("CONTINUATION_MAX_BYTES", "size_t", MAX_CONTINUATION_BYTES)
        return terminal

    @classmethod
    def decode(cls, snapshot: bytes) -> "Terminal":
        source = ffi.from_buffer("uint8_t[]", snapshot)
        handle = ffi.new("GhosttyTerminal*")
        with _owned("snapshot_decoder", source, len(source), new="new_buf") as decoder:
            for option, value in (
                ("MAX_CONTINUATION_BYTES", ffi.new("size_t*", MAX_CONTINUATION_BYTES)),
                ("RETAIN_CONTINUATION", ffi.new("bool*", True)),
            ):
                key = getattr(lib, f"GHOSTTY_SNAPSHOT_DECODER_OPT_{option}")
                check(lib.ghostty_snapshot_decoder_set(decoder[0], key, value), option)
            if lib.ghostty_snapshot_decoder_decode(decoder[0], handle):
                raise ValueError("the saved screen is damaged, or from another version")
        return cls(handle[0])

    def encode(self) -> bytes:
        return _allocated(lib.ghostty_snapshot_encode_alloc, self._live)

    def close(self) -> None:
        self._handle = None
        self._free()
        self._kept_alive.clear()

    @property
    def _live(self) -> Any:
        if self._handle is None:
            raise ValueError("the screen is closed")
        return self._handle

    def feed(self, data: bytes) -> None:
        lib.ghostty_terminal_vt_write(self._live, data, len(data))
        if self._callback_errors:
            self._raise_callback_error()

    def resize(self, cols: int, rows: int) -> None:
        result = lib.ghostty_terminal_resize(self._live, cols, rows, CELL_WIDTH_PX, CELL_HEIGHT_PX)
        check(result, "resizing")
        if self._callback_errors:
            self._raise_callback_error()

    def compress(self) -> None:
        outcome = ffi.new("GhosttyTerminalCompressionResult*")
        mode = lib.GHOSTTY_TERMINAL_COMPRESSION_MODE_FULL
        check(lib.ghostty_terminal_compress(self._live, mode, outcome), "compressing")

    def set(self, option: str, ctype: str, value: object) -> None:
        """Set an option, or with None unset it."""
        self._set(option, ffi.NULL if value is None else ffi.new(f"{ctype}*", value))

    def _set(self, option: str, pointer: Any) -> None:
        key = getattr(lib, f"GHOSTTY_TERMINAL_OPT_{option}")
        check(lib.ghostty_terminal_set(self._live, key, pointer), option)

    def _get(self, name: str, out: Any) -> Any:
        key = getattr(lib, f"GHOSTTY_TERMINAL_DATA_{name}")
        check(lib.ghostty_terminal_get(self._live, key, out), name)
        return out

    def number(self, name: str, ctype: str = "uint16_t") -> int:
        return int(self._get(name, ffi.new(f"{ctype}*"))[0])

    def flag(self, name: str) -> bool:
        return bool(self.number(name, "bool"))

    def color(self, name: str) -> Rgb:
        return _rgb(self._get(f"COLOR_{name}", ffi.new("GhosttyColorRgb*")))

    def palette(self) -> list[Rgb]:
        return [_rgb(rgb) for rgb in self._get("COLOR_PALETTE", ffi.new("GhosttyColorRgb[256]"))]

    def mode(self, number: int) -> bool:
        """Whether a DEC private mode is set. An unknown one is not."""
        if not 0 <= number < 0x8000:  # The top bit would make it an ANSI mode.
            return False
        config = ffi.new("GhosttyTerminalModeConfig*", {"mode": number})
        lib.ghostty_terminal_get(self._live, lib.GHOSTTY_TERMINAL_DATA_MODE, config)
        return bool(config.value)

    def set_mode(self, number: int, value: bool) -> None:
        """Change a DEC private mode, with none of the side effects of its sequence."""
        self.set("MODE", "GhosttyTerminalModeConfig", (number, value))

    @contextmanager
    def forcing_mode(self, number: int, value: bool) -> Iterator[None]:
        """`set_mode`, for a while."""
        before = self.mode(number)
        self.set_mode(number, value)
        try:
            yield
        finally:
            self.set_mode(number, before)

    def cursor_shape(self) -> str:
        """One of BAR, BLOCK, UNDERLINE and BLOCK_HOLLOW."""
        shape = ffi.new("GhosttyRenderStateCursorVisualStyle*")
        with _owned("render_state") as state:
            check(lib.ghostty_render_state_update(state[0], self._live), "rendering")
            key = lib.GHOSTTY_RENDER_STATE_DATA_CURSOR_VISUAL_STYLE
            check(lib.ghostty_render_state_get(state[0], key, shape), "cursor shape")
        name: str = ffi.string(ffi.cast("GhosttyRenderStateCursorVisualStyle", shape[0]))
        return name.removeprefix("GHOSTTY_RENDER_STATE_CURSOR_VISUAL_STYLE_")

    def continuation(self) -> bytes | None:
        """The sequence or character in progress. None if it has outgrown the limit."""
        try:
            return _allocated(lib.ghostty_terminal_continuation_alloc, self._live)
        except LibraryError:
            return None

    def answer_queries(self, reply: Callable[[bytes], None], version: str) -> None:
        text = ffi.new("uint8_t[]", list(version.encode()))
        name = ffi.new("GhosttyString*", (text, len(text)))
        self._kept_alive += (text, name)

        def write(_handle: Any, _user: Any, data: Any, length: int) -> None:
            reply(ffi.buffer(data, length)[:])

        def size(_handle: Any, _user: Any, out: Any) -> bool:
            out[0] = (self.number("ROWS"), self.number("COLS"), CELL_WIDTH_PX, CELL_HEIGHT_PX)
            return True

        def scheme(_handle: Any, _user: Any, out: Any) -> bool:
            background = ffi.new("GhosttyColorRgb*", self.color("BACKGROUND"))
            light = lib.ghostty_color_perceived_luminance(background) > 0.5
            out[0] = lib.GHOSTTY_COLOR_SCHEME_LIGHT if light else lib.GHOSTTY_COLOR_SCHEME_DARK
            return True

        self._install("WRITE_PTY", "WritePty", write)
        self._install("SIZE", "Size", size)
        self._install("COLOR_SCHEME", "ColorScheme", scheme)
        self._install("XTVERSION", "Xtversion", lambda *_: name[0])

    def report_bells(self, ring: Callable[[], None]) -> None:
        self._install("BELL", "Bell", lambda *_: ring())

    def _install(self, option: str, kind: str, function: Callable[..., object]) -> None:
        # An exception cannot unwind through C, so it waits for the call to return.
        def hold(_type: object, error: BaseException, _traceback: object) -> None:
            self._callback_errors.append(error)

        callback = ffi.callback(f"GhosttyTerminal{kind}Fn", function, onerror=hold)
        self._kept_alive.append(callback)
        self._set(option, callback)

    def _raise_callback_error(self) -> None:
        error = self._callback_errors[0]
        self._callback_errors.clear()
        raise error

    # Below, rows are numbered from the oldest one in the history.

    def text(self, first: int, count: int) -> list[str]:
        """Rows as plain text, right-trimmed."""
        if count == 0:
            return []
        selection = self._select(first, self.number("COLS") - 1, first + count - 1)
        options = sized(ffi.new("GhosttyFormatterTerminalOptions*"))
        options.emit, options.selection = lib.GHOSTTY_FORMATTER_FORMAT_PLAIN, selection
        lines = self._format(options).decode(errors="replace").split("\n")[:count]
        return [line.rstrip(" ") for line in lines] + [""] * (count - len(lines))

    def state_as_vt(self, *parts: str) -> bytes:
        """Sequences that recreate some of the state, named as the formatter's extras are."""
        selection = self._select(0, 0, 0)
        options = sized(ffi.new("GhosttyFormatterTerminalOptions*"))
        options.emit, options.selection = lib.GHOSTTY_FORMATTER_FORMAT_VT, selection
        content = self._format(options)  # It insists on printing a cell, so that is cut out.
        for part in parts:
            owner = options.extra if hasattr(options.extra, part) else options.extra.screen
            setattr(owner, part, True)
        if {"modes", "tabstops"}.issuperset(parts):
            return self._format(options).removesuffix(content)
        return self._format(options).removeprefix(content)

    def rows(self, first: int, count: int) -> Iterator[Row]:
        """Rows cell by cell. The terminal must not be fed until the last one is read."""
        known: dict[int, Cell] = {}
        page = None
        for y, packed in enumerate(self._packed_rows(first, count), first):
            ref = self._ref(0, y)
            if ref.node != page:  # A packed cell names its style by an id within the page.
                known, page = {}, ref.node
            cells = [
                known.get(bits) or _unpack(bits, ref, x, known) for x, bits in enumerate(packed)
            ]
            row, wrapped = ffi.new("GhosttyRow*"), ffi.new("bool*")
            check(lib.ghostty_grid_ref_row(ref, row), "reading a row")
            check(lib.ghostty_row_get(row[0], lib.GHOSTTY_ROW_DATA_WRAP, wrapped), "reading a row")
            yield Row(cells, wrapped[0])

    def dirty_rows(self) -> list[int]:
        """The screen's rows that have changed since this was last asked. Ask before reading any."""
        if self._tracker is None:
            self._tracker = ffi.new("GhosttyRenderState*")
            check(lib.ghostty_render_state_new(ffi.NULL, self._tracker), "rendering")
            weakref.finalize(self, lib.ghostty_render_state_free, self._tracker[0])
        state, y, dirty = self._tracker[0], ffi.new("uint16_t*"), []
        check(lib.ghostty_render_state_update(state, self._live), "rendering")
        with _owned("render_state_row_iterator") as iterator:
            key = lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR
            check(lib.ghostty_render_state_get(state, key, iterator), "listing rows")
            while lib.ghostty_render_state_row_iterator_next_dirty(iterator[0], y):
                dirty.append(y[0])
        lib.ghostty_render_state_clean(state)
        return dirty

    def _packed_rows(self, first: int, count: int) -> list[list[int]]:
        # Only the renderer hands out whole rows, and only those in the viewport.
        rows: list[list[int]] = []
        history = self.number("SCROLLBACK_ROWS", "size_t")
        view = ffi.new("GhosttyCellsView*")
        with _owned("render_state") as state, _owned("render_state_row_iterator") as iterator:
            for start in range(first, first + count, self.number("ROWS")):
                top = min(start, history)
                self._scroll(lib.GHOSTTY_SCROLL_VIEWPORT_ROW, top)
                check(lib.ghostty_render_state_update(state[0], self._live), "rendering")
                key = lib.GHOSTTY_RENDER_STATE_DATA_ROW_ITERATOR
                check(lib.ghostty_render_state_get(state[0], key, iterator), "listing rows")
                shown = []
                while lib.ghostty_render_state_row_iterator_next(iterator[0]):
                    key = lib.GHOSTTY_RENDER_STATE_ROW_DATA_CELLS_RAW
                    check(lib.ghostty_render_state_row_get(iterator[0], key, view), "reading cells")
                    used_bytes = len(ffi.buffer(view.ptr, view.len * 8)[:].rstrip(b"\0"))
                    shown.append(ffi.unpack(view.ptr, (used_bytes + 7) // 8))
                rows += shown[start - top :]
        self._scroll(lib.GHOSTTY_SCROLL_VIEWPORT_BOTTOM, 0)
        return rows[:count]

    def _scroll(self, tag: int, row: int) -> None:
        target = ffi.new("RoostViewport*", (tag, row, 0))
        _scroll(self._live, target[0])

    def _ref(self, x: int, y: int) -> Any:
        point = ffi.new("RoostPoint*", (lib.GHOSTTY_POINT_TAG_SCREEN, (x, y, 0)))
        ref = ffi.new("GhosttyGridRef*", {"size": ffi.sizeof("GhosttyGridRef")})
        check(_grid_ref(self._live, point[0], ref), "finding a cell")
        return ref

    def _select(self, first_row: int, last_column: int, last_row: int) -> Any:
        selection = sized(ffi.new("GhosttySelection*"))
        start, end = self._ref(0, first_row), self._ref(last_column, last_row)
        selection.start, selection.end = start[0], end[0]
        return selection

    def _format(self, options: Any) -> bytes:
        with _owned("formatter", self._live, options[0], new="terminal_new") as formatter:
            return _allocated(lib.ghostty_formatter_format_alloc, formatter[0])


def graphemes(text: str) -> list[tuple[str, int]]:
    """What a reader takes for the letters of printable text, each with the cells that it takes."""
    if text.isascii():
        return [(letter, 1) for letter in text]
    points, width = ffi.new("uint32_t[]", list(map(ord, text))), ffi.new("uint8_t*")
    found, at = [], 0
    while at < len(text):
        end = at + lib.ghostty_unicode_grapheme_width(points + at, len(text) - at, width)
        found.append((text[at:end], width[0]))
        at = end
    return found


@contextmanager
def _owned(kind: str, *arguments: Any, new: str = "new") -> Iterator[Any]:
    """A pointer to a new native object, which is freed afterwards."""
    pointer = ffi.new(f"Ghostty{kind.title().replace('_', '')}*")
    check(getattr(lib, f"ghostty_{kind}_{new}")(ffi.NULL, pointer, *arguments), kind)
    try:
        yield pointer
    finally:
        getattr(lib, f"ghostty_{kind}_free")(pointer[0])


def _allocated(function: Any, subject: Any) -> bytes:
    data, length = ffi.new("uint8_t**"), ffi.new("size_t*")
    check(function(subject, ffi.NULL, data, length), "reading the terminal")
    try:
        return bytes(ffi.buffer(data[0], length[0])) if length[0] else b""
    finally:
        lib.ghostty_free(ffi.NULL, data[0], length[0])


def _unpack(bits: int, ref: Any, x: int, known: dict[int, Cell]) -> Cell:
    """Decode a cell by the layout in `ghostty_type_json()`, and remember it if its bits say all."""
    kind, content, style_id = bits & 3, bits >> 2 & 0xFFFFFF, bits >> 26 & 0xFFFF
    width, linked = (1, 2, 0, 0)[bits >> 42 & 3], bits >> 45 & 1
    ref.x = x
    style_key = ~style_id  # Negative, so no cell's bits.
    if style_key not in known:
        known[style_key] = Cell("", 1, _style(ref) if style_id else Style(), "")
    style, text, link = known[style_key].style, "", ""
    if kind == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_PALETTE:
        style = Style(background=content & 0xFF)
    elif kind == lib.GHOSTTY_CELL_CONTENT_BG_COLOR_RGB:
        style = Style(background=(content & 0xFF, content >> 8 & 0xFF, content >> 16))
    elif kind == lib.GHOSTTY_CELL_CONTENT_CODEPOINT_GRAPHEME:
        text = "".join(map(chr, _array(lib.ghostty_grid_ref_graphemes, ref, "uint32_t[]")))
    elif codepoint := content & 0x1FFFFF:
        text = chr(codepoint)
    if linked:
        uri = _array(lib.ghostty_grid_ref_hyperlink_uri, ref, "uint8_t[]")
        link = ffi.buffer(uri)[:].decode(errors="replace")
    cell = Cell(text, width, style, link)
    if not linked and kind != lib.GHOSTTY_CELL_CONTENT_CODEPOINT_GRAPHEME:
        known[bits] = cell
    return cell


def _array(function: Any, ref: Any, ctype: str) -> Any:
    length = ffi.new("size_t*")
    function(ref, ffi.NULL, 0, length)
    array = ffi.new(ctype, length[0])
    check(function(ref, array, len(array), length), "reading a cell")
    return array


def _style(ref: Any) -> Style:
    style = ffi.new("GhosttyStyle*", {"size": ffi.sizeof("GhosttyStyle")})
    check(lib.ghostty_grid_ref_style(ref, style), "reading a style")
    colors = map(_color, (style.fg_color, style.bg_color, style.underline_color))
    return Style._make([*colors, *(getattr(style, name) for name in Style._fields[3:])])


def _color(color: Any) -> Color:
    if color.tag == lib.GHOSTTY_STYLE_COLOR_PALETTE:
        return int(color.value.palette)
    return _rgb(color.value.rgb) if color.tag == lib.GHOSTTY_STYLE_COLOR_RGB else None


def _rgb(color: Any) -> Rgb:
    return color.r, color.g, color.b


def check(result: int, doing: str) -> None:
    if result:
        raise LibraryError(f"{doing} failed: {result}")


def sized(pointer: Any) -> Any:
    """Fill in the `size` by which the library tells a struct's version, in nested ones too."""
    for name, member in ffi.typeof(pointer).item.fields:
        if member.type.kind == "struct":
            sized(ffi.addressof(pointer[0], name))
        elif name == "size":
            pointer.size = ffi.sizeof(pointer[0])
    return pointer
