"""What a user may type to name a host."""

import re
from dataclasses import dataclass

from roost_protocol import RoostError

_USER = r"(?:(?P<user>[^\s/:'\"`$;|&<>-][^\s/:'\"`$;|&<>]*)@)?"
_NAME = r"(?P<host>\w[\w.+%-]*|\[[\w:.%]+\])"
_PLAIN = re.compile(_USER + _NAME)
_URL = re.compile(f"ssh://{_USER}{_NAME}" + r"(?::(?P<port>[0-9]{1,5}))?/?")


@dataclass(frozen=True)
class SshTarget:
    host: str
    user: str | None = None
    port: int | None = None

    def __str__(self) -> str:
        """As `parse_target` takes it."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        account = f"{self.user}@{host}" if self.user else host
        return f"ssh://{account}:{self.port}" if self.port else account

    def command(self) -> str:
        """How the user would reach it by hand."""
        port = f" -p {self.port}" if self.port else ""
        return f"ssh{port} {self.user + '@' if self.user else ''}{self.host}"


def parse_target(target: str) -> SshTarget | str:
    """An SSH destination, or the path of a daemon's socket on this machine."""
    if target.startswith("/") and target.isprintable():
        return target
    if found := _URL.fullmatch(target) or _PLAIN.fullmatch(target):
        port = found.groupdict().get("port")
        if port is None or 0 < int(port) < 65536:
            return SshTarget(found["host"].strip("[]"), found["user"], int(port) if port else None)
    raise RoostError(
        "invalid-param", f"{target!r} is not a target: use host, user@host or ssh://user@host:port"
    )
