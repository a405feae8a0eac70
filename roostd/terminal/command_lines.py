"""The command line that a tab's shell is running. It may hold secrets, so it stays in memory.

Any program can print a report, so one is believed only with more behind it:

- bash and zsh sign theirs with a key that they do not export.
- fish's must be the first since Enter was pressed at the shell, or repeat a line that was typed.
- With no report, the keys themselves are the line, unless they include editing that we cannot
  follow.
"""

import re
from collections import deque
from dataclasses import dataclass

from roostd.terminal.osc import MAX_COMMAND_BYTES, Command

MAX_LINES_AHEAD = 8
MAX_NOTED_WORDS = 256

_ERASE, _KILL_LINE, _INTERRUPT = b"\x7f", b"\x15", b"\x03"
_KEYS = re.compile(rb"([\r\n\x7f\x15\x03])")
# Paste brackets, and what a terminal says of its focus.
_NO_TEXT = re.compile(rb"\x1b\[(20[01]~|[IO])")
_DEFINITION = re.compile(r"\b(?:alias|function)\s+([\w.-]{1,64})|([\w.-]{1,64})\s*\(\)")
# After these, what the shell starts is not as a new shell would start it.
_LASTING = re.compile(r"(?:^|[;&])\s*(exec(?=\s)|(?:ulimit|umask)(?=(?:\s+-\w+)*\s+[^-\s;&|<>]))")
# It names the socket, or runs text that we do not see in the shell itself.
_MAY_SET_SSH_AGENT = re.compile(r"SSH_AUTH_SOCK|(?:^|[;&|\n])\s*(?:\.|source|eval)(?:\s|$)")
# A later command may get other variables, limits or aliases because of it.
_MAY_CHANGE_SHELL = re.compile(
    r"(?:^|[;&|\n({])\s*(?:\w+\+?=|\.\s)|\(\)"
    r"|\b(?:export|unset|set|source|eval|exec|declare|typeset|alias|function|ulimit|umask)\b"
)
_USUAL_ALIASES = {"ls", "ll", "la", "l", "grep"}
_SETS_PATH = re.compile(r"\bPATH=|\bset\s+(-\w+\s+)*PATH\b")


@dataclass(frozen=True)
class CommandLine:
    text: str
    # The aliases and functions among its words, and the shell's PATH, if the shell said.
    shadowed: frozenset[str] | None = None
    path: str | None = None


def sets_path(line: str) -> bool:
    return bool(_SETS_PATH.search(line))


class CommandLines:
    def __init__(self) -> None:
        self.current: CommandLine | None = None
        # From earlier lines: the names that they defined, and what else they did to the shell.
        self.defined: set[str] = set()
        self.lasting: set[str] = set()
        self.path_was_set = self.may_have_set_ssh_agent = False
        # Since an agent was last launched.
        self.may_have_changed_shell = False
        self._keys = bytearray()
        self._has_prompted = False
        self._entered: deque[str] = deque(maxlen=MAX_LINES_AHEAD)
        self._awaits_report = self._has_reported = False

    @property
    def is_blank(self) -> bool:
        """The shell has prompted since the last Enter, and nothing is typed there."""
        return self._has_prompted and not self._keys

    def take_prompt(self) -> None:
        self._has_prompted = True

    def take_keys(self, data: bytes) -> None:
        """Call it only while the shell has the terminal."""
        if len(data) > MAX_COMMAND_BYTES:
            self.current, data = None, b"\0" + data[-1:]
        for piece in _KEYS.split(_NO_TEXT.sub(b"", data)):
            if piece in (b"\r", b"\n"):
                self._enter(self._keys.decode(errors="replace"))
                self._keys.clear()
            elif piece == _INTERRUPT or (piece == _KILL_LINE and self._keys_are_text()):
                self._keys.clear()
            elif piece == _ERASE and self._keys[-1:].isascii() and self._keys_are_text():
                del self._keys[-1:]
            else:
                self._keys += piece
                if len(self._keys) > MAX_COMMAND_BYTES:
                    self._keys[:] = b"\0 "

    def take_signed(self, report: Command) -> None:
        text: str | None = report.line
        if not report.is_fresh:
            # bash kept it out of its history: it repeats the last line, or begins with a space.
            keys = self._entered[0] if len(self._entered) == 1 else "\0 "
            text = keys if keys.isprintable() else None if " " in keys else text
        self._entered.clear()
        self._has_reported = True
        self._run(CommandLine(text, report.shadowed, report.path) if text else None)

    def take_unsigned(self, text: str) -> None:
        was_typed = text in self._entered
        while was_typed and self._entered.popleft() != text:
            pass
        # Before version 4 fish reports nothing, so a first report cannot overrule the keys.
        believed = was_typed or (self._awaits_report and (self._has_reported or not self.current))
        self._awaits_report, self._has_reported = False, True
        self._run(CommandLine(text) if believed else None)

    def _keys_are_text(self) -> bool:
        return self._keys.decode(errors="replace").isprintable()

    def _enter(self, text: str) -> None:
        self._awaits_report = True
        if text.strip():
            self._has_prompted = False
            self._entered.append(text)
            if not self._has_reported:
                self._run(CommandLine(text) if text.isprintable() else None)

    def _run(self, line: CommandLine | None) -> None:
        if self.current and self.current.text != (line and line.text):
            self.lasting.update(_LASTING.findall(self.current.text))
        self.current = line
        if (
            not line
            or {*(line.shadowed or ())} - _USUAL_ALIASES
            or _MAY_CHANGE_SHELL.search(line.text)
        ):
            self.may_have_changed_shell = True
        if line:
            self.path_was_set |= sets_path(line.text)
            self.may_have_set_ssh_agent |= bool(_MAY_SET_SSH_AGENT.search(line.text))
            names = [first or second for first, second in _DEFINITION.findall(line.text)]
            self.defined.update(names[: MAX_NOTED_WORDS - len(self.defined)])
