"""Turn a hook's bytes into a bounded `Hook`, even if they were cut short."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256

import msgspec

from roost_protocol import limits
from roost_protocol.text import one_line, plain
from roostd.brands.base import Brand, Json, fill, snake, squash, text
from roostd.brands.tables import MOMENTS, Payload
from roostd.core.agent import Call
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
    """None for what is not this brand's, or not news. `argument` is the command's extra one."""
    read, adapt = partial(_read, agent, argument), getattr(agent.code, "adapt", None)
    hook = adapt(payload, read) if adapt else read(payload)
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


def _read(agent: Brand, argument: str, payload: Json) -> Hook | None:
    shape = agent.payload
    name = fill(shape.event, payload) if shape.event else argument
    if (event := agent.events.get(squash(name))) is None or _is_foreign(shape, payload):
        return None
    if not (moment := event.cases.get(fill(event.by, payload), event.moment)):
        return None
    kept = shape.metadata if moment in (shape.metadata_at or MOMENTS) else ()
    subagent, subject = shape.subagent_field, fill(shape.call_subject, payload)
    command = shape.command_field and payload.get(shape.command_field)
    return Hook(
        MOMENTS[moment],
        agent.name,
        fill(shape.session_id, payload),
        fill(event.title, payload),
        body=fill(event.body, payload),
        detail=fill(event.detail, payload) or snake(name),
        metadata={key: value for key in kept if (value := text(payload, key))},
        turn_key=fill(shape.turn, payload),
        steers=event.steers,
        recovers=event.recovers,
        subagent=text(payload, subagent) if subagent and subagent in payload else None,
        call=Call(
            fill(shape.call_id, payload)[: limits.MAX_NAME_CHARS],
            fill(shape.call_tool, payload)[: limits.MAX_NAME_CHARS],
            subject and sha256(subject.encode()).hexdigest()[:16],
        ),
        prompt=fill(shape.prompt, payload),
        reply=fill(event.reply, payload) if event.reply and moment == event.moment else None,
        transcript=fill(shape.transcript, payload),
        cwd=fill(shape.cwd, payload),
        command=tuple(map(str, command)) if isinstance(command, list) else (),
    )


def _is_foreign(shape: Payload, payload: Json) -> bool:
    start = fill(shape.foreign_transcript, payload)
    return (
        any(field in payload for field in shape.foreign)
        or not all(text(payload, field) for field in shape.required)
        or bool(start and fill(shape.transcript, payload).rpartition("/")[2].startswith(start))
    )


def _decode_leniently(raw: bytes) -> object:
    """JavaScript agents cut strings between the halves of a surrogate pair."""
    with suppress(ValueError, RecursionError):
        spelled = json.dumps(json.loads(raw.decode(errors="replace")), ensure_ascii=False)
        return json.loads(_LONE_SURROGATE.sub("\ufffd", spelled))
    return None


def _salvage(raw: bytes) -> Json:
    found: Json = {}
    for part in (raw[:SALVAGE_BYTES], raw[-SALVAGE_BYTES:]):
        for key, value in _STRING_FIELD.findall(part):
            with suppress(ValueError, msgspec.DecodeError):
                found.setdefault(key.decode(), msgspec.json.decode(value))
    return found
