"""Copilot's replies, which only its transcript has."""

from roostd.brands.base import Json, text
from roostd.core.turns import CUT_MARK


def reply_in(records: list[Json], stop: Json) -> str | None:
    """The transcript lags by about 0.1 s. It logs hooks too, so this Stop marks the turn's end."""
    reply = CUT_MARK  # If no message is among these records, it was too long to be read.
    for record in records:
        kind, data = record.get("type"), record.get("data")
        if kind in ("user.message", "assistant.message") and "agentId" not in record:
            reply = text(data, "content") if kind == "assistant.message" else ""
        elif kind == "hook.start" and isinstance(data, dict):
            sent = data.get("input")
            if (
                isinstance(sent, dict)
                and "stopReason" in sent
                and sent.get("timestamp") == stop.get("timestamp")
            ):
                return reply
    return None
