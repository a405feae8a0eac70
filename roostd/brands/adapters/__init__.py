"""Code for what a manifest cannot say.

A module has any of `adapt`, `reply_in`, `interrupted_in` and `failed_in`.
`adapt(payload, read)` may change the payload before the manifest `read`s it, and the hook after.
"""

import re
from collections.abc import Callable

from roostd.brands.base import Json
from roostd.core.hook import Hook

Read = Callable[[Json], Hook | None]


def loopback_url(url: str) -> str:
    """`url` if it is a bare loopback address, with no path or token in it; else ""."""
    found = re.fullmatch(r"http://(?:127\.0\.0\.1|localhost|\[::1\]):([0-9]{1,5})", url)
    return url if found and 0 < int(found[1]) < 65536 else ""
