"""The command that resumes a session. Only listed flags are kept, never a prompt or a key."""

import re
from collections.abc import Sequence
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
        if not _WORD.fullmatch(session_id) or set(argv) & set(self.one_off.split()):
            return ""
        words = [*self.command.split(), session_id]
        arguments = list(argv[1 : argv.index("--") if "--" in argv else None])
        while arguments:
            flag, equals, value = arguments.pop(0).partition("=")
            values = [value] if equals else []
            if flag in self.switches.split() and not equals:
                words.append(flag)
            elif flag in (self.valued + " " + self.listed).split():
                while arguments and not equals and not arguments[0].startswith("-"):
                    values.append(arguments.pop(0))
                    if flag not in self.listed.split():
                        break
                if not values or not all(map(_WORD.fullmatch, values)):
                    return ""  # Dropping a flag could give the agent more than it had.
                words += [flag, *values]
        return " ".join(word if _BARE.fullmatch(word) else f"'{word}'" for word in words)
