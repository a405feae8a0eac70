"""Run an op that names no tab on a given host."""

from collections.abc import Callable
from typing import Any

from roost_protocol.client import Json
from roost_protocol.ref import LOCAL
from roostd.ui.daemon_link import NO_ANSWER, DaemonLink
from roostd.ui.reactor import Stream

DIAL_ID = "dial"


def ask_host(
    link: DaemonLink,
    host: str,
    op: str,
    then: Callable[[Json], object],
    refused: Callable[[str], None],
    /,
    **params: Any,
) -> Stream:
    """Closing the stream gives up the answer."""

    def answered(reply: Json) -> None:
        if reply.get("ok") and reply.get("id") == DIAL_ID:
            stream.request(op, **params)  # Not before, or after a refusal it would run here.
            return
        stream.close()
        if reply.get("ok"):
            then(reply["result"])
        elif reply["error"]["code"] in ("unknown-op", "unknown-field"):
            refused(too_old(host))
        else:
            refused(reply["error"]["message"])

    stream = Stream(link.loop, link.path, answered, lambda: refused(NO_ANSWER))
    if host == LOCAL:
        stream.request(op, **params)
    else:
        stream.request("host.dial", DIAL_ID, id=host)
    return stream


def too_old(host: str) -> str:
    if host == LOCAL:
        return "The daemon is too old for this: run `roostctl session restart`."
    return f"The roostd on {host} is too old for this: run `roost host update {host}`."
