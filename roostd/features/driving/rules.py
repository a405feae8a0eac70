"""The text of a prompt, and what a screen says of whether one may be typed."""

import re
from collections.abc import Collection, Sequence

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
# Each control character becomes its picture, so that none can end the paste or press a key.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"}
_PICTURES |= {0x7F: 0x2421} | dict.fromkeys(range(0x80, 0xA0), 0xFFFD)
# For agents that do not report their dialogs: a menu with a pointer, or a plain question.
_DIALOG = re.compile(
    r"^[\s│┃]*[❯›>●▶→] ?\d\.\s|do you trust|\(y/n\)|\[y/n\]"
    r"|press enter to continue|permission required",
    re.IGNORECASE | re.MULTILINE,
)
_SHELL_PROMPT = re.compile(r"[$#%]$|@.*>$")
# Esc, Ctrl-C and Enter leave nothing in an input box. Nor do a terminal's own reports.
_LEAVES_NO_TEXT = re.compile(
    rb"(?:[\x03\r]|\x1b\[(?:[IO]|<[0-9;]+[Mm]|[0-9:;]+:3[u~A-Z]|(?:27|13)(?:;1)?u|99;5u)|\x1b\Z)*"
)
# Programs whose first arguments name what really runs. Those of `vim` or `ssh` do not.
_LAUNCHER = re.compile(r"node(js)?|bunx?|deno|p?np[mx]|yarn|uvx?|python\d*|env|(ba|da|z)?sh")


def runs_one_of(command: Sequence[str], programs: Collection[str]) -> bool:
    names = [word.rpartition("/")[2].partition(".")[0] for word in command[:3]]
    launches = bool(names and _LAUNCHER.fullmatch(names[0]))
    return any(name in programs for name in (names if launches else names[:1]))


def as_typed(text: str, *, bracketed: bool) -> bytes:
    text = text.replace("\r\n", "\n").replace("\r", "\n").translate(_PICTURES)
    return (f"{PASTE_START}{text}{PASTE_END}" if bracketed else text).encode()


def looks_like_dialog(screen: str) -> bool:
    return _DIALOG.search(screen) is not None


def could_be_draft(keys: bytes) -> bool:
    return _LEAVES_NO_TEXT.fullmatch(keys) is None


def looks_like_shell_prompt(line: str, cursor_column: int) -> bool:
    """The default prompts of sh, bash, zsh and fish. No known agent's input box ends like them."""
    line = line.rstrip()
    return cursor_column > len(line) and _SHELL_PROMPT.search(line) is not None
