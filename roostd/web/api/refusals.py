"""The wire's errors in words for a person on a phone, who has no command line. Pure."""

import re

from roost_protocol import RoostError
from roost_protocol.ref import LOCAL
from roost_protocol.text import one_line
from roostd.web.replies import Refusal

MAX_MESSAGE_CHARS = 400
# The daemon or the host went away. What was under way may or may not have been done.
AWAY = ("not-running", "connection", "shutting-down", "host-unavailable", "timeout")
TOO_OLD = "The roostd on that machine is too old for this. Update it from your computer."

_WORDS = {
    "blocked": "The agent is asking something. Answer that first, then send this again.",
    "draft": "Its input box already has text in it. Send or clear that on its screen first.",
    "no-agent": "No agent is ready for input in that tab now.",
    "dialog-gone": "That question has changed or was answered elsewhere, so nothing was chosen.",
    "unreadable": "Its options cannot be read from here. Use the keys on the agent's screen.",
    "not-working": "The agent is not working now, so there was nothing to interrupt.",
    "queue-timeout": "The agent never became ready for this, so nothing was typed.",
    "forbidden": "The web server was started by an agent, so it may not do this for you. "
    "Start it again yourself, on your computer.",
    "unknown-op": TOO_OLD,
    "unknown-field": TOO_OLD,
    "internal": "The daemon ran into a fault. Its log on your computer has the details.",
}
_STATUS = {"not-found": 404, "invalid-param": 400, "missing-param": 400, "too-large": 413}
_STATUS |= {"forbidden": 403, "internal": 500}
_ADVICE = re.compile(r"`roost|(?<![\w/-])--[a-z]")


def of(error: RoostError) -> Refusal:
    if error.code == "host-unavailable":
        return Refusal(503, "away", "That host is out of reach just now. Try again soon.")
    if error.code in AWAY:
        return away(LOCAL)
    message = _WORDS.get(error.code) or sentence(error.message) or "That could not be done."
    return Refusal(_STATUS.get(error.code, 409), error.code, message)


def away(host: str) -> Refusal:
    what = "The daemon on your computer" if host == LOCAL else f"The host {host}"
    return Refusal(503, "away", f"{what} is out of reach just now. Try again soon.")


def unsure() -> Refusal:
    problem = "The link broke on the way, so this may or may not have been done."
    return Refusal(409, "unsure", f"{problem} Look before you try again.")


def sentence(message: str) -> str:
    text = _without_advice(message).removesuffix(".")
    return text and f"{text[0].upper()}{text[1:]}."


def trouble(reason: str) -> str:
    return reason and (_without_advice(reason) or "out of reach")


def _without_advice(message: str) -> str:
    """The clauses that name a command or a flag are left out."""
    parts = re.split(r"(; |: |\. | \()", one_line(message, MAX_MESSAGE_CHARS))
    clauses = zip(["", *parts[1::2]], parts[::2], strict=True)
    kept = "".join(joint + clause for joint, clause in clauses if not _ADVICE.search(clause))
    return kept.lstrip(";:. ")
