"""Pairing and logging out. No route makes a code: only `roost web pair` does."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import ceil

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from roost_protocol import RoostError
from roostd import __version__
from roostd.system.allowance import Allowance
from roostd.web.login import cookie
from roostd.web.login.codes import secret_hash
from roostd.web.login.store import Device, Logins
from roostd.web.replies import Refusal, body_of, no_devices, reply

MAX_PAIR_BYTES = 4096
GUESSES_AT_ONCE = 10
SECONDS_A_GUESS = 6


class Pair(Struct):
    code: str
    name: str = ""


class Guesses:
    """One allowance for everyone, since behind a proxy all come from the same address.

    It holds up pairing alone, and each new code starts it afresh.
    """

    def __init__(self) -> None:
        self._allowance = Allowance(GUESSES_AT_ONCE, SECONDS_A_GUESS)
        self._known: set[str] = set()

    def take(self, codes: set[str]) -> None:
        if codes - self._known:
            self._allowance = Allowance(GUESSES_AT_ONCE, SECONDS_A_GUESS)
        self._known = codes
        if wait := ceil(self._allowance.take()):
            message = f"Too many wrong codes. Try again in {wait} s."
            raise Refusal(429, "too-many-tries", message, {"retry-after": str(wait)})


def routes(logins: Logins) -> list[Route]:
    guesses = Guesses()

    async def pair(request: Request) -> Response:
        asked = await body_of(request, Pair, MAX_PAIR_BYTES)
        origin, held = request.headers["origin"].lower(), cookie.tokens_in(request.headers)
        with _saving("save this device"):
            guesses.take({code.hash for code in logins.read().codes})
            paired = logins.redeem(asked.code, asked.name, origin, held)
        if not paired:
            message = "That code is wrong, used or expired. Run “roost web pair” for a new one."
            raise Refusal(403, "bad-code", message)
        device, token = paired
        return cookie.give(reply({"device": _brief(device)}), device, token)

    async def session(request: Request) -> Response:
        device: Device = request.state.device
        with suppress(OSError):  # A full disk must not keep the user out.
            logins.note_seen(device)
        token = next(t for t in cookie.tokens_in(request.headers) if secret_hash(t) == device.hash)
        return cookie.give(reply({"device": _brief(device), "version": __version__}), device, token)

    async def logout(request: Request) -> Response:
        request.state.visit.outlasts_device = True
        with _saving("sign this device out"):
            device = logins.revoke(request.state.device.id)
        return cookie.give(reply({}), device, "")

    return [
        Route("/api/pair", pair, methods=["POST"]),
        Route("/api/session", session),
        Route("/api/logout", logout, methods=["POST"]),
    ]


@contextmanager
def _saving(what: str) -> Iterator[None]:
    try:
        yield
    except RoostError as error:
        if error.code == "failed":  # Its message has a path, which is not for strangers.
            raise no_devices() from None
        raise Refusal(409, error.code, f"{error.message}.") from None
    except OSError as error:
        message = f"The computer could not {what}: {error.strerror}."
        raise Refusal(507, "not-saved", message) from None


def _brief(device: Device) -> dict[str, object]:
    return {"id": device.id, "name": device.name, "read_only": device.read_only}
