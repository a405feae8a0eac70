"""Tell what a line of JSON would take in memory, before it is decoded.

A limit on a line's length does not bound that. `{},` becomes 70 bytes, and one emoji makes every
character of its string take four. A decoder checks a list's or a string's length only afterwards.
"""

from roost_protocol.limits import MAX_DECODED_BYTES

BYTES_PER_VALUE = 80
BYTES_PER_WIDE_CHARACTER = 4


def is_too_heavy(line: bytes, limit: int = MAX_DECODED_BYTES) -> bool:
    """The line may be malformed: a decoder stops at the first place where this could miscount."""
    if len(line) * BYTES_PER_VALUE <= limit:
        return False
    # After this, every quote opens or closes a string.
    line = line.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    weight = start = 0
    while start < len(line) and weight <= limit:
        opening = _next_quote(line, start)
        closing = _next_quote(line, opening + 1)
        # One of these comes before each key and value. Strings with none between are an error.
        values = sum(line.count(mark, start, opening) for mark in b"[{,:")
        if start and not values:
            break
        weight += values * BYTES_PER_VALUE + _text_weight(line[opening + 1 : closing])
        start = closing + 1
    return weight > limit


def _next_quote(line: bytes, start: int) -> int:
    found = line.find(b'"', start)
    return len(line) if found < 0 else found


def _text_weight(text: bytes) -> int:
    escapes = text.count(b"\\u")
    if not escapes and text.isascii():
        return len(text)
    return max(len(text) - escapes * len("u0000"), 0) * BYTES_PER_WIDE_CHARACTER
