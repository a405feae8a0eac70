"""From a manifest's parsed TOML to a `Brand`."""

from collections.abc import Mapping
from typing import Any

from msgspec import convert

from roostd.brands.base import Brand, Json


def build(manifest: Json, others: Mapping[str, Json]) -> Brand:
    return convert(expanded(manifest, others), Brand)


def expanded(manifest: Json, others: Mapping[str, Json]) -> Json:
    """With the payload that `payload.like` names. A `like` that leads nowhere is left in."""
    payload, seen = manifest.get("payload", {}), set()
    while isinstance(payload, dict) and isinstance(like := payload.get("like"), str):
        if like in seen or like not in others:
            break
        seen.add(like)
        own = {key: value for key, value in payload.items() if key != "like"}
        payload = merged(others[like].get("payload"), own)
    return manifest | {"payload": payload}


def merged(under: Any, over: Any) -> Any:
    """Tables are joined key by key. Anything else, a list too, is replaced."""
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: merged(under.get(key), value) for key, value in over.items()}
    return over
