"""The registry: one brand for each file in `manifests/`. It reads nothing else."""

import tomllib
from pathlib import Path
from typing import Any

from msgspec import ValidationError, convert

from roostd.brands.base import Brand

__all__ = ["BRANDS", "DEFAULT_BRAND", "Brand"]


def load(*folders: Path) -> dict[str, Brand]:
    paths = [path for folder in folders for path in folder.glob("*.toml")]
    manifests = {path.stem: tomllib.loads(path.read_text("utf-8")) for path in paths}
    brands = []
    for name, manifest in manifests.items():
        try:
            if like := manifest.get("payload", {}).pop("like", None):
                if like not in manifests:
                    raise ValidationError(f"there is no brand {like!r}")
                manifest["payload"] = _merged(manifests[like].get("payload"), manifest["payload"])
            brands.append(convert(manifest, Brand))
        except ValidationError as error:
            raise ValidationError(f"{name}.toml: {error}") from None
    return {brand.name: brand for brand in sorted(brands, key=lambda it: (it.order, it.name))}


def _merged(under: Any, over: Any) -> Any:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merged(under.get(key), value) for key, value in over.items()}
    return over


BRANDS = load(Path(__file__).with_name("manifests"))
# For examples, and for a command that is given no brand.
DEFAULT_BRAND = next(iter(BRANDS))
