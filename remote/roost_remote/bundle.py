"""This very build as a zip of site-packages, whether it was installed editable or not."""

import io
import re
import zipfile
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

DISTRIBUTION = "roostd"
PACKAGES = ("roost_protocol", "roost_remote", "roostd")
# The daemon waits for this, and higher levels save little.
COMPRESSION_LEVEL = 1

Files = dict[str, Path]


def version() -> str:
    return metadata.version(DISTRIBUTION)


def commands() -> dict[str, str]:
    points = metadata.distribution(DISTRIBUTION).entry_points
    return {point.name: point.value for point in points.select(group="console_scripts")}


def requirements(name: str = DISTRIBUTION) -> list[str]:
    return [line for line in metadata.requires(name) or () if not re.search(r"extra\s*==", line)]


def dependency_files() -> Files | None:
    """None if some dependency keeps no list of its files, as a system package may not."""
    files: Files = {}
    wanted, seen = requirements(), set()
    while wanted:
        line = wanted.pop()
        if (name := re.split(r"[^\w.-]", line)[0]) in seen:
            continue
        try:
            listed = metadata.files(name)
        except metadata.PackageNotFoundError:
            if ";" in line:  # It is for another platform or Python.
                continue
            return None
        if not listed:
            return None
        seen.add(name)
        wanted += requirements(name)
        files |= {str(path): Path(path.locate()) for path in listed if ".." not in path.parts}
    return files


def _own_files() -> Iterator[tuple[str, Path]]:
    for package in PACKAGES:
        spec = find_spec(package)
        assert spec and spec.origin
        folder = Path(spec.origin).parent
        for path in folder.rglob("*"):
            yield f"{package}/{path.relative_to(folder)}", path


def pack(dependencies: Files) -> bytes:
    buffer, ours = io.BytesIO(), metadata.distribution(DISTRIBUTION)
    with zipfile.ZipFile(
        buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=COMPRESSION_LEVEL, strict_timestamps=False
    ) as archive:
        for name, path in (*_own_files(), *dependencies.items()):
            if "__pycache__" not in name and path.is_file():
                archive.write(path, name)
        # With these, the host can install on others in its turn.
        for name in ("METADATA", "entry_points.txt"):
            info = f"{DISTRIBUTION}-{ours.version}.dist-info/{name}"
            archive.writestr(info, ours.read_text(name) or "")
    return buffer.getvalue()
