"""Read a paste as the paths that a terminal writes for a drop, and write paths for one. Pure."""

import os
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import unquote_to_bytes

MAX_DROP_BYTES = 64 * 1024
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".heic", ".avif", ".bmp", ".tiff")
_STARTS = (b"/", b"file:/")


def may_be_drop(start: bytes) -> bool:
    """For as much of a paste as has come."""
    text = start.lstrip(b" '\"")
    fits = any(text.startswith(it) or it.startswith(text) for it in _STARTS)
    return fits and len(start) <= MAX_DROP_BYTES and b"\0" not in start


def readings(paste: bytes, own_hosts: Collection[str]) -> Iterator[list[str]]:
    """Each way to take it as only absolute paths: one bare path a line, or a shell's words."""
    text = os.fsdecode(paste).strip(" \r\n")
    ways = [re.split(r"[\r\n]+", text)]
    with suppress(ValueError):
        ways.append(shlex.split(text))
    for words in ways:
        paths = [_path_in(word, own_hosts) for word in words]
        if paths and all(path.startswith("/") and "\0" not in path for path in paths):
            yield list(dict.fromkeys(paths))


def _path_in(word: str, own_hosts: Collection[str]) -> str:
    if url := re.fullmatch(r"file:(?://([^/]*))?(/.*)", word):
        is_here = not url[1] or url[1] in own_hosts
        return os.fsdecode(unquote_to_bytes(os.fsencode(url[2]))) if is_here else ""
    return word


def goes_unasked(path: str) -> bool:
    """Nobody pastes the path of a picture on this machine to another, and means the text."""
    is_hidden = any(part.startswith(".") for part in PurePath(path).parts)
    return path.lower().endswith(IMAGE_SUFFIXES) and not is_hidden


def spelled(paths: list[str]) -> bytes:
    return shlex.join(paths).encode()
