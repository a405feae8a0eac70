"""Take a photo from a request, and store it where a tab's agent can read it."""

import re
from time import monotonic

from starlette.requests import Request

from roost_protocol import RoostError, upload
from roost_protocol.limits import MAX_FILE_BYTES
from roost_protocol.ref import Ref
from roostd.web.api import refusals
from roostd.web.daemon import Daemon
from roostd.web.replies import Refusal

# By its first bytes, since agents go by the extension and a browser's type is only a claim.
_STARTS = {
    "jpg": rb"\xff\xd8\xff",
    "png": rb"\x89PNG\r\n\x1a\n",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "heic": rb"....ftyp(hei[cx]|mif1)",
    "avif": rb"....ftypavif",
}


async def receive(request: Request) -> bytes:
    data = bytearray()
    async for piece in request.stream():
        data += piece
        if len(data) > MAX_FILE_BYTES:
            problem = f"That photo is over {MAX_FILE_BYTES >> 20} MB. Choose a smaller one."
            raise Refusal(413, "too-large", problem)
    return bytes(data)


def name_for(data: bytes) -> str:
    for extension, start in _STARTS.items():
        if re.match(start, data, re.DOTALL):
            return f"photo.{extension}"
    raise Refusal(415, "not-a-photo", "That is not a photo. JPEG, PNG, WebP, GIF and HEIC work.")


async def store(daemon: Daemon, ref: str, name: str, data: bytes) -> str:
    sending = upload.Upload(ref, name, data)
    try:
        while not sending.path:
            result = await daemon.call(upload.OP, **sending.next_part(monotonic()))
            sending.take_result(result, monotonic())
    except RoostError as error:
        if error.code in refusals.AWAY:  # No agent has heard of it, so it is safe to send again.
            raise refusals.away(Ref.parse(ref).host) from None
        raise
    return sending.path
