"""Serves sw.js, with the list and the fingerprint of the files that it is to keep."""

from hashlib import sha256
from pathlib import Path

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from roostd import __version__

STATIC = Path(__file__).parents[1] / "static"
KEPT_SUFFIXES = (".js", ".css", ".svg", ".png", ".woff2")


def script() -> bytes:
    """Read afresh, as the files themselves are: an upgrade can change them under a server."""
    files = {"/": STATIC / "index.html", "/manifest.webmanifest": STATIC / "manifest.webmanifest"}
    for path in sorted(STATIC.rglob("*")):
        if path.suffix in KEPT_SUFFIXES and path.name != "sw.js" and path.name[0] != ".":
            files[f"/static/{path.relative_to(STATIC)}"] = path
    # The headers are kept with the files, and a release can change those alone.
    fingerprint = sha256(__version__.encode())
    for url, path in files.items():
        fingerprint.update(url.encode() + path.read_bytes())
    shell = msgspec.json.encode({"version": fingerprint.hexdigest()[:16], "paths": list(files)})
    return b"const SHELL = %b;\n%b" % (shell, (STATIC / "sw.js").read_bytes())


async def serve(request: Request) -> Response:
    return Response(script(), media_type="text/javascript", headers={"Cache-Control": "no-cache"})
