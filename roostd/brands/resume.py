"""The command that resumes a session. Only listed flags are kept, never a prompt or a key."""

import re
from collections.abc import Iterator, Sequence

from roostd.brands.tables import Table, Words

# These need at most single quotes, which mean the same in every shell.
_WORD = re.compile(r"[\w.:/@+,~*()\[\] ][\w.:/@+,~*()\[\] =-]{0,255}")
_BARE = re.compile(r"[\w.:/@+,=-]+")


class Resume(Table, frozen=True):
    # What comes before the session id.
    command: Words = ()
    # Model and permission flags: those that take a value, those that take several, and the rest.
    valued: Words = ()
    listed: Words = ()
    switches: Words = ()
    # Any of these means a one-off run, with nobody to resume it for.
    one_off: Words = ()

    def line(self, session_id: str, argv: Sequence[str]) -> str:
        """What to type at a shell, or "" if the session cannot be resumed."""
        if not self.command or not _WORD.fullmatch(session_id) or set(argv) & set(self.one_off):
            return ""
        if None in self._flags(argv):
            return ""  # Dropping a flag could give the agent more than it had.
        words = [*self.command, session_id, *self.kept(argv)]
        return " ".join(word if _BARE.fullmatch(word) else f"'{word}'" for word in words)

    def kept(self, argv: Sequence[str]) -> list[str]:
        """The flags of `argv` that a resume repeats, with their values."""
        return [word for flag in self._flags(argv) for word in flag or ()]

    def _flags(self, argv: Sequence[str]) -> Iterator[list[str] | None]:
        """Each listed flag with its values, or None for one that cannot be typed safely."""
        arguments = list(argv[1 : argv.index("--") if "--" in argv else None])
        while arguments:
            flag, equals, value = arguments.pop(0).partition("=")
            values = [value] if equals else []
            if flag in self.switches and not equals:
                yield [flag]
            elif flag in self.valued + self.listed:
                while arguments and not equals and not arguments[0].startswith("-"):
                    values.append(arguments.pop(0))
                    if flag not in self.listed:
                        break
                yield [flag, *values] if values and all(map(_WORD.fullmatch, values)) else None
