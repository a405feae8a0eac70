"""The text of a prompt, and how an agent may give it back."""

import hashlib
import re

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
# Each control character becomes its picture, so that none can end the paste or press a key.
_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\n\t"}
_PICTURES |= {0x7F: 0x2421} | dict.fromkeys(range(0x80, 0xA0), 0xFFFD)
_COMMAND = re.compile(r"/[\w:.-]+(\s|$)|!")
# Agents wrap what they say to themselves in a tag, such as <task-notification>.
_TAGGED = re.compile(r"\s*<(?!paste)[a-z][\w-]*[ >]")
# Some wrap a paste of several lines in one too.
_PASTE_TAG = re.compile(r"</?paste[^<>]{0,80}>")
# A label, or a reference to a file that the paste was saved in.
_PASTE_STAND_IN = re.compile(r"[\[<][^\]>\n]{0,40}paste", re.IGNORECASE)
# So much of a text is not in another prompt by chance.
TELLING_CHARS = 48
_SHELL_PROMPT = re.compile(r"[$#%]$|@.*>$")


def as_typed(text: str, *, bracketed: bool) -> bytes:
    text = text.replace("\r\n", "\n").replace("\r", "\n").translate(_PICTURES)
    return (f"{PASTE_START}{text}{PASTE_END}" if bracketed else text).encode()


def how_much(data: bytes, written: int) -> str:
    typed, lines = (part.count(b"\n") + 1 for part in (data[:written], data))
    return f"up to {typed} of the text's {lines} lines were typed" if written else "none was typed"


def is_command(text: str) -> bool:
    """Whether an agent may act on it with no turn, as on /clear."""
    return _COMMAND.match(text) is not None


def is_agents_own(prompt: str) -> bool:
    return _TAGGED.match(prompt) is not None


def digest(text: str) -> str:
    return hashlib.sha256(_unspaced(text).encode(errors="replace")).hexdigest()[:16]


def may_be_rewriting(prompt: str, text: str) -> bool:
    """Whether a hook's prompt is our text: added to, cut short, expanded or stood in for."""
    theirs, ours = _unspaced(prompt), _unspaced(text)
    if len(ours) >= TELLING_CHARS and (
        ours[:TELLING_CHARS] in theirs or ours[-TELLING_CHARS:] in theirs
    ):
        return True
    if is_agents_own(prompt):
        return is_command(text) and _unspaced(text.split()[0]) in theirs
    stood_in_for = _PASTE_STAND_IN.search(prompt) is not None
    return stood_in_for or is_command(text) or (bool(ours) and ours in theirs)


def _unspaced(text: str) -> str:
    text = _PASTE_TAG.sub("", text)
    return "".join(text.replace("\r", "\n").translate(_PICTURES).split())


def looks_like_shell_prompt(line: str, cursor_column: int) -> bool:
    """The default prompts of sh, bash, zsh and fish. No known agent's input box ends like them."""
    line = line.rstrip()
    return cursor_column > len(line) and _SHELL_PROMPT.search(line) is not None
