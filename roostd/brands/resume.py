"""The command that resumes a session. Only listed flags are kept, never a prompt or a key."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# These need at most single quotes, which mean the same in every shell.
_WORD = re.compile(r"[\w.:/@+,~*()\[\] ][\w.:/@+,~*()\[\] =-]{0,255}")
_BARE = re.compile(r"[\w.:/@+,=-]+")


@dataclass(frozen=True)
class Resume:
    # What comes before the session id.
    command: str
    # Model and permission flags: those that take a value, those that take several, and the rest.
    valued: str = ""
    listed: str = ""
    switches: str = ""
    # Any of these means a one-off run, with nobody to resume it for.
    one_off: str = ""

    def line(self, session_id: str, argv: Sequence[str]) -> str:
        """What to type at a shell, or "" if the session cannot be resumed."""
        flags = list(self._flags(argv))
        # Dropping a flag could give the agent more than it had.
        if (
            None in flags
            or not _WORD.fullmatch(session_id)
            or set(argv) & set(self.one_off.split())
        ):
            return ""
        words = [*self.command.split(), session_id, *self.kept(argv)]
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
            if flag in self.switches.split() and not equals:
                yield [flag]
            elif flag in (self.valued + " " + self.listed).split():
                while arguments and not equals and not arguments[0].startswith("-"):
                    values.append(arguments.pop(0))
                    if flag not in self.listed.split():
                        break
                yield [flag, *values] if values and all(map(_WORD.fullmatch, values)) else None
