"""The scripts that we install. A checksum on the first line tells our copies from the user's."""

import hashlib
from enum import Enum, auto

from roostd.brands.base import PLUGINS_DIR

_HEADER = "// Written by roostd, which leaves it alone once edited. sha256:"


class Origin(Enum):
    ABSENT = auto()
    OURS = auto()  # Of any release.
    EDITED = auto()
    FOREIGN = auto()


def plugin_text(source: str) -> str:
    parts = [(PLUGINS_DIR / name).read_text("utf-8") for name in ("forward.js", source)]
    return signed("\n".join(parts))


def signed(body: str) -> str:
    return f"{_HEADER}{hashlib.sha256(body.encode()).hexdigest()}\n{body}"


def origin(text: str | None) -> Origin:
    if text is None:
        return Origin.ABSENT
    if text == signed(text.partition("\n")[2]):
        return Origin.OURS
    return Origin.EDITED if _HEADER in text else Origin.FOREIGN
