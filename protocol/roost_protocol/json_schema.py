"""The wire as JSON Schema, generated from the Structs."""

from typing import Any

from msgspec import json

from roost_protocol.events import EVENTS, Batch, Event
from roost_protocol.limits import PROTOCOL_VERSION, SESSION_PROTOCOL
from roost_protocol.ops import OPS
from roost_protocol.ops.table import Params
from roost_protocol.ops.tabs import AttachReply, AttachRequest
from roost_protocol.shapes import Reply

SCHEMA_VERSION = 1


class RequestEnvelope(Params):
    """A request as it is written. The daemon's own Struct defers decoding the params."""

    id: str
    op: str
    params: dict[str, Any] | None = None


def bundle() -> dict[str, Any]:
    envelopes = {
        "request": RequestEnvelope,
        "response": Reply,
        "event": Event,
        "event_batch": Batch,
        "attach_request": AttachRequest,
        "attach_response": AttachReply,
    }
    types: list[type] = [*envelopes.values(), *EVENTS.values()]
    types += [side for entry in OPS.values() for side in (entry.params, entry.result)]
    references, definitions = json.schema_components(types)
    ref = dict(zip(types, references, strict=True))
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "schema_version": SCHEMA_VERSION,
        "protocol_version": PROTOCOL_VERSION,
        "session_protocol_version": SESSION_PROTOCOL,
        "envelopes": {name: ref[shape] for name, shape in envelopes.items()},
        "ops": {
            name: {"params": ref[entry.params], "result": ref[entry.result]}
            for name, entry in sorted(OPS.items())
        },
        "events": {name: ref[shape] for name, shape in sorted(EVENTS.items())},
        "$defs": definitions,
    }
