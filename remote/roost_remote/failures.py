"""Why a link could not be made or kept."""

from enum import StrEnum

from roost_protocol.text import one_line

MAX_REASON_CHARS = 1000


class Cause(StrEnum):
    TRANSPORT = "transport"
    UNKNOWN_HOST_KEY = "unknown-host-key"
    CHANGED_HOST_KEY = "changed-host-key"
    AUTH = "auth"
    CONFIG = "config"
    NOT_INSTALLED = "not-installed"
    NO_SESSION = "no-session"
    VERSION = "version"
    PROTOCOL = "protocol"


class LinkFailure(Exception):
    """`reason` names the cause and the fix. It may quote the host, so it is made plain."""

    def __init__(self, cause: Cause, reason: str) -> None:
        self.cause = cause
        self.reason = one_line(reason, MAX_REASON_CHARS)
        super().__init__(self.reason)
