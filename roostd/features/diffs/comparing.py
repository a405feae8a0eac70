"""The files that differ between two trees, and their patches, within what a reply can hold."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from msgspec import json

from roost_protocol.ops.diffs import FileChange
from roostd.git.bases import bases_of
from roostd.git.blobs import MAX_FILE_BYTES, MIB
from roostd.git.names import spelled
from roostd.git.run import Ran, git
from roostd.git.snapshots import Snapshot

MAX_LISTED_FILES = 5_000
MAX_SHOWN_PATCH_BYTES = MIB
MAX_DIFF_REPLY_BYTES = 12 * MIB
MAX_EXCLUDED_FILES = 100
NO_ROOM = f"the whole diff is over {MAX_DIFF_REPLY_BYTES // MIB} MiB"
_STATUS: dict[str, Literal["added", "modified", "deleted", "renamed"]] = {
    "A": "added",
    "D": "deleted",
    "R": "renamed",
}
# Plumbing, so that the user's settings for `git diff` neither change it nor run a program.
_DIFF = (
    *("-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false"),
    *("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", "diff-tree", "-r", "-z", "--raw", "-M"),
    *("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none"),
)
_RAW = re.compile(rb":\d+ \d+ (\w+) (\w+) (?:R\d*\0([^\0]+)|([A-Z]))\0([^\0]+)\0")
_COUNTS = re.compile(rb"([\d-]+)\t([\d-]+)\t(?:\0[^\0]+\0)?[^\0]+\0")


class Trees(NamedTuple):
    directory: str
    env: Mapping[str, str]
    old: str
    new: str
    # The files that either has only a stand-in for, and why.
    left_out: Mapping[str, str]


class Changed(NamedTuple):
    path: bytes
    old_path: bytes | None
    letter: str
    blobs: tuple[bytes, bytes]
    # None for a binary file.
    lines: tuple[int, int] | None = None


async def since_base(taken: Snapshot) -> tuple[str, Trees]:
    """With the name of that base."""
    found, root = taken.survey, taken.survey.place.root
    bases = await bases_of(root, found.config, [found.branch])
    name, commit = await bases.parting(found.branch, found.head)
    return name, Trees(root, taken.env, commit, taken.tree, reasons_in(taken))


def reasons_in(taken: Snapshot) -> dict[str, str]:
    return {spelled(path): spelled(why) for path, why in taken.left_out.items()}


async def changes_between(trees: Trees) -> list[Changed]:
    ran = await git(trees.directory, *_DIFF, "--numstat", trees.old, trees.new, env=trees.env)
    changes, at = _parse_raw(ran.out)
    counts = _COUNTS.findall(ran.out, at)
    return [
        it if added == b"-" else it._replace(lines=(int(added), int(removed)))
        for it, (added, removed) in zip(changes, counts, strict=True)
    ]


async def describe(
    trees: Trees, changes: list[Changed], form: Literal["stat", "shown", "exact"]
) -> list[FileChange]:
    """As many of the changes as there is room for."""
    files, room = [], MAX_DIFF_REPLY_BYTES
    for it in changes[:MAX_LISTED_FILES]:
        status, lines = _STATUS.get(it.letter, "modified"), it.lines or (0, 0)
        file = FileChange(spelled(it.path), status, *lines, binary=it.lines is None)
        file.old_path = spelled(it.old_path) if it.old_path else None
        file.cut = trees.left_out.get(file.path)
        if (room := room - len(json.encode(file))) < 0:
            break
        files.append(file)
    if form == "stat" or not files:
        return files
    huge = await _huge_among(trees, changes) if form == "exact" else []
    options = ("-U3", "--src-prefix=a/", "--dst-prefix=b/", *["--binary"] * (form == "exact"))
    spared = [f":(exclude,literal){os.fsdecode(path)}" for path in huge[:MAX_EXCLUDED_FILES]]
    command = (*_DIFF, "-p", *options, trees.old, trees.new, "--", *spared)
    ran = await git(trees.directory, *command, env=trees.env, check=False)
    patches = dict(_split(ran))
    for file, it in zip(files, changes, strict=False):
        if file.cut:
            continue
        if it.path in huge:
            file.cut = f"it is over {MAX_FILE_BYTES // MIB} MiB"
        elif (patch := patches.get(it.path)) is None:
            file.cut = NO_ROOM if ran.is_cut else f"git: {ran.complaint[-200:]}"
        else:
            room -= _attach(file, patch, room, is_exact=form == "exact")
    return files


def _attach(file: FileChange, patch: bytes, room: int, *, is_exact: bool) -> int:
    """Returns the room that it took."""
    if not is_exact and len(patch) > MAX_SHOWN_PATCH_BYTES:
        patch = patch[: patch.rfind(b"\n", 0, MAX_SHOWN_PATCH_BYTES) + 1]
        file.cut = f"only the first {MAX_SHOWN_PATCH_BYTES // MIB} MiB of its patch is shown"
    size = len(json.encode(patch if is_exact else spelled(patch)))
    if size > room:
        file.cut = NO_ROOM
        return 0
    file.patch, file.exact_patch = (None, patch) if is_exact else (spelled(patch), None)
    return size


async def _huge_among(trees: Trees, changes: list[Changed]) -> list[bytes]:
    """Their binary patches would crowd out all that follow."""
    blobs = [(it, blob) for it in changes if it.lines is None for blob in it.blobs]
    if not blobs:
        return []
    asked = b"".join(blob + b"\n" for _, blob in blobs)
    command = ("cat-file", "--batch-check=%(objectsize)")
    sizes = (await git(trees.directory, *command, env=trees.env, stdin=asked)).line.split("\n")
    return [
        path
        for (it, _), size in zip(blobs, sizes, strict=True)
        if size.isdecimal() and int(size) > MAX_FILE_BYTES
        for path in filter(None, (it.path, it.old_path))
    ]


def _parse_raw(out: bytes) -> tuple[list[Changed], int]:
    changes, at = [], 0
    while found := _RAW.match(out, at):
        old, new, old_path, letter, path = found.groups()
        changes.append(Changed(path, old_path, (letter or b"R").decode(), (old, new)))
        at = found.end()
    return changes, at


def _split(ran: Ran) -> Iterator[tuple[bytes, bytes]]:
    """Each path with its patch. No line of a file can pass for a header, since each has a sign."""
    changes, at = _parse_raw(ran.out)
    header = b"\ndiff --git "
    bodies = (b"\n" + ran.out[at + 1 :].removesuffix(b"\n")).split(header)[1:]
    if ran.is_cut or ran.status:
        del bodies[-1:]
    at = 0
    for it in changes:
        # A file that became a link, or the reverse, is one removed and one added.
        start, at = at, at + 1 + (it.letter == "T")
        if at <= len(bodies):
            yield it.path, b"".join(header[1:] + body + b"\n" for body in bodies[start:at])
