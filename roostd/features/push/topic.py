"""An ntfy topic, and one POST to it.

The URL is as secret as the token, since on a public server the topic is the password. So only the
server's name is ever shown, and nothing that the server or a library says is repeated.
"""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import trio

from roost_protocol.ops.push import Push
from roostd.features.push.channel import Undelivered
from roostd.system import posting

PRIORITIES = {"high": "4", "normal": "3"}
CHECK_SERVER = "check push-url and the server, then run `roost push test`"


@dataclass(frozen=True)
class Topic:
    server: str
    url: str = field(repr=False)
    authorization: str = field(repr=False)


def parse(url: str, token: str) -> Topic:
    form = "write `push-url = https://SERVER/TOPIC` in config.conf"
    if not url:
        raise Undelivered("push-url is not set", form)
    unsound = Undelivered(
        "push-url is not an ntfy topic", f"{form}, with up to 64 letters, digits, - or _ as TOPIC"
    )
    try:
        parts = urlsplit(url)
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        raise unsound from None
    path, server = parts.path.rstrip("/"), parts.netloc.rpartition("@")[2]
    if not (is_address and re.fullmatch(r"[!-~]+", url) and re.search(r"/[\w-]{1,64}$", path)):
        raise unsound
    if not re.fullmatch(r"[!-~]*", token):
        raise Undelivered("push-token has a space or a character outside ASCII", "copy it again")
    authorization = f"Bearer {token}" if token else ""
    if parts.password and not token:
        authorization = f"Basic {_base64(unquote(f'{parts.username}:{parts.password}'))}"
    bare = parts._replace(netloc=server, path=path, fragment="")
    return Topic(server, bare.geturl(), authorization)


async def post(topic: Topic, push: Push, threads: trio.CapacityLimiter) -> None:
    # A header holds only ASCII, and ntfy decodes whatever looks like RFC 2047.
    is_plain = re.fullmatch(r"[ -<>-~]*", push.title)
    headers = {
        "Title": push.title if is_plain else f"=?UTF-8?B?{_base64(push.title)}?=",
        "Priority": PRIORITIES[push.urgency],
        "X-Sequence-ID": push.tag,
        "Content-Type": "text/plain; charset=utf-8",
    }
    if topic.authorization:
        headers["Authorization"] = topic.authorization
    try:
        status = await posting.post(topic.url, push.body.encode(), headers, threads)
    except posting.Unreachable as error:
        raise Undelivered(f"{topic.server} {error}", CHECK_SERVER, may_pass=True) from None
    if not 200 <= status < 300:
        raise _refusal(topic, status)


def _refusal(topic: Topic, status: int) -> Undelivered:
    fix = CHECK_SERVER
    if status in (401, 403):
        fix = "set push-token to one that may write to the topic, then run `roost push test`"
    elif status == 429:
        fix = "wait for its rate limit to pass"
    elif 300 <= status < 400:
        fix = "set push-url to the address that it redirects to"
    may_pass = posting.may_pass(status)
    return Undelivered(f"{topic.server} answered HTTP {status}", fix, may_pass=may_pass)


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()
