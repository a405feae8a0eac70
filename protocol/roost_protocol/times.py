"""How times are written, on the wire and for people."""

import time
from collections.abc import Mapping
from typing import Any

# A host may send any number, and `localtime` takes only some.
FAR_FUTURE = 2**35


def timestamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def ago(seconds: float) -> str:
    """A duration in its largest unit, such as `5m`."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{int(seconds // size)}{unit}"
    return f"{max(int(seconds), 0)}s"


def reset_of(limit: Mapping[str, Any], now: float) -> str:
    """When a usage limit resets, by this machine's clock, or "" if the agent did not say."""
    at = limit.get("resets_at")
    if at is None or not 0 < at < FAR_FUTURE:
        return f"resets {limit['resets']}" if limit.get("resets") else ""
    clock = time.strftime("%H:%M" if abs(at - now) < 86400 else "%b %d %H:%M", time.localtime(at))
    left = at - now
    left += next((size / 2 for size in (86400, 3600) if left >= size), 0)  # 1h59m is not "1h".
    return f"resets {clock}, in {ago(left)}" if at > now else f"was due to reset {clock}"
