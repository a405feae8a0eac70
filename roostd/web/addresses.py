"""The fixed list of addresses that the page may be opened at. Pure."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import urlsplit

from roost_protocol import RoostError
from roost_protocol.text import one_line

# A browser keeps the cookies of `roost.localhost` from those of every dev server on `localhost`.
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]", "roost.localhost")
DEFAULT_PORTS = {"http": 80, "https": 443}
MAX_PORT = 65535
MAX_QUOTED_CHARS = 80
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\]")
_WRAPPING = "\"'<>“”‘’`"


class Address(NamedTuple):
    scheme: str
    name: str
    port: int

    @property
    def host(self) -> str:
        """As a browser spells it in `Host`."""
        return self.name if self.port == DEFAULT_PORTS[self.scheme] else f"{self.name}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"


class Addresses:
    def __init__(self, port: int, public: Iterable[Address]) -> None:
        every = [*public, *(Address("http", name, port) for name in LOOPBACK_NAMES)]
        self.origins = frozenset(it.origin for it in every)
        # Some proxies spell out a default port.
        self.hosts = frozenset(host for it in every for host in (it.host, f"{it.name}:{it.port}"))
        self.best = every[0].origin


def parse_public(setting: str) -> list[Address]:
    """Read `web-url`: addresses as people type them, with commas or spaces between."""
    words = (word.strip(_WRAPPING) for word in re.split(r"[,;\s]+", setting))
    return [_parse(word) for word in words if word]


def _parse(typed: str) -> Address:
    def fault(why: str) -> RoostError:
        quoted = one_line(typed.rpartition("@")[2], MAX_QUOTED_CHARS)
        return RoostError("bad-config", f"web-url has `{quoted}`, {why}")

    unreadable = fault("which is not an address; write it like https://box.example.ts.net")
    try:
        parts = urlsplit(typed if "://" in typed else f"//{typed}")
        name, port = (parts.hostname or "").rstrip("."), parts.port
        name = f"[{name}]" if ":" in name else name.encode("idna").decode()
    except ValueError:
        raise unreadable from None
    is_loopback = name in LOOPBACK_NAMES or name.endswith(".localhost")
    scheme = parts.scheme or ("http" if is_loopback else "https")
    if "*" in name:
        raise fault("but there are no wildcards; list each address")
    if scheme not in DEFAULT_PORTS or name in DEFAULT_PORTS or port == 0:
        raise unreadable
    if not _NAME.fullmatch(name) or name.isdigit() or name in ("on", "off", "none"):
        raise unreadable
    if parts.username is not None:
        raise fault("with a user name before it; leave that out")
    if parts.path.strip("/") or parts.query:
        raise fault("but the page must be at the root; give it a name or a port of its own")
    if scheme == "http" and not is_loopback:
        raise fault("which would send the login in the clear; serve it over https")
    return Address(scheme, name, port or DEFAULT_PORTS[scheme])
