"""Our own object directories, one for each repository, in the state folder.

They hold only loose objects, and only those that a snapshot added: the rest of a tree is read from
the user's repository. Everything but `quoted` waits for the disk, so it belongs in a thread.
"""

import hashlib
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from roost_protocol.paths import state_dir

TREE, LINK, SUBMODULE = "40000", "120000", "160000"


class Entry(NamedTuple):
    mode: str
    id: str


def stores() -> Path:
    return Path(state_dir(), "snapshots")


def store_of(common_dir: str) -> Path:
    return stores() / hashlib.sha256(os.fsencode(common_dir)).hexdigest()[:16]


def make(store: Path) -> None:
    store.parent.mkdir(mode=0o700, exist_ok=True)
    store.mkdir(mode=0o700, exist_ok=True)


def quoted(path: str) -> str:
    """As git reads a path that may hold any byte."""
    return '"' + re.sub(r'[\x00-\x1f"\\]', lambda it: f"\\{ord(it[0]):03o}", path) + '"'


def put(store: Path, algorithm: str, kind: str, body: bytes) -> str:
    whole = f"{kind} {len(body)}\0".encode() + body
    name = hashlib.new(algorithm, whole).hexdigest()
    path = store / name[:2] / name[2:]
    try:
        os.utime(path)  # It is in use again, so a sweep must spare it.
    except FileNotFoundError:
        path.parent.mkdir(exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(zlib.compress(whole, 1))
        os.replace(file.name, path)
    return name


def parse_tree(body: bytes, id_chars: int) -> dict[str, Entry]:
    found = re.findall(rb"(\d+) ([^\0]+)\0(.{%d})" % (id_chars // 2), body, re.DOTALL)
    return {
        os.fsdecode(name): Entry(mode.decode().lstrip("0"), raw.hex()) for mode, name, raw in found
    }


def spell_tree(entries: dict[str, Entry]) -> bytes:
    def order(name: str) -> bytes:
        return os.fsencode(name) + b"/" * (entries[name].mode == TREE)

    return b"".join(
        os.fsencode(f"{entries[name].mode} {name}\0") + bytes.fromhex(entries[name].id)
        for name in sorted(entries, key=order)
    )


def size_of(folder: Path) -> int:
    return sum(_on_disk(facts) for _, facts in _files(folder))


def sweep(store: Path, trees: Iterable[str], spare_seconds: float) -> int:
    """Remove what these trees do not need, unless it is new. Returns the bytes that are left."""
    needed, left, now = _reachable(store, trees), 0, time.time()
    for path, facts in _files(store):
        if path.parent.name + path.name in needed or now - facts.st_mtime < spare_seconds:
            left += _on_disk(facts)
        else:
            path.unlink(missing_ok=True)
    if not left and not spare_seconds:
        shutil.rmtree(store, ignore_errors=True)
    return left


def _on_disk(facts: os.stat_result) -> int:
    return facts.st_blocks * 512 or facts.st_size


def _files(store: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for folder, _, names in os.walk(store):
        for path in (Path(folder, name) for name in names):
            with suppress(FileNotFoundError):
                yield path, path.stat()


def _reachable(store: Path, trees: Iterable[str]) -> set[str]:
    found = set(trees)
    unread = list(found)
    while unread:
        name = unread.pop()
        try:
            whole = zlib.decompress((store / name[:2] / name[2:]).read_bytes())
        except (FileNotFoundError, zlib.error):
            continue  # The repository's own, and so is all that is under it.
        for entry in parse_tree(whole.partition(b"\0")[2], len(name)).values():
            if entry.mode == TREE and entry.id not in found:
                unread.append(entry.id)
            found.add(entry.id)
    return found
