"""What is refused on its headers alone, and the headers of every answer.

A header can only refuse. None grants anything, and `Forwarded` and its kin are never read.
"""

from starlette.datastructures import Headers

from roost_protocol.text import one_line
from roostd.web.addresses import MAX_QUOTED_CHARS, Addresses
from roostd.web.replies import Refusal

READING = ("GET", "HEAD")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    "font-src 'self'; connect-src 'self'; manifest-src 'self'; worker-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
EVERY_ANSWER = {
    "content-security-policy": POLICY,
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
}
# nginx would otherwise hold a stream's events back, and spool replies to its disk.
API_ANSWER = EVERY_ANSWER | {"cache-control": "no-store", "x-accel-buffering": "no"}
FILE_ANSWER = EVERY_ANSWER | {"cache-control": "no-cache"}


def is_api(path: str) -> bool:
    return path == "/api" or path.startswith("/api/")


def check_source(addresses: Addresses, method: str, path: str, headers: Headers) -> None:
    hosts, origins = headers.getlist("host"), headers.getlist("origin")
    if len(hosts) != 1 or hosts[0].lower() not in addresses.hosts:
        asked = one_line("".join(hosts), MAX_QUOTED_CHARS)
        fix = "If that address is yours, add it to web-url in config.conf and restart roost web."
        raise Refusal(403, "bad-host", f"roost web does not answer at “{asked}”. {fix}")
    is_foreign = any(origin.lower() not in addresses.origins for origin in origins)
    # An image on another port's page brings our cookie and no Origin.
    site = headers.get("sec-fetch-site", "none")
    if is_foreign or (is_api(path) and site not in ("same-origin", "none")):
        fix = "If this page's address is yours, add it to web-url and restart roost web."
        raise Refusal(403, "bad-origin", f"That request came from another site. {fix}")
    if not origins and method not in READING:
        raise Refusal(403, "bad-origin", "That request does not say which site it came from.")


def is_open_to_read_only(method: str, path: str) -> bool:
    """All else is closed, so that a new action cannot forget to ask."""
    if path == "/api/choices":  # It lists any directory, and serves only to start an agent.
        return False
    return method in READING or path == "/api/logout" or path.startswith("/api/push/")
