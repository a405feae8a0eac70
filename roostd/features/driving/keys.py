"""What keys leave in an input box that cannot be read from the screen."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from roostd.features.driving.rules import PASTE_END, PASTE_START

ENTER, BACKSPACE, CTRL_C, CTRL_U = "\r", "\x7f", "\x03", "\x15"
# Of a longer write, only this much at each end is followed key by key.
FOLLOWED_BYTES = 16 * 1024
_KEY = re.compile(
    r"\x1b\[M...|\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|\x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[^\x1b]?"
    r"|[^\x00-\x1f\x7f]+|.",
    re.DOTALL,
)
# The kitty keyboard protocol, and xterm's modifyOtherKeys.
_KITTY = re.compile(r"\x1b\[(?P<code>\d{1,7})[\d:]*(?:;(?P<mods>\d{0,3})(?::\d)?)?(?:;[\d:]*)?u")
_XTERM = re.compile(r"\x1b\[27;(?P<mods>\d{1,3});(?P<code>\d{1,7})~")
_RELEASE = re.compile(r"\x1b\[[\d:]*;\d+:3[\d;:]*[u~A-Z]")
_SHIFT, _ALT, _CTRL, _LOCKS = 1, 2, 4, 64 | 128
_FUNCTION_KEYS = range(0xE000, 0xF900)
# Left, Home, Ctrl-A, Ctrl-B and Alt-B: erasing backwards no longer reaches all of the text.
_MOVES_BACK = re.compile(r"\x1b[\[O][\d;:]*[ADH]|\x1b\[[17]~|[\x01\x02]|\x1bb")
# Up, Down, Tab, and Ctrl-N, -P, -R, -V, -Y and -_ may bring text from elsewhere, or may not.
_MAY_RECALL = re.compile(r"\x1b[\[O][\d;:]*[AB]|[\t\x0e\x10\x12\x16\x19\x1f]")
# An answer, Esc, Ctrl-C or a function key.
_CLOSING = re.compile(r"[\r\dyYnN\x1b\x03]|\x1b\[[12]\d~|\x1bO[P-S]")


class Draft(Struct, frozen=True, omit_defaults=True):
    """It holds none of the text."""

    # The agent whose box it is in. Empty if that had yet to make itself known.
    agent: str = ""
    length: int = 0
    # There may be more than `length`, or text behind the cursor.
    uncounted: bool = False
    moved: bool = False
    is_command: bool = False
    # Enter was pressed on some text, and nothing has yet shown that the agent took it.
    entered: bool = False
    in_paste: bool = False

    @property
    def is_typed_in(self) -> bool:
        return bool(self.length or self.uncounted)

    @property
    def has_text(self) -> bool:
        return self.is_typed_in or self.entered


def after(draft: Draft, data: bytes) -> Draft:
    if len(data) > 2 * FOLLOWED_BYTES:
        # A paste's mark may lie across the cut.
        cut = len(data) - FOLLOWED_BYTES + len(PASTE_END) - 1
        opened, closed = (data.rfind(it.encode(), 0, cut) for it in (PASTE_START, PASTE_END))
        in_paste = draft.in_paste if opened == closed else opened > closed
        draft = replace(after(draft, data[:FOLLOWED_BYTES]), uncounted=True, in_paste=in_paste)
        data = data[-FOLLOWED_BYTES:]
    for key in _keys(data):
        draft = _after_key(draft, key)
    return draft


def may_recall(data: bytes) -> bool:
    return any(_MAY_RECALL.fullmatch(key) for key in _keys(data))


def has_enter(data: bytes) -> bool:
    return ENTER in _keys(data)


def may_close_dialog(data: bytes) -> bool:
    return any(_CLOSING.fullmatch(key) for key in _keys(data))


def _after_key(draft: Draft, key: str) -> Draft:
    typed = draft.is_typed_in
    if key in (PASTE_START, PASTE_END):
        return replace(draft, in_paste=key == PASTE_START)
    if key == CTRL_C or (key == CTRL_U and not draft.moved):
        return Draft(draft.agent)
    if draft.in_paste or key in ("\n", "\x1b\r") or (key >= " " and key[0] != BACKSPACE):
        is_command = draft.is_command if typed else key.startswith("/")
        return replace(draft, length=draft.length + len(key), is_command=is_command)
    if key == ENTER:  # No turn will vouch for a command, or for what started the agent.
        awaited = typed and not draft.is_command and bool(draft.agent)
        return Draft(draft.agent, entered=draft.entered or awaited)
    if key in (BACKSPACE, "\b") and not draft.moved:
        return replace(draft, length=max(draft.length - 1, 0))
    return replace(draft, moved=True) if typed and _MOVES_BACK.fullmatch(key) else draft


def _keys(data: bytes) -> Iterator[str]:
    """Each key as a plain terminal sends it. A run of text comes whole."""
    if len(data) > 2 * FOLLOWED_BYTES:
        data = data[:FOLLOWED_BYTES] + data[-FOLLOWED_BYTES:]
    for key in _KEY.findall(data.decode(errors="replace")):
        if not _RELEASE.fullmatch(key):
            coded = _KITTY.fullmatch(key) or _XTERM.fullmatch(key)
            yield _plain(int(coded["code"]), int(coded["mods"] or 1) - 1) if coded else key


def _plain(code: int, modifiers: int) -> str:
    modifiers &= ~_LOCKS
    if code in _FUNCTION_KEYS or code > 0x10FFFF or modifiers & ~(_SHIFT | _ALT | _CTRL):
        return ""
    if chr(code) == ENTER and modifiers:
        return "\n"
    return "\x1b" * bool(modifiers & _ALT) + chr(code & 0x1F if modifiers & _CTRL else code)
