"""The scripts that we install. A checksum on the first line tells our copies from the user's."""

import hashlib

from roostd.brands.base import PLUGINS_DIR

HEADER = "// Written by roostd, which leaves it alone once edited. sha256:"


def plugin_text(source: str) -> str:
    parts = [(PLUGINS_DIR / name).read_text("utf-8") for name in ("forward.js", source)]
    return signed("\n".join(parts))


def signed(body: str) -> str:
    return f"{HEADER}{hashlib.sha256(body.encode()).hexdigest()}\n{body}"


def is_ours(text: str) -> bool:
    """As we wrote it, in any release."""
    return text == signed(text.partition("\n")[2])
