"""Turn a hook's bytes into a bounded `Hook`, even if they were cut short."""

import json
import re
from contextlib import suppress
from functools import partial
from hashlib import sha256

import msgspec
from msgspec.structs import replace

from roost_protocol import limits
from roost_protocol.text import one_line, plain
from roostd.brands.base import Brand, Json, fill, snake, squash, text
from roostd.brands.matters import read_matter
from roostd.brands.tables import MOMENTS, Payload, Template
from roostd.core.agent import Call, Matter
from roostd.core.hook import CLAIMING, Hook, Moment
from roostd.core.identifiers import has_controls
from roostd.core.turns import CUT_MARK

# Only the ends of a cut payload are searched: agents put their own fields around the bulk.
SALVAGE_BYTES = 4096
MAX_BODY_CHARS = 2000
# Under this key, a payload that was cut carries the text before the cut.
_HEAD = "roostd: head"
# A string, which may end at the cut or in the middle of an escape there, or a bracket.
_TOKEN = re.compile(r'("(?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\[^u])*+)("|.*)|[][{}]', re.DOTALL)
_STRING_FIELD = re.compile(rb'(?<!\\)"(\w+)"\s*:\s*("(?:[^"\\]|\\.)*")')
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(raw: bytes, *, was_cut: bool = False) -> Json | None:
    try:
        payload = msgspec.json.decode(raw)
    except (ValueError, RecursionError, msgspec.DecodeError):
        payload = _decode_leniently(raw) or (_salvage(raw) if was_cut else None)
    if not isinstance(payload, dict):
        return None
    if was_cut:  # The hook script joins the two ends, which may well parse, with no middle.
        payload[_HEAD] = raw[:-SALVAGE_BYTES].decode(errors="ignore")
    return payload


def read_hook(agent: Brand, payload: Json, argument: str) -> Hook | None:
    """None for what is not this brand's, or not news. `argument` is the command's extra one."""
    read, adapt = partial(_read, agent, argument), getattr(agent.code, "adapt", None)
    hook = adapt(payload, read) if adapt else read(payload)
    if hook is None or not hook.session_id or len(hook.session_id) > limits.MAX_NAME_CHARS:
        return None
    if has_controls(hook.session_id):
        return None
    is_own_stop = hook.moment is Moment.STOP and hook.subagent is None
    return replace(
        hook,
        is_lone_stop=is_own_stop and agent.moments.isdisjoint(CLAIMING),
        title=one_line(hook.title, limits.MAX_NAME_CHARS) or agent.title,
        body=plain(hook.body[:MAX_BODY_CHARS]) or "Needs your attention",
        detail=one_line(hook.detail, limits.MAX_NAME_CHARS),
        usage_limit=_usage_limit(agent, hook, payload),
        turn_key=_key(hook.turn_key),
        subagent=hook.subagent and _key(hook.subagent),
        metadata={
            key: one_line(value, limits.MAX_METADATA_VALUE_CHARS)
            for key, value in hook.metadata.items()
        },
        transcript=_path(hook.transcript),
        cwd=_path(hook.cwd),
        command=tuple(map(plain, hook.command)),
    )


def _usage_limit(agent: Brand, hook: Hook, payload: Json) -> str:
    if hook.moment not in (Moment.FAILURE, Moment.RETRY):
        return ""
    words = plain((fill(agent.usage_limit.words, payload) or hook.body)[:MAX_BODY_CHARS]).strip()
    return (words or "Usage limit reached") if agent.usage_limit.marks(words, hook.detail) else ""


def _key(given: str) -> str:
    """A key is only compared, so control characters are spelled out to keep two keys apart."""
    key = given[: limits.MAX_NAME_CHARS]
    return ascii(key) if has_controls(key) else key


def _path(given: str) -> str:
    path = given[: limits.MAX_PATH_CHARS]
    return "" if has_controls(path) else path


def _read(agent: Brand, argument: str, payload: Json) -> Hook | None:
    shape = agent.payload
    name = fill(shape.event, payload) or argument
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
            _key(fill(shape.call_id, payload)),
            _key(fill(shape.call_tool, payload)),
            subject and sha256(subject.encode()).hexdigest()[:16],
        ),
        matter=_matter(shape, MOMENTS[moment], payload),
        prompt=fill(shape.prompt, payload),
        reply=_reply(event.reply, payload) if event.reply and moment == event.moment else None,
        transcript=fill(shape.transcript, payload),
        cwd=fill(shape.cwd, payload),
        command=tuple(map(str, command)) if isinstance(command, list) else (),
    )


def _matter(shape: Payload, moment: Moment, payload: Json) -> Matter:
    if moment is not (Moment.TOOL_START if shape.about.from_tool_start else Moment.DIALOG):
        return Matter()
    tool = fill(shape.call_tool, payload)
    if (head := text(payload, _HEAD)) and isinstance(mended := _decode_head(head), dict):
        payload = mended  # Its two ends, joined, would look like a whole command.
    return read_matter(shape.about, tool, payload)


def _reply(template: Template, payload: Json) -> str:
    if not (head := text(payload, _HEAD)):
        return fill(template, payload)
    return fill(template, _decode_head(head)) or fill(template, payload) or CUT_MARK


def _decode_head(head: str) -> object:
    """Close what is open at the cut. A string that the cut falls in ends with the mark."""
    closers: list[str] = []
    mended = b""
    for token in _TOKEN.finditer(head):
        if token[0] in ("{", "["):
            closers.append("}" if token[0] == "{" else "]")
        elif token[1] is None:
            del closers[-1:]
        elif token[2] != '"':
            mended = f'{head[: token.end(1)]}{CUT_MARK}"{"".join(reversed(closers))}'.encode()
    return _decode_leniently(mended)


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
