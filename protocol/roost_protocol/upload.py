"""The client's end of `session.put_part`, without I/O.

One part is under way at a time, so progress is what the host has really stored. Parts are sized
to the link, so that keys and heartbeats never wait long behind one.
"""

import math
import re
import unicodedata
from typing import Any

from roost_protocol.errors import RoostError
from roost_protocol.limits import MAX_FILE_BYTES, MAX_FILE_NAME_CHARS, MAX_PATH_CHARS

OP = "session.put_part"
MIN_PART_BYTES, MAX_PART_BYTES = 16 * 1024, 512 * 1024
# How much longer than the quickest a part should take.
PART_SECONDS = 0.4
MAX_SUFFIX_CHARS = 16
# Accents come off by themselves. These letters have none to lose.
_SPELLINGS = str.maketrans({"ß": "ss", "æ": "ae", "Æ": "AE", "ø": "o", "Ø": "O", "ł": "l"})


def is_file_name(name: str) -> bool:
    shaped = re.fullmatch(r"[A-Za-z0-9._][A-Za-z0-9._-]*", name) and name not in (".", "..")
    return bool(shaped) and len(name) <= MAX_FILE_NAME_CHARS


def safe_name(name: str) -> str:
    """The nearest name that the wire takes. It keeps the extension, which agents go by."""
    if is_file_name(name):
        return name
    letters = unicodedata.normalize("NFKD", name.translate(_SPELLINGS))
    plain = re.sub(r"[^A-Za-z0-9._-]+", "_", re.sub("[\u0300-\u036f]", "", letters))
    found = re.search(rf"\.[A-Za-z0-9]{{1,{MAX_SUFFIX_CHARS}}}\Z", plain)
    suffix = found[0] if found else ""
    stem = plain.removesuffix(suffix).strip("._-") or "file"
    return stem[: MAX_FILE_NAME_CHARS - len(suffix)] + suffix


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        limit = f"a file holds at most {MAX_FILE_BYTES >> 20} MiB"
        raise RoostError("too-large", f"{name} is too large: {limit}; use scp for it")


def explain(code: str, message: str) -> str:
    """Words for a part's refusal."""
    if code != "unknown-op":
        return message
    fix = message.partition("; ")[2] or "upgrade it, and run `roostctl session restart` there"
    return f"that daemon is too old to take files; {fix}"


class Upload:
    def __init__(self, tab_id: str, name: str, data: bytes) -> None:
        check_size(name, len(data))
        self.name, self.size = safe_name(name), len(data)
        self.stored = 0
        # On the host, once it is all there.
        self.path = ""
        self._tab_id, self._data, self._id = tab_id, data, ""
        self._part_bytes, self._quickest, self._sent_at = MIN_PART_BYTES, math.inf, 0.0

    def next_part(self, now: float) -> dict[str, Any]:
        """The params for `OP`."""
        self._sent_at = now
        return {
            "tab_id": self._tab_id,
            "name": self.name,
            "size": self.size,
            "upload": self._id,
            "offset": self.stored,
            "data": self._data[self.stored : self.stored + self._part_bytes],
        }

    def take_result(self, result: object, now: float) -> None:
        self.stored = min(self.stored + self._part_bytes, self.size)
        self._id = _text_in(result, "upload")
        if self.stored == self.size:
            self.path = _text_in(result, "path", "/")
        took = max(now - self._sent_at, 1e-6)
        self._quickest = min(self._quickest, took)
        fitting = int(self._part_bytes * min((self._quickest + PART_SECONDS) / took, 2))
        self._part_bytes = min(max(fitting, MIN_PART_BYTES), MAX_PART_BYTES)


def _text_in(result: object, field: str, start: str = "") -> str:
    """A host chooses it, and a path is printed and pasted."""
    text = result.get(field) if isinstance(result, dict) else None
    is_sound = isinstance(text, str) and text.isprintable() and text.startswith(start)
    if not is_sound or len(str(text)) > MAX_PATH_CHARS:
        raise RoostError("failed", f"the host's answer has no usable {field}")
    return str(text)
