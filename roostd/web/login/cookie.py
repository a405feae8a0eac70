"""The cookie that a paired device holds."""

import os
import zlib

from starlette.datastructures import Headers
from starlette.responses import Response

from roost_protocol import paths
from roostd.web.login.store import Device

# The longest that browsers keep one. Each visit renews it.
KEPT_SECONDS = 400 * 24 * 3600
# Cookies ignore ports, so other servers under the same name get it too. This narrows that.
PATH = "/api/"
# So that two machines' servers, both forwarded to localhost, do not replace each other's.
NAME = f"roost-{zlib.crc32(os.fsencode(paths.machine_id() + paths.state_dir())):08x}"


def tokens_in(headers: Headers) -> list[str]:
    """All of them: a server on another port can set a cookie of our name, to hide ours."""
    pairs = (pair.partition("=") for line in headers.getlist("cookie") for pair in line.split(";"))
    return [value.strip() for name, _, value in pairs if name.strip() == NAME]


def give(response: Response, device: Device, token: str) -> Response:
    """An empty token takes the cookie away."""
    response.set_cookie(
        NAME,
        token,
        max_age=KEPT_SECONDS if token else 0,
        path=PATH,
        secure=device.origin.startswith("https:"),
        httponly=True,
        samesite="strict",
    )
    return response
