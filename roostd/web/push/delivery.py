"""One try at getting one push to one browser's push service."""

import logging
import secrets

import msgspec
import trio

from roost_protocol.ops.push import Push
from roostd import settings
from roostd.system import posting
from roostd.web.push import encryption, services
from roostd.web.push.signing import Signer
from roostd.web.push.subscriptions import Subscription

log = logging.getLogger(__name__)
# When a phone stays silent, the first question is whether its service took the push.
log.setLevel(logging.INFO)

# How long the service keeps a push for a phone that is off.
KEEP_SECONDS = 12 * 3600


class NotDelivered(Exception):
    """In our own words, with only the service's name: the rest of an endpoint is a secret."""

    def __init__(self, message: str, *, may_pass: bool = False, is_gone: bool = False) -> None:
        super().__init__(message)
        self.may_pass, self.is_gone = may_pass, is_gone


def allowed_service(endpoint: str) -> str | None:
    return services.service_of(endpoint, settings.load().text("web-push-services"))


def payload(push: Push) -> bytes:
    """What sw.js reads. The daemon's pushes fit as they are, but it may be of another version."""
    fields = {"title": push.title, "body": push.body, "item_id": push.item_id, "tag": push.tag}
    while len(encoded := msgspec.json.encode(fields)) > encryption.MAX_PLAIN_BYTES:
        longest = max(fields, key=lambda name: len(fields[name]))
        fields[longest] = fields[longest][: len(fields[longest]) * 3 // 4]
    return encoded


async def deliver(
    push: Push, to: Subscription, signer: Signer, threads: trio.CapacityLimiter
) -> None:
    # Again, since the setting or the file may have changed since it subscribed.
    if (service := allowed_service(to.endpoint)) is None:
        raise NotDelivered("This device's push service is no longer in web-push-services.")
    try:
        reader = encryption.reader_of(to.p256dh, to.auth)
    except ValueError:
        reader = None
    if reader is None or to.server_key != signer.public_key:
        raise NotDelivered("This device's keys no longer fit. Turn pushes on again.", is_gone=True)
    chosen = settings.load()
    contact = services.contact(chosen.text("web-push-contact"), chosen.text("web-url"))
    headers = {
        "Authorization": signer.authorization(service, contact),
        "Content-Encoding": "aes128gcm",
        "Content-Type": "application/octet-stream",
        "TTL": str(KEEP_SECONDS),
        "Urgency": push.urgency,
        # A repeat replaces a push that is still waiting there.
        "Topic": push.tag,
    }
    salt = secrets.token_bytes(encryption.SALT_BYTES)
    body = encryption.encrypt(payload(push), reader, encryption.new_key(), salt)
    try:
        status = await posting.post(to.endpoint, body, headers, threads)
    except posting.Unreachable as error:
        message = f"{service} {error}. Check the network of the computer that runs roost web."
        raise NotDelivered(message, may_pass=True) from None
    if not 200 <= status < 300:
        raise _refusal(service, status)
    log.info("%s took a push", service)


def _refusal(service: str, status: int) -> NotDelivered:
    if status in (404, 410):
        return NotDelivered(
            f"{service} has forgotten this device. Turn pushes on again.", is_gone=True
        )
    if posting.may_pass(status):
        return NotDelivered(f"{service} answered HTTP {status}. Try again later.", may_pass=True)
    fix = "Turn pushes off and on again."
    if status in (401, 403):
        fix = "Check the computer's clock, and set web-push-contact to your email address."
    return NotDelivered(f"{service} answered HTTP {status}. {fix}")
