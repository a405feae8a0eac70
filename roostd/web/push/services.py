"""Where a push may go, and whom it names as its sender. Pure.

An endpoint is a URL that a client chose. It is matched whole against one narrow form, not parsed,
so that no two parsers can disagree about its host.
"""

import re
from contextlib import suppress
from email.utils import parseaddr

from roost_protocol import RoostError
from roostd.web.addresses import parse_public

# Those of Chrome and its kin, Safari, Firefox, and Edge on Windows.
KNOWN_SERVICES = (
    "fcm.googleapis.com",
    "jmt17.google.com",
    "*.push.apple.com",
    "updates.push.services.mozilla.com",
    "*.notify.windows.com",
)
MAX_ENDPOINT_CHARS = 2048
ENDPOINT = re.compile(
    r"https://([a-z0-9-]+(?:\.[a-z0-9-]+)*(?::[0-9]{1,5})?)/[\w.~%:/?&=+-]+", re.A
)
DOMAIN = re.compile(r"(?:[a-z0-9-]+\.)+([a-z][a-z0-9-]*)")
# Apple refuses a sender on a name that cannot be public.
PRIVATE_ENDINGS = {
    *("localhost", "local", "localdomain", "internal", "lan", "home", "corp", "arpa"),
    *("test", "invalid", "example"),
}
NOBODY = "mailto:roostd@example.com"


def service_of(endpoint: str, added: str = "") -> str | None:
    """The endpoint's `HOST[:PORT]`, if pushes may go there. `added` is the user's list."""
    if len(endpoint) > MAX_ENDPOINT_CHARS or not (match := ENDPOINT.fullmatch(endpoint)):
        return None
    service = match[1].removesuffix(":443")
    for entry in (*KNOWN_SERVICES, *added.lower().replace(",", " ").split()):
        allowed = entry.removeprefix("https://").rstrip("/").removesuffix(":443")
        if service == allowed or (allowed.startswith("*.") and service.endswith(allowed[1:])):
            return service
    return None


def contact(chosen: str, public_urls: str) -> str:
    """The token's `sub`."""
    if bare := re.sub(r"(?i)^(mailto:|https?://)", "", chosen).strip():
        is_email = "@" in bare and "/" not in bare
        return f"mailto:{parseaddr(bare)[1] or bare}" if is_email else f"https://{bare}"
    with suppress(RoostError):  # It was edited after the server began, and doctor names the fault.
        for scheme, name, _ in parse_public(public_urls):
            domain = DOMAIN.fullmatch(name)
            if scheme == "https" and domain and domain[1] not in PRIVATE_ENDINGS:
                return f"https://{name}"
    return NOBODY
