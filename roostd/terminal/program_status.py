"""Read the body of an OSC 7501 sequence."""

import base64
import binascii
from typing import cast, get_args

from roost_protocol.text import plain
from roostd.brands import BRANDS
from roostd.core.agent import ProgramState
from roostd.core.signals.terminal import ProgramStatus

MAX_BYTES = {"app": 32, "id": 128, "title": 192, "msg": 2048}
MAX_ID_LEVELS = 8


@BRANDS.derived
def _source_of_app() -> dict[str, str]:
    return {app: brand.name for brand in BRANDS.values() for app in brand.terminal.apps}


def parse(body: str) -> ProgramStatus | None:
    """A report that breaks any rule is dropped whole."""
    fields = dict(pair.split("=", 1) for pair in body.split(":") if "=" in pair)
    for key in fields.keys() & {"title", "msg"}:
        try:
            fields[key] = base64.b64decode(_padded(fields[key]), validate=True).decode()
        except (binascii.Error, ValueError):
            return None
    if (
        fields.get("state") not in get_args(ProgramState)
        or fields.get("id", "").count("/") >= MAX_ID_LEVELS
    ):
        return None
    for key, limit in MAX_BYTES.items():
        value = fields.get(key, "")
        if len(value.encode()) > limit or plain(value) != value:
            return None
    app = fields.get("app", "")
    return ProgramStatus(
        cast(ProgramState, fields["state"]),
        _source_of_app().get(app, app),
        fields.get("id", ""),
        fields.get("kind", ""),
        fields.get("msg") or fields.get("title", ""),
    )


def _padded(text: str) -> str:
    return text + "=" * (-len(text) % 4)
