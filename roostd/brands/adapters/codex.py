"""Codex's failures, which no hook reports. Without OSC 7501, only its transcript tells."""

from collections.abc import Container

from roostd.brands.base import Json, text


def failed_in(records: list[Json], turn_keys: Container[str]) -> str | None:
    for record in reversed(records):
        if text(record, "payload", "type") == "task_complete":
            is_this_turn = text(record, "payload", "turn_id") in turn_keys
            return text(record, "payload", "error", "message") if is_this_turn else None
    return None
