"""Split what the terminal sends into keys, mouse reports, pastes and answers. Pure."""

import re
from dataclasses import dataclass

from roostd.ui.alphabets import shifted, to_latin, upper

MAX_SEQUENCE_BYTES = 4096
PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
SHIFT, ALT, CTRL, SUPER, HYPER, META, CAPS_LOCK = 1, 2, 4, 8, 16, 32, 64

_TOKEN = re.compile(
    rb"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][0-9][^\x07\x1b]*(?:\x07|\x1b\\)|\x1bO[A-Za-z]"
    rb"|\x1b?(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[^\x1b])|\x1b"
)
_UNFINISHED = re.compile(
    rb"(?:\x1b(?:\[[0-?]*[ -/]*|\](?:[0-9][^\x07\x1b]*\x1b?)?|O)?"
    rb"|[\xc2-\xdf]|[\xe0-\xef][\x80-\xbf]?|[\xf0-\xf4][\x80-\xbf]{0,2})\Z"
)
_MOUSE = re.compile(rb"\x1b\[<(\d{1,4});(\d{1,5});(\d{1,5})([Mm])")
_CSI_KEY = re.compile(
    rb"\x1b[\[O](\d{0,7})(?::(\d{0,7})(?::(\d{0,7}))?)?"  # Key, shifted key, base-layout key.
    rb"(?:;(\d{0,3})(?::(\d))?)?(?:;(\d{0,7})[:\d]*)?([A-Zu~])"  # Modifiers, event, text.
)
_BY_FINAL = {
    "A": "up",
    "B": "down",
    "C": "right",
    "D": "left",
    "H": "home",
    "F": "end",
    "Z": "shift tab",
    "M": "enter",
    **{final: f"f{n}" for n, final in enumerate("PQRS", 1)},
}
_BY_NUMBER = {1: "home", 3: "delete", 4: "end", 5: "page up", 6: "page down", 7: "home", 8: "end"}
_BY_NUMBER |= {2: "insert"} | {
    number: f"f{n}" for n, number in enumerate((*range(11, 16), *range(17, 22), 23, 24), 1)
}
_KEYPAD = (*"0123456789./*-+", "enter", "=", ",", "left", "right", "up", "down", "page up")
_BY_CODE = {9: "tab", 13: "enter", 27: "esc", 127: "backspace"} | dict(
    enumerate((*_KEYPAD, "page down", "home", "end", "insert", "delete"), 57399)
)
_MODIFIER_KEYS = range(57441, 57455)


@dataclass(frozen=True)
class Key:
    """`name` is as urwid spells it, such as "ctrl b". It is empty for a key that we never use.

    Text is named in the user's own letters. `latin` is for commands: it names the same key as on a
    US keyboard if its letter is not ASCII, and takes no notice of Caps Lock.
    """

    raw: bytes
    name: str
    released: bool = False
    # The same for a key's press and its release, whatever is held with it.
    code: str = ""
    is_modifier: bool = False
    latin: str = ""


@dataclass(frozen=True)
class Mouse:
    """`button` has xterm's bits: 4 shift, 8 alt, 16 ctrl, 32 motion, 64 wheel."""

    button: int
    x: int
    y: int
    released: bool

    @property
    def moved(self) -> bool:
        return bool(self.button & 32)

    @property
    def wheel(self) -> int:
        """-1 for up, 1 for down."""
        return {64: -1, 65: 1}.get(self.button & 0b11000011, 0)

    @property
    def clicked(self) -> bool:
        return self.button & 0b11100011 == 0 and not self.released


@dataclass(frozen=True)
class Paste:
    """A paste comes in pieces, so that its size needs no limit."""

    data: bytes
    first: bool = False
    last: bool = False


@dataclass(frozen=True)
class Focus:
    gained: bool


@dataclass(frozen=True)
class Answer:
    raw: bytes


Input = Key | Mouse | Paste | Focus | Answer


class InputSplitter:
    def __init__(self) -> None:
        self.pending = b""
        self.pasting = False

    def feed(self, data: bytes, *, final: bool = False) -> list[Input]:
        """`final` says that no more is coming, so a lone ESC is the Esc key."""
        data, self.pending, at = self.pending + data, b"", 0
        found: list[Input] = []
        while at < len(data):
            if self.pasting:
                at = self._take_paste(data, at, found)
                continue
            if not final and len(data) - at < MAX_SEQUENCE_BYTES and _UNFINISHED.match(data, at):
                self.pending = data[at:]
                break
            token = _TOKEN.match(data, at)
            assert token is not None
            at = token.end()
            self.pasting = token[0] == PASTE_START
            found.append(Paste(b"", first=True) if self.pasting else _classify(token[0]))
        return found

    def _take_paste(self, data: bytes, at: int, found: list[Input]) -> int:
        if (end := data.find(PASTE_END, at)) >= 0:
            found.append(Paste(data[at:end], last=True))
            self.pasting = False
            return end + len(PASTE_END)
        cut = data.rfind(b"\x1b", max(at, len(data) - len(PASTE_END)))
        if cut < 0 or not PASTE_END.startswith(data[cut:]):
            cut = len(data)
        found.append(Paste(data[at:cut]))
        self.pending = data[cut:]
        return len(data)


