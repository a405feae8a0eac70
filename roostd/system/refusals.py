"""A host names its tabs as it knows them. Here, those ids are other tabs'."""

import re

_LEAD = r"\b(?:tabs?|roost (?:read|wait-done|attach)) "
_BARE_IDS = rf"{_LEAD}\d+(?:, \d+)*\b(?![\w.-]*:@?\d)|(?<![\w:])@\d+\b"


def told_by(host: str, message: str) -> str:
    """With `HOST:` before each id, so that its advice can be followed on this machine."""

    def qualified(ids: re.Match[str]) -> str:
        return re.sub(r"@?\d+", lambda it: f"{host}:{it[0]}", ids[0])

    return re.sub(_BARE_IDS, qualified, message)
