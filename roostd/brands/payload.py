"""Turn a hook's bytes into a bounded `Hook`, even if they were cut short."""

import json
import re
from contextlib import suppress
from dataclasses import replace

import msgspec

from roost_protocol import limits
from roost_protocol.text import one_line, plain
from roostd.brands.base import Brand, Json
from roostd.core.hook import Hook

# Only the ends of a cut payload are searched: agents put their own fields around the bulk.
SALVAGE_BYTES = 4096
MAX_BODY_CHARS = 2000
_STRING_FIELD = re.compile(rb'(?<!\\)"(\w+)"\s*:\s*("(?:[^"\\]|\\.)*")')
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(raw: bytes, *, was_cut: bool = False) -> Json | None:
    try:
        payload = msgspec.json.decode(raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        payload = _decode_leniently(raw) or (_salvage(raw) if was_cut else None)
    return payload if isinstance(payload, dict) else None


def read_hook(agent: Brand, payload: Json, argument: str) -> Hook | None:
    hook = agent.adapt(payload, argument)
    if hook is None or not hook.session_id or len(hook.session_id) > limits.MAX_NAME_CHARS:
        return None
    return replace(
        hook,
        title=one_line(hook.title, limits.MAX_NAME_CHARS) or agent.title,
        body=plain(hook.body[:MAX_BODY_CHARS]) or "Needs your attention",
        detail=one_line(hook.detail, limits.MAX_NAME_CHARS),
        turn_key=hook.turn_key[: limits.MAX_NAME_CHARS],
        subagent=hook.subagent and hook.subagent[: limits.MAX_NAME_CHARS],
        metadata={
            key: one_line(value, limits.MAX_METADATA_VALUE_CHARS)
            for key, value in hook.metadata.items()
        },
        transcript=hook.transcript[: limits.MAX_PATH_CHARS],
        cwd=hook.cwd[: limits.MAX_PATH_CHARS],
    )


def _decode_leniently(raw: bytes) -> object:
    """JavaScript agents cut strings between the halves of a surrogate pair."""
    with suppress(ValueError, RecursionError):
        text = json.dumps(json.loads(raw.decode(errors="replace")), ensure_ascii=False)
        return json.loads(_LONE_SURROGATE.sub("\ufffd", text))
    return None


def _salvage(raw: bytes) -> Json:
    found: Json = {}
    for part in (raw[:SALVAGE_BYTES], raw[-SALVAGE_BYTES:]):
        for key, value in _STRING_FIELD.findall(part):
            with suppress(ValueError, msgspec.DecodeError):
                found.setdefault(key.decode(), msgspec.json.decode(value))
    return found
