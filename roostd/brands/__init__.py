"""The registry: one brand for each file in `manifests/`. It reads nothing else."""

import tomllib
from pathlib import Path
from typing import Any

from msgspec import convert

from roostd.brands.base import Brand

__all__ = ["BRANDS", "DEFAULT_BRAND", "Brand"]


def load(*folders: Path) -> dict[str, Brand]:
    paths = [path for folder in folders for path in folder.glob("*.toml")]
    manifests = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}
    for manifest in manifests.values():
        if like := manifest.get("payload", {}).pop("like", None):
            manifest["payload"] = _merged(manifests[like]["payload"], manifest["payload"])
    brands = convert(list(manifests.values()), list[Brand])
    return {brand.name: brand for brand in sorted(brands, key=lambda it: (it.order, it.name))}


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return over


BRANDS = load(Path(__file__).with_name("manifests"))
# For examples, and for a command that is given no brand.
DEFAULT_BRAND = next(iter(BRANDS))
