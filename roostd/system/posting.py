"""One POST to a push server, for ntfy and for Web Push alike.

The URL and the headers are secrets, so nothing that the server or a library says is repeated.
"""

import trio

PUSH_SECONDS = 10


class Unreachable(Exception):
    """Its words go after the server's name."""


def may_pass(status: int) -> bool:
    """Whether a refusal is worth another try."""
    return status in (408, 429) or status >= 500


async def post(
    url: str, body: bytes, headers: dict[str, str], threads: trio.CapacityLimiter
) -> int:
    """Returns the HTTP status. A server that hangs uses up only the caller's `threads`."""
    # The socket's own timeout starts again at each byte, and leaves out the name's lookup.
    with trio.move_on_after(PUSH_SECONDS):
        return await trio.to_thread.run_sync(
            _post, url, body, headers, abandon_on_cancel=True, limiter=threads
        )
    raise _unreachable(TimeoutError())


def _post(url: str, body: bytes, headers: dict[str, str]) -> int:
    # Slow to load, and most daemons never push.
    from http.client import HTTPException
    from urllib import request

    # With no handler for redirects, which would take the secrets elsewhere.
    opener = request.OpenerDirector()
    for part in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(part)
    try:
        sent = request.Request(url, body, {"User-Agent": "roostd", **headers})
        with opener.open(sent, timeout=PUSH_SECONDS) as response:
            return int(response.status)
    except (OSError, HTTPException, ValueError) as error:
        raise _unreachable(getattr(error, "reason", error)) from None


def _unreachable(error: object) -> Unreachable:
    if isinstance(error, TimeoutError):
        return Unreachable(f"did not answer in {PUSH_SECONDS} s")
    if isinstance(error, OSError) and error.strerror:  # The system's words.
        return Unreachable(f"cannot be reached: {error.strerror}")
    return Unreachable("gave no HTTP answer")
