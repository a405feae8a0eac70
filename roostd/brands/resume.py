"""Sorts an agent's arguments into those that a resume repeats, drops, or cannot repeat."""

import os
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from roostd.brands.tables import Table, Words

MAX_VALUE_CHARS = 1024

_SESSION_ID = re.compile(r"\w[\w.:/@+-]{0,255}")
_FLAG = re.compile(r"--[A-Za-z][\w-]{0,40}|-[A-Za-z]")
# JSON, an assignment, a URL's password or query, or the start of a well-known kind of key.
_MAY_BE_SECRET = re.compile(r'^\s*[{\[]|["=]|://[^/]*@|://.*[?#]|\b(sk-|gh[pousr]_|Bearer )')
_BRACKETED = re.compile(r"\(([^()]*)\)")
# In a rule such as `Bash(git push --force:*)`: a program, subcommands, and flags with no value.
_PLAIN_RULE = re.compile(
    r"\S*( [a-z][a-z:-]{0,19}){0,3}( -[A-Za-z]{1,3}| --[a-z-]{1,30})*( ?:?\*| \.| /)?"
)
# Several tools in one value, such as `Read, WebFetch`.
_TOOL_NAMES = re.compile(r"(?:(?>\w+\(\)|\w+__[\w*-]+|(?:[A-Z][a-z]+)+)(?:[, ]+|$))++")


@dataclass
class Arguments:
    kept: list[str] = field(default_factory=list)
    # What cannot be repeated, in words that give no value away.
    missing: list[str] = field(default_factory=list)
    one_off: bool = False


class Resume(Table, frozen=True):
    # What comes before the session id.
    command: Words = ()
    # The command that goes on with its newest conversation, for when no id is known.
    latest: Words = ()
    # Flags to repeat, which take one value, one or none, several, or none.
    valued: Words = ()
    optional: Words = ()
    listed: Words = ()
    switches: Words = ()
    # Flags that pick a session or give its first prompt, with a value and without.
    dropped: Words = ()
    dropped_switches: Words = ()
    # Flags whose value is never stored.
    withheld: Words = ()
    # Flags and subcommands of a run that there is nobody to resume for.
    one_off: Words = ()
    # Its positional argument is a directory to work in, not a prompt.
    takes_directory: bool = False
    # Variables to repeat, besides those of `config_dirs`. None may hold a secret.
    variables: Words = ()
    # Patterns for the other variables that it reads, which must be as they were.
    reads: Words = ()

    def can_resume(self, session_id: str) -> bool:
        return bool(self.command and _SESSION_ID.fullmatch(session_id))

    def kept(self, argv: Sequence[str]) -> list[str]:
        """The flags of `argv` that a resume repeats, with their values."""
        return self.sort(argv[1:]).kept

    def sort(self, arguments: Sequence[str], cwd: str = "/") -> Arguments:
        found, rest, may_be_subcommand = Arguments(), deque(arguments), True
        while rest and (word := rest.popleft()) != "--":
            if word.startswith("-"):
                # What follows a flag that we do not know may be its value.
                may_be_subcommand &= self._take_flag(word, rest, found, cwd)
                continue
            if may_be_subcommand and word in self.one_off:
                found.one_off = True
            elif may_be_subcommand and self.takes_directory:
                _keep([], [word], "its directory argument", found)
            may_be_subcommand = False
        if rest and self.takes_directory:
            found.missing.append("the arguments after --")
        return found

    def _take_flag(self, word: str, rest: deque[str], found: Arguments, cwd: str) -> bool:
        """Take it and its values, and say whether it is known."""
        flag, equals, attached = word.partition("=")
        values = [attached] if equals else []
        takes_one = flag in (*self.valued, *self.optional, *self.dropped, *self.withheld)
        while rest and not equals and not rest[0].startswith("-"):
            if flag not in self.listed and (values or not takes_one):
                break
            values.append(rest.popleft())
        if flag in self.one_off:
            found.one_off = True
        elif flag in self.switches:
            # Some parsers read `--sandbox false` as one setting, and others as a prompt.
            if attached not in ("", "true", "false") or (rest and rest[0] in ("true", "false")):
                found.missing.append(f"the value of {flag}")
            else:
                found.kept.append(word)
        elif flag in self.withheld or (flag in self.valued and not values):
            found.missing.append(f"the value of {flag}")
        elif flag in (*self.valued, *self.optional, *self.listed):
            if any(self._may_be_private(flag, it, cwd) for it in values):
                found.missing.append(f"the value of {flag}")
            else:
                _keep([flag], values, f"the value of {flag}", found)
        elif flag not in (*self.dropped, *self.dropped_switches):
            name = flag if flag.startswith("--") else flag[:2]
            found.missing.append(f"the flag {name}" if _FLAG.fullmatch(name) else "an argument")
            return False
        return True

    def _may_be_private(self, flag: str, value: str, cwd: str) -> bool:
        if not is_storable(value):
            return True
        if os.path.exists(os.path.join(cwd, value)):
            return False
        if not all(_PLAIN_RULE.fullmatch(it) for it in _BRACKETED.findall(value)):
            return True
        # A flag that need not have a value, or takes many, swallows a prompt that follows it.
        bare = _BRACKETED.sub("()", value)
        return flag not in self.valued and " " in bare and not _TOOL_NAMES.fullmatch(bare)


def is_storable(value: str) -> bool:
    """It shows no sign of a secret, and means the same in every shell's quotes."""
    is_plain = len(value) <= MAX_VALUE_CHARS and value.isprintable() and "\\" not in value
    return is_plain and not _MAY_BE_SECRET.search(value)


def _keep(flag: list[str], values: list[str], name: str, found: Arguments) -> None:
    if not all(is_storable(it) and not it.startswith("-") for it in values):
        found.missing.append(name)
    else:
        found.kept += [*flag, *values]