def _classify(raw: bytes) -> Input:
    if mouse := _MOUSE.fullmatch(raw):
        return Mouse(int(mouse[1]), int(mouse[2]) - 1, int(mouse[3]) - 1, mouse[4] == b"m")
    if raw in (b"\x1b[I", b"\x1b[O"):
        return Focus(raw == b"\x1b[I")
    if len(raw) > 2 and raw.startswith((b"\x1b]", b"\x1b[?")):
        return Answer(raw)
    if found := _CSI_KEY.fullmatch(raw):
        return _sequence_key(raw, found)
    if len(raw) > 2 and raw.startswith((b"\x1b[", b"\x1bO")):
        return Key(raw, "")
    modifiers = ALT if len(raw) > 1 and raw[0] == 0x1B else 0
    code = ord(raw[bool(modifiers) :].decode(errors="replace")[0])
    if code < 32 and code not in _BY_CODE:
        code, modifiers = ord(chr(code + 64).lower()) if code else 32, modifiers | CTRL
    base = _BY_CODE.get(code) or chr(code)
    latin = name_of(to_latin(base), modifiers)
    if raw.endswith(b"\b"):  # Some terminals' Backspace, and every terminal's Ctrl-H.
        return Key(raw, name_of("backspace", modifiers & ALT), code="127", latin=latin)
    return Key(raw, latin if modifiers else base, code=str(code), latin=latin)


def _sequence_key(raw: bytes, found: re.Match[bytes]) -> Key:
    number, with_shift, in_base, mods, event, text = (int(it or 0) for it in found.groups()[:6])
    final, modifiers = found[7].decode(), max(mods - 1, 0)
    if (number, final) == (27, "~"):  # xterm's modifyOtherKeys, whose key is already shifted.
        number, final = text, "u"
        if letter := _letter(number):
            number, with_shift = ord(letter.lower()[0]), ord(upper(letter))
    if final != "u":
        base = _BY_NUMBER.get(number, "") if final == "~" else _BY_FINAL.get(final, "")
        name = name_of(base, modifiers)
        return Key(raw, name, event == 3, base, latin=name)
    base = _BY_CODE.get(number) or _letter(number or text)
    if len(base) == 1:
        name, latin = _letter_names(base, modifiers, *map(_letter, (with_shift, in_base, text)))
    else:
        name = latin = name_of(base, modifiers)
    return Key(raw, name, event == 3, str(number), number in _MODIFIER_KEYS, latin)


def _letter_names(key: str, held: int, with_shift: str, in_base: str, text: str) -> tuple[str, str]:
    """A key's `name` and `latin`. An ASCII key means itself, under Dvorak and AZERTY too."""
    latin = key if key.isascii() else in_base or to_latin(key)
    typed = key
    if held & SHIFT:
        typed = with_shift or text or shifted(key)
        latin = upper(typed) if typed.isascii() else shifted(latin)
    if held & CAPS_LOCK and key.isalpha():
        typed = key if held & SHIFT else upper(key)
    latin = name_of(latin, held & ~SHIFT)
    return latin if len(latin) > 1 else text or typed, latin


def _letter(code: int) -> str:
    """Kitty's function keys are in the private use area, which is not printable."""
    return chr(code) if code <= 0x10FFFF and chr(code).isprintable() else ""


def name_of(base: str, modifiers: int) -> str:
    held = (
        (HYPER, "hyper "),
        (SUPER, "super "),
        (SHIFT, "shift "),
        (ALT | META, "meta "),
        (CTRL, "ctrl "),
    )
    return base and "".join(word for bit, word in held if modifiers & bit) + base


def parse_prefix(text: str) -> str | None:
    """A key as config.conf spells it, such as ctrl-a, C-a, alt+x or ctrl-space."""
    found = re.fullmatch(
        r"(ctrl|control|c|alt|meta|m)[-+ ](space|[!-~])|\^([a-z])", text.strip().lower()
    )
    if found is None:
        return None
    base = " " if found[2] == "space" else found[2] or found[3]
    if found[1] in ("alt", "meta", "m"):
        return name_of(base, ALT)
    # The others are Tab, Enter, Backspace and Esc by another name, or do not exist.
    return name_of(base, CTRL) if base in " abcdefgjklnopqrstuvwxyz\\]^_" else None


def label(name: str) -> str:
    """A key's name as config.conf spells it."""
    return re.sub(r" $", "space", name).replace("meta", "alt").replace(" ", "-")


def encode_mouse(mouse: Mouse, x: int, y: int, modes: set[int]) -> bytes:
    """The report that a program with these DEC modes set would get for the cell (x, y)."""
    dragging = mouse.button & 3 != 3
    if mouse.moved and not (1003 in modes or (1002 in modes and dragging)):
        return b""
    if mouse.released and not modes & {1000, 1002, 1003}:
        return b""
    if 1006 in modes:
        return b"\x1b[<%d;%d;%d%s" % (mouse.button, x + 1, y + 1, b"m" if mouse.released else b"M")
    values = (32 + (mouse.button | 3 if mouse.released else mouse.button), x + 33, y + 33)
    if 1015 in modes:
        return b"\x1b[%d;%d;%dM" % (values[0], x + 1, y + 1)
    if 1005 in modes:
        return b"\x1b[M" + "".join(map(chr, values)).encode()
    return b"\x1b[M" + bytes(values) if max(values) < 256 else b""
