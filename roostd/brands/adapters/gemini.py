"""Gemini's replies."""

from msgspec.structs import replace

from roostd.brands.adapters import Read
from roostd.brands.base import Json, text
from roostd.core.hook import Hook


def adapt(payload: Json, read: Read) -> Hook | None:
    if (hook := read(payload)) and hook.reply:
        return replace(hook, reply=hook.reply.replace("[no response text]", "").strip())
    return hook


def reply_in(records: list[Json], stop: Json) -> str | None:
    """The payload's own reply repeats every chunk but the first (0.72.0)."""
    said = [r for r in records if "type" in r and text(r, "timestamp") <= text(stop, "timestamp")]
    return text(said[-1], "content") if said and said[-1]["type"] == "gemini" else None
