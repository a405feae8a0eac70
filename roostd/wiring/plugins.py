"""The scripts that we install. A checksum on the first line tells our copies from the user's."""

import hashlib
from collections.abc import Mapping

from roostd.brands.base import PLUGINS_DIR

HEADER = "Written by roostd, which leaves it alone once edited. sha256:"


def plugin_text(source: str, renames: Mapping[str, str] | None = None) -> str:
    if not source.endswith((".js", ".ts")):
        return signed((PLUGINS_DIR / source).read_text("utf-8"), "#")
    parts = [(PLUGINS_DIR / name).read_text("utf-8") for name in ("forward.js", source)]
    body = "\n".join(parts)
    for old, new in (renames or {}).items():
        body = body.replace(old, new)
    return signed(body)


def signed(body: str, comment: str = "//") -> str:
    return f"{comment} {HEADER}{hashlib.sha256(body.encode()).hexdigest()}\n{body}"


def is_ours(text: str) -> bool:
    """As we wrote it, in any release."""
    return text == signed(text.partition("\n")[2], text.partition(" ")[0])
